import { errorCode } from '@stride/protocol';
import type { Secrets } from './secrets.ts';

const MAX_UNPACKED_BYTES = 500 * 2 ** 20;
const MAX_NESTING = 5;
const WITHHELD = `This archive is withheld. It unpacks to more than ${MAX_UNPACKED_BYTES / 2 ** 20} MB or is nested more than ${MAX_NESTING} deep, so protected values in it could not be masked.\n`;

class TooLarge extends Error {}

/** Masks a whole file, and the files inside a zip or gzip such as a browser's trace. An unchanged one is the same buffer. */
export async function maskFile(bytes: Buffer, secrets: Secrets): Promise<Buffer> {
  if (secrets.isEmpty) return bytes;
  try {
    return await mask(bytes, secrets, { room: MAX_UNPACKED_BYTES }, 0);
  } catch (error) {
    if (error instanceof TooLarge) return Buffer.from(WITHHELD);
    throw error;
  }
}

async function mask(bytes: Buffer, secrets: Secrets, budget: { room: number }, depth: number): Promise<Buffer> {
  const start = bytes.toString('hex', 0, 4);
  const repack = start === '504b0304' ? repackZip : start.startsWith('1f8b08') ? repackGzip : undefined;
  // An archive's files are read by programs, and would break if each 1 or 'en' in them were replaced.
  if (!repack) return secrets.maskBytes(bytes, { withWords: depth === 0 });
  if (depth === MAX_NESTING) throw new TooLarge();
  try {
    return await repack(bytes, (inner) => mask(inner, secrets, budget, depth + 1), budget);
  } catch (error) {
    if (error instanceof TooLarge || errorCode(error) === 'ERR_BUFFER_TOO_LARGE') throw new TooLarge();
    // It only looked like an archive, or is encrypted.
    return secrets.maskBytes(bytes);
  }
}

type Repack = (bytes: Buffer, change: (inner: Buffer) => Promise<Buffer>, budget: { room: number }) => Promise<Buffer>;

const repackGzip: Repack = async (bytes, change, budget) => {
  const { constants, gunzipSync, gzipSync } = await import('node:zlib');
  // A file that was cut off still gives what it has.
  const inner = gunzipSync(bytes, { maxOutputLength: budget.room + 1, finishFlush: constants.Z_SYNC_FLUSH });
  if ((budget.room -= inner.length) < 0) throw new TooLarge();
  const changed = await change(inner);
  return changed === inner ? bytes : gzipSync(changed);
};

const repackZip: Repack = async (bytes, change, budget) => {
  const { unzipSync, zipSync } = await import('fflate');
  const members = unzipSync(bytes, {
    filter({ originalSize }) {
      if ((budget.room -= originalSize) < 0) throw new TooLarge();
      return true;
    },
  });
  const changed: typeof members = {};
  let isChanged = false;
  for (const [name, member] of Object.entries(members)) {
    const content = Buffer.from(member.buffer, member.byteOffset, member.length);
    const [newName, newContent] = [String(await change(Buffer.from(name))), await change(content)];
    changed[newName] = new Uint8Array(newContent);
    isChanged ||= newName !== name || newContent !== content;
  }
  return isChanged ? Buffer.from(zipSync(changed, { level: 1 })) : bytes;
};
