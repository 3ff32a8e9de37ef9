import fs from 'node:fs';

/** Reads a file that any replica appends lines to. */
export class LineFollower {
  readonly #file: string;
  #offset = 0;

  constructor(file: string) {
    this.#file = file;
  }

  /** The whole lines that have come since the last time. */
  news(): string[] {
    const size = fs.statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= this.#offset) return [];
    const bytes = Buffer.alloc(size - this.#offset);
    const descriptor = fs.openSync(this.#file, 'r');
    try {
      fs.readSync(descriptor, bytes, { position: this.#offset });
    } finally {
      fs.closeSync(descriptor);
    }
    const end = bytes.lastIndexOf('\n') + 1;
    this.#offset += end;
    return bytes.toString('utf8', 0, end).split('\n').slice(0, -1);
  }
}
