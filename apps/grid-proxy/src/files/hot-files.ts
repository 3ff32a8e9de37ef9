import fs from 'node:fs';
import { every } from '@stride/system';

interface HotFile {
  /** Undefined until it has been read. */
  bytes: Buffer | undefined;
  /** What it counts towards the limit. It is 0 for a file that has been asked for only once. */
  size: number;
  readers: number;
  wasUsed: boolean;
}

const SWEEP_EVERY_MS = 10_000;

/**
 * Keeps files in memory while agents ask for them one after another, as they do when a run starts. Node cannot send a
 * file without reading it, which for a small one is half the work. Nothing is evicted to make room, so the memory never churns.
 */
export class HotFiles {
  readonly #maxBytes: number;
  /** By checksum. */
  readonly #files = new Map<string, HotFile>();
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    every(SWEEP_EVERY_MS, () => this.#sweep());
  }

  /** Returns undefined if the file is not in memory. It stays there until `use` has settled. */
  with(sha256: string, use: (bytes: Buffer) => Promise<void>): Promise<void> | undefined {
    const hot = this.#files.get(sha256);
    if (!hot?.bytes) return undefined;
    hot.wasUsed = true;
    hot.readers++;
    return use(hot.bytes).finally(() => hot.readers--);
  }

  /** Notes a request for a file that has passed its check. The second in a short time loads it. */
  noteUse({ sha256, size }: { sha256: string; size: number }, file: string): void {
    const hot = this.#files.get(sha256);
    if (!hot) this.#files.set(sha256, { bytes: undefined, size: 0, readers: 0, wasUsed: true });
    if (!hot || hot.size > 0 || size === 0 || this.#bytes + size > this.#maxBytes) return;
    this.#bytes += hot.size = size;
    fs.readFile(file, (error, bytes) => (hot.bytes = !error && bytes.length === size ? bytes : undefined));
  }

  #sweep(): void {
    for (const [sha256, hot] of this.#files) {
      if (!hot.wasUsed && hot.readers === 0 && this.#files.delete(sha256)) this.#bytes -= hot.size;
      hot.wasUsed = false;
    }
  }
}
