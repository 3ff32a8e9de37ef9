import { readFileSync } from 'node:fs';
import { describeError, errorCode, InputError } from '@stride/protocol';

/** Reads a user's UTF-8 file, without its byte order mark. `name` is what errors call it. */
export function readText(file: string, name = file): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (cause) {
    if (errorCode(cause) === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
      throw new InputError('BAD_ENCODING', `${name} is not UTF-8 text.`, { hint: 'Save it as UTF-8.' });
    }
    throw new InputError('UNREADABLE_FILE', `${name} cannot be read: ${describeError(cause)}.`, { cause });
  }
}
