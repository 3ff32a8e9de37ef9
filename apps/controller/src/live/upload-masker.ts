import { maskFile } from '@stride/automation-package';
import type { SharedSecrets } from './shared-secrets.ts';

const LONGEST_LINE = 16 * 2 ** 20;
const LARGEST_ARCHIVE_MB = 500;
const ZIP_OR_GZIP = /^(504b0304|1f8b08)/;

/**
 * Masks a file that comes in pieces. A piece may end inside a value, so an unfinished line is held back. An archive
 * can only be masked whole.
 */
export class UploadMasker {
  readonly #secrets: SharedSecrets;
  #held: Buffer[] = [];
  #heldBytes = 0;
  /** The first bytes, in hexadecimal. */
  #start = '';

  constructor(secrets: SharedSecrets) {
    this.#secrets = secrets;
  }

  /** What can be stored now. */
  push(bytes: Buffer): Buffer {
    if (this.#start.length < 8) this.#start += bytes.toString('hex', 0, 4);
    const secrets = this.#secrets.current();
    const end = secrets.isEmpty ? bytes.length : this.#safeEndOf(bytes);
    const ready = end > 0 ? secrets.maskBytes(this.#take(bytes.subarray(0, end))) : Buffer.alloc(0);
    if (end < bytes.length) this.#held.push(bytes.subarray(end));
    this.#heldBytes += bytes.length - end;
    return ready;
  }

  /** All that was held back. */
  finish(): Promise<Buffer> {
    return maskFile(this.#take(Buffer.alloc(0)), this.#secrets.current());
  }

  #safeEndOf(bytes: Buffer): number {
    if (!ZIP_OR_GZIP.test(this.#start))
      return this.#heldBytes > LONGEST_LINE ? bytes.length : bytes.lastIndexOf('\n') + 1;
    if (this.#heldBytes <= LARGEST_ARCHIVE_MB * 2 ** 20) return 0;
    throw new Error(`Protected values cannot be masked in an archive of over ${LARGEST_ARCHIVE_MB} MB`);
  }

  #take(more: Buffer): Buffer {
    const bytes = this.#heldBytes === 0 ? more : Buffer.concat([...this.#held, more]);
    [this.#held, this.#heldBytes] = [[], 0];
    return bytes;
  }
}
