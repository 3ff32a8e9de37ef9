import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { describeError, StrideError } from '@stride/protocol';

export type Mask = (text: string) => string;

/** Where write-back goes. Nothing is made on disk until something is written. */
export class Copies {
  readonly #given: string | undefined;
  readonly #copies = new Map<string, Copy>();
  #directory: string | undefined;

  constructor(directory: string | undefined) {
    this.#given = directory;
  }

  of({ file, name }: { file: string; name: string }): Copy {
    const copy = this.#copies.get(file) ?? new Copy(file, name, () => this.#newFolder());
    this.#copies.set(file, copy);
    return copy;
  }

  saved(): { name: string; file: string }[] {
    return [...this.#copies.values()]
      .filter((copy) => copy.exists)
      .map(({ name, current }) => ({ name, file: current }));
  }

  async mask(mask: Mask): Promise<void> {
    for (const copy of this.#copies.values()) if (copy.exists) await copy.maskCells?.(mask);
  }

  close(): void {
    if (this.#directory && !this.#given) fs.rmSync(this.#directory, { recursive: true, force: true });
  }

  #newFolder(): string {
    this.#directory ??= this.#given ?? fs.mkdtempSync(path.join(os.tmpdir(), 'stride-data-'));
    fs.mkdirSync(this.#directory, { recursive: true });
    return fs.mkdtempSync(path.join(this.#directory, 'copy-'));
  }
}

/** The writable stand-in of one file. */
export class Copy {
  readonly name: string;
  /** The file to read: the original, until a copy has been saved. */
  current: string;
  /** Set by what writes the copy. It saves the copy again with masked cells. */
  maskCells: ((mask: Mask) => Promise<void>) | undefined;
  readonly #original: string;
  readonly #newFolder: () => string;
  #folder: string | undefined;
  #lastSave: Promise<unknown> = Promise.resolve();

  constructor(original: string, name: string, newFolder: () => string) {
    this.current = this.#original = original;
    this.name = name;
    this.#newFolder = newFolder;
  }

  get exists(): boolean {
    return this.current !== this.#original;
  }

  /** A path beside the copy. */
  scratch(suffix: string): string {
    return path.join((this.#folder ??= this.#newFolder()), path.basename(this.#original) + suffix);
  }

  /** Resolves once the saves that have been asked for are over. */
  async settled(): Promise<void> {
    await this.#lastSave;
  }

  /** Saves run one at a time. Each is written aside and renamed, so a crash or a full disk leaves the last whole file. */
  save(write: (output: FileHandle) => Promise<void>): Promise<void> {
    const saving = this.#lastSave.then(async () => {
      try {
        const output = await fs.promises.open(this.scratch('.partial'), 'w', 0o600);
        await write(output)
          .then(() => output.sync())
          .finally(() => output.close());
        fs.renameSync(this.scratch('.partial'), this.scratch(''));
        this.current = this.scratch('');
      } catch (cause) {
        throw new StrideError(
          'WRITE_BACK_FAILED',
          `What was written to ${this.name} cannot be saved: ${describeError(cause)}`,
          { cause },
        );
      }
    });
    this.#lastSave = saving.catch(() => {});
    return saving;
  }
}
