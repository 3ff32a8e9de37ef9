import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { describeError, StrideError } from '@stride/protocol';

export type Mask = (text: string) => string;

export interface CopyOptions {
  /** Where the copies get a folder. By default the system's temporary one. */
  scratch?: string | undefined;
  /** Called at each write. */
  onWrite?: () => void;
}

/** Where write-back goes. Nothing is made on disk until something is written. */
export class Copies {
  readonly #options: CopyOptions;
  readonly #copies = new Map<string, Copy>();
  #directory: string | undefined;
  #fileCount = 0;

  constructor(options: CopyOptions) {
    this.#options = options;
  }

  of({ file, name }: { file: string; name: string }): Copy {
    const copy = this.#copies.get(file) ?? new Copy(file, name, () => this.#newPath(), this.#options.onWrite);
    this.#copies.set(file, copy);
    return copy;
  }

  written(): Copy[] {
    return [...this.#copies.values()].filter((copy) => copy.writes > 0);
  }

  close(): void {
    if (this.#directory) fs.rmSync(this.#directory, { recursive: true, force: true });
  }

  #newPath(): string {
    this.#directory ??= fs.mkdtempSync(path.join(this.#options.scratch ?? os.tmpdir(), 'stride-data-'));
    return path.join(this.#directory, String(++this.#fileCount));
  }
}

/** A file as a run sees it: the original, which never changes, with the written cells laid over it. */
export class Copy {
  readonly original: string;
  readonly name: string;
  /** Gives a path that nothing else uses, and that goes with the run. */
  readonly newPath: () => string;
  writes = 0;
  /** Set by what reads the file. It writes the whole of it, and passes only the written cells through `mask`. */
  print: ((output: FileHandle, mask: Mask) => Promise<void>) | undefined;
  readonly #onWrite: (() => void) | undefined;

  constructor(original: string, name: string, newPath: () => string, onWrite: (() => void) | undefined) {
    this.original = original;
    this.name = name;
    this.newPath = newPath;
    this.#onWrite = onWrite;
  }

  noteWrite(): void {
    this.writes++;
    this.#onWrite?.();
  }

  /** Resolves to a new file with all that has been written so far. */
  async save(mask: Mask = (text) => text): Promise<string> {
    try {
      const file = this.newPath();
      const output = await fs.promises.open(file, 'w', 0o600);
      try {
        await this.print?.(output, mask);
      } finally {
        await output.close();
      }
      return file;
    } catch (cause) {
      const message = `What was written to ${this.name} cannot be saved: ${describeError(cause)}`;
      throw new StrideError('WRITE_BACK_FAILED', message, { cause });
    }
  }
}
