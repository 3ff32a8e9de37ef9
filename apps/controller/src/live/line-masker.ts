import type { SharedSecrets } from './shared-secrets.ts';

const LONGEST_LINE = 16 * 2 ** 20;

/** Masks a file that comes in pieces. A piece may end inside a value, so an unfinished line is held back. */
export class LineMasker {
  readonly #secrets: SharedSecrets;
  #held: Buffer[] = [];
  #heldBytes = 0;
  #isBinary = false;

  constructor(secrets: SharedSecrets) {
    this.#secrets = secrets;
  }

  /** What can be stored now. */
  push(bytes: Buffer): Buffer {
    this.#isBinary ||= bytes.includes(0);
    const passesAll = this.#isBinary || this.#heldBytes > LONGEST_LINE || this.#secrets.current().isEmpty;
    const end = passesAll ? bytes.length : bytes.lastIndexOf('\n') + 1;
    const ready = end > 0 ? this.flush(bytes.subarray(0, end)) : Buffer.alloc(0);
    if (end < bytes.length) this.#held.push(bytes.subarray(end));
    this.#heldBytes += bytes.length - end;
    return ready;
  }

  flush(more?: Buffer): Buffer {
    const bytes = more && this.#heldBytes === 0 ? more : Buffer.concat(more ? [...this.#held, more] : this.#held);
    [this.#held, this.#heldBytes] = [[], 0];
    return this.#secrets.current().maskBytes(bytes);
  }
}
