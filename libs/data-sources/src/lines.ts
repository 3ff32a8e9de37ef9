import fs from 'node:fs';
import { describeError, errorCode, InputError } from '@stride/protocol';

const CHUNK_BYTES = 64 * 1024;
export const LONGEST_LINE = 16_000_000;

export interface Line {
  text: string;
  /** The line break after it. Empty at the end of a file that has no last one. */
  end: string;
  number: number;
}

/** Reads a UTF-8 file line by line, in flat memory and without waiting. */
export class Lines {
  readonly name: string;
  hasByteOrderMark = false;
  readonly #descriptor: number;
  readonly #bytes = Buffer.allocUnsafe(CHUNK_BYTES);
  readonly #decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
  readonly #lineBreak = /\r\n?|\n/g;
  readonly #returned: Line[] = [];
  #filePosition = 0;
  #text = '';
  #position = 0;
  #count = 0;
  #isAtEnd = false;

  /** A descriptor is taken over, and closed with the rest. */
  constructor(file: string | number, name: string) {
    this.name = name;
    this.#descriptor = typeof file === 'number' ? file : this.#reading(() => fs.openSync(file, 'r'));
  }

  next(): Line | undefined {
    if (this.#returned.length > 0) return this.#returned.pop();
    for (;;) {
      this.#lineBreak.lastIndex = this.#position;
      const found = this.#lineBreak.exec(this.#text);
      // A carriage return at the end of a chunk may be the first half of a line break.
      const isWhole = found && (found[0] !== '\r' || found.index < this.#text.length - 1);
      if (isWhole || this.#isAtEnd) {
        const text = this.#text.slice(this.#position, found?.index);
        this.#position = found ? this.#lineBreak.lastIndex : this.#text.length;
        return found || text ? { text, end: found?.[0] ?? '', number: ++this.#count } : undefined;
      }
      this.#fill();
    }
  }

  /** They will be read again, in the same order. */
  giveBack(lines: Line[]): void {
    for (const line of lines.toReversed()) this.#returned.push(line);
  }

  close(): void {
    fs.closeSync(this.#descriptor);
  }

  #fill(): void {
    let text = this.#text.slice(this.#position);
    const isFirst = this.#filePosition === 0;
    for (let added = ''; !this.#isAtEnd && !/[\r\n]/.test(added); text += added) {
      if (text.length > LONGEST_LINE) {
        throw new InputError(
          'LINE_TOO_LONG',
          `Line ${this.#count + 1} of ${this.name} has more than ${LONGEST_LINE} characters.`,
        );
      }
      added = this.#reading(() => {
        const length = fs.readSync(this.#descriptor, this.#bytes, 0, CHUNK_BYTES, this.#filePosition);
        const decoded = this.#decoder.decode(this.#bytes.subarray(0, length), { stream: length > 0 });
        [this.#filePosition, this.#isAtEnd] = [this.#filePosition + length, length === 0];
        return decoded;
      });
    }
    this.hasByteOrderMark ||= isFirst && text.startsWith('\ufeff');
    [this.#text, this.#position] = [text, isFirst && this.hasByteOrderMark ? 1 : 0];
  }

  #reading<Result>(read: () => Result): Result {
    try {
      return read();
    } catch (cause) {
      if (errorCode(cause) === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
        throw new InputError('BAD_ENCODING', `${this.name} is not UTF-8 text.`, {
          hint: "Save it as UTF-8, which Excel calls 'CSV UTF-8'.",
        });
      }
      throw new InputError('UNREADABLE_FILE', `${this.name} cannot be read: ${describeError(cause)}.`, { cause });
    }
  }
}
