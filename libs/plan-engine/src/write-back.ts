import fs from 'node:fs';
import type { Copy } from '@stride/data-sources';
import { describeError } from '@stride/protocol';
import { after } from '@stride/system';
import type { Execution } from './context.ts';

const SAVE_AFTER_MS = 1_000;
/** A large file is saved less often, so that this never takes more than a small share of the run. */
const SHARE_OF_TIME = 0.05;

type Parts = Pick<Execution, 'secrets' | 'emit' | 'warn'>;

/** Hands out the data files that a run writes to, masked. It does so while the run goes on, so that a kill loses little. */
export class WriteBack {
  /** The names of those that are never handed out. */
  readonly protectedFiles = new Set<string>();
  readonly #parts: Parts;
  readonly #written: () => Copy[];
  readonly #savedWrites = new Map<Copy, number>();
  #waitMs = SAVE_AFTER_MS;
  #cancel: (() => void) | undefined;
  #saving: Promise<void> | undefined;

  constructor(parts: Parts, written: () => Copy[]) {
    this.#parts = parts;
    this.#written = written;
  }

  noteWrite(): void {
    if (!this.#saving) this.#cancel ??= after(this.#waitMs, () => void (this.#saving = this.#saveNews()));
  }

  /** Resolves to whether all was saved. Unchanged files are saved too, since more may be protected by now. */
  async finish(): Promise<boolean> {
    await this.#saving;
    this.#cancel?.();
    let isSaved = true;
    for (const copy of this.#written()) {
      await this.#save(copy).catch((error: unknown) => {
        this.#parts.warn(describeError(error));
        isSaved = false;
      });
    }
    return isSaved;
  }

  async #saveNews(): Promise<void> {
    const startMs = performance.now();
    const changed = () => this.#written().filter((copy) => copy.writes !== this.#savedWrites.get(copy));
    // Only the last save counts, and `finish` reports its failure.
    await Promise.allSettled(changed().map((copy) => this.#save(copy)));
    this.#waitMs = Math.max(SAVE_AFTER_MS, (performance.now() - startMs) / SHARE_OF_TIME);
    this.#saving = this.#cancel = undefined;
    if (changed().length > 0) this.noteWrite();
  }

  async #save(copy: Copy): Promise<void> {
    const { secrets, emit, warn } = this.#parts;
    const { name } = copy;
    this.#savedWrites.set(copy, copy.writes);
    if (this.protectedFiles.has(name))
      return warn(`What the plan wrote to ${name} is not kept, as that source is protected.`);
    let wasMasked = false;
    const path = await copy.save((text) => {
      const masked = secrets.mask(text);
      wasMasked ||= masked !== text;
      return masked;
    });
    if (wasMasked) warn('Cells that the plan wrote held protected values, which are masked in the saved copy.');
    try {
      emit({ type: 'file', name, path, isData: true });
    } finally {
      fs.rmSync(path);
    }
  }
}
