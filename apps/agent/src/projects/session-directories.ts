import fs from 'node:fs';
import type { DiskCache } from '@stride/cache';
import { makePrivateCopy } from '@stride/keyword-project';
import type { CopyPlan } from '@stride/keyword-project';
import { fingerprint, listTree, TreeGuard } from '@stride/system';
import type { TreeEntry } from '@stride/system';
import { ParkedDirectories } from './parked-directories.ts';
import { giveTo } from './session-root.ts';
import type { SessionRoot } from './session-root.ts';

interface SessionDirectory {
  path: string;
  guard: TreeGuard;
  fingerprint: string;
}

/** Long enough for a command that runs one short session to be over. */
const MAKE_SPARE_AFTER_MS = 100;
const KEEP_UNUSED_MS = 600_000;
/** With fewer files, copying costs no more than parking. */
const PARK_FROM_ENTRIES = 100;

/** The private copies of one prepared project. One is kept ready, and one that a session left untouched is reused. */
export class SessionDirectories {
  readonly #plans: readonly CopyPlan[];
  readonly #root: SessionRoot;
  readonly #cache: DiskCache;
  readonly #parked: ParkedDirectories | undefined;
  readonly #ready: SessionDirectory[] = [];
  readonly #unusedTimer = setTimeout(() => this.#removeUnused(), KEEP_UNUSED_MS).unref();
  #spareTimer: NodeJS.Timeout | undefined;
  #spare: Promise<void> | undefined;
  #isClosed = false;

  constructor(projectName: string, plans: readonly CopyPlan[], root: SessionRoot, cache: DiskCache) {
    this.#plans = plans;
    this.#root = root;
    this.#cache = cache;
    if (plans.flatMap(({ copied, linked }) => [...copied, ...linked]).length >= PARK_FROM_ENTRIES) {
      const origin = JSON.stringify([root.owner, ...plans.map((plan) => plan.root)]);
      this.#parked = new ParkedDirectories(cache, projectName, origin);
    }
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

  /** Keeps untouched directories for the agent's next start. */
  async parkAndClose(): Promise<void> {
    clearTimeout(this.#spareTimer);
    await this.#spare;
    // One that cannot be moved is removed with the rest.
    for (const each of this.#ready) await this.#parked?.put(each.path, each.fingerprint).catch(() => {});
    await this.close();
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
    const parked = await this.#unpark();
    if (parked) return parked;
    const path = this.#root.newPath();
    try {
      fs.mkdirSync(path);
      for (const plan of this.#plans) await makePrivateCopy(plan, path);
      if (this.#root.owner) giveTo(this.#root.owner, path, await listTree(path));
      return guarded(path, await listTree(path));
    } catch (error) {
      await this.#root.remove(path);
      throw error;
    }
  }

  async #unpark(): Promise<SessionDirectory | undefined> {
    if (!this.#parked) return undefined;
    const path = this.#root.newPath();
    const expected = this.#parked.take(path);
    if (expected === undefined) return undefined;
    const directory = guarded(path, await listTree(path).catch(() => []));
    if (directory.fingerprint === expected) return directory;
    this.#remove(directory);
    return undefined;
  }

  #removeUnused(): void {
    for (const directory of this.#ready.splice(0)) this.#remove(directory);
  }

  #remove({ path, guard }: SessionDirectory): void {
    guard.close();
    void this.#root.remove(path);
  }
}

function guarded(path: string, entries: TreeEntry[]): SessionDirectory {
  return { path, guard: new TreeGuard(path, entries), fingerprint: fingerprint(entries) };
}
