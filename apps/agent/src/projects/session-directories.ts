import type { DiskCache } from '@stride/cache';
import { makePrivateCopy } from '@stride/keyword-project';
import type { CopyPlan } from '@stride/keyword-project';
import { listTree, TreeGuard } from '@stride/system';
import { giveTo } from './session-root.ts';
import type { SessionRoot } from './session-root.ts';

export interface SessionDirectory {
  path: string;
  guard: TreeGuard;
}

/** Long enough for a command that runs one short session to be over. */
const MAKE_SPARE_AFTER_MS = 100;
const KEEP_UNUSED_MS = 600_000;

/** The private copies of one prepared project. One is kept ready, and one that a session left untouched is reused. */
export class SessionDirectories {
  readonly #plans: readonly CopyPlan[];
  readonly #root: SessionRoot;
  readonly #cache: DiskCache;
  readonly #ready: SessionDirectory[] = [];
  readonly #unusedTimer = setTimeout(() => this.#removeUnused(), KEEP_UNUSED_MS).unref();
  #spareTimer: NodeJS.Timeout | undefined;
  #spare: Promise<void> | undefined;
  #isClosed = false;

  constructor(plans: readonly CopyPlan[], root: SessionRoot, cache: DiskCache) {
    this.#plans = plans;
    this.#root = root;
    this.#cache = cache;
  }

  async take(): Promise<SessionDirectory> {
    this.#unusedTimer.refresh();
    if (this.#ready.length === 0) await this.#spare;
    const directory = this.#takeUntouched() ?? (await this.#cache.withRoom(() => this.#make()));
    if (this.#ready.length === 0) this.#spareTimer ??= setTimeout(() => this.#makeSpare(), MAKE_SPARE_AFTER_MS).unref();
    return directory;
  }

  /** Call it once the session's processes are gone. */
  async giveBack(directory: SessionDirectory): Promise<void> {
    this.#unusedTimer.refresh();
    if ((await directory.guard.changed()) || this.#isClosed) this.#remove(directory);
    else this.#ready.push(directory);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#unusedTimer);
    clearTimeout(this.#spareTimer);
    this.#removeUnused();
    await this.#spare;
  }

  #takeUntouched(): SessionDirectory | undefined {
    for (let directory; (directory = this.#ready.pop()); this.#remove(directory)) {
      if (!directory.guard.sawChange) return directory;
    }
    return undefined;
  }

  #makeSpare(): void {
    this.#spareTimer = undefined;
    if (this.#ready.length > 0) return;
    // A failure is left for the session that needs the directory to meet and report.
    this.#spare ??= this.#make()
      .then((directory) => this.giveBack(directory))
      .catch(() => {})
      .finally(() => (this.#spare = undefined));
  }

  async #make(): Promise<SessionDirectory> {
    const path = this.#root.create();
    try {
      for (const plan of this.#plans) await makePrivateCopy(plan, path);
      if (this.#root.owner) giveTo(this.#root.owner, path, await listTree(path));
      return { path, guard: new TreeGuard(path, await listTree(path)) };
    } catch (error) {
      await this.#root.remove(path);
      throw error;
    }
  }

  #removeUnused(): void {
    for (const directory of this.#ready.splice(0)) this.#remove(directory);
  }

  #remove({ path, guard }: SessionDirectory): void {
    guard.close();
    void this.#root.remove(path);
  }
}
