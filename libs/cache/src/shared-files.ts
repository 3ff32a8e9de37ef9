import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { changedMs, every, isFresh, makeStateDirectory, renameOverSame, TOUCH_MS } from '@stride/system';
import type { CacheOptions, ListedEntry, MeasuredCache } from './cache-types.ts';
import { diskSpace } from './disk-space.ts';
import { EvictionOrder, totalBytes } from './eviction.ts';

export interface SharedFile {
  /** The hash of its content. */
  name: string;
  release(): void;
}

const NAME = /^[0-9a-f]{64}$/;
const UNFINISHED = /^[0-9a-f]{20}\.tmp$/;

/**
 * Content-addressed files that several processes serve from one folder, under the limits of a cache. With no owner to
 * count leases, a file is pinned by being touched all the time, and so is unpinned when its user is killed.
 */
export class SharedFiles implements MeasuredCache {
  /** Of this process. A hit is a file that was added and was there already. */
  readonly counts = { hits: 0, misses: 0, evictions: 0 };
  readonly #options: CacheOptions;
  readonly #root: string;
  readonly #pinned = new Set<SharedFile>();
  readonly #stops: (() => void)[];

  constructor(options: CacheOptions) {
    this.#options = options;
    this.#root = sharedRootOf(options.directory);
    makeStateDirectory(this.#root);
    this.#stops = [
      every(TOUCH_MS, () => new Set([...this.#pinned].map(({ name }) => name)).forEach((name) => this.use(name))),
      every(options.sweepEveryMs, () => this.#sweep()),
    ];
  }

  get usage(): MeasuredCache['usage'] {
    const entries = listSharedFiles(this.#root);
    const { freeBytes } = diskSpace(this.#root, 0);
    return { bytes: totalBytes(entries), entries: entries.length, freeBytes, maxBytes: this.#options.maxBytes };
  }

  /**
   * `write` makes the file, and resolves to its name and to an alias under which listings show it. With `isKept`, only
   * `remove` ever removes it.
   */
  async add(write: (file: string) => Promise<{ name: string; alias: string }>, isKept = false): Promise<SharedFile> {
    this.#sweep();
    const aside = this.#aside();
    const stopTouching = every(TOUCH_MS, () => fs.utimes(aside, new Date(), new Date(), () => {}));
    try {
      const { name, alias } = await write(aside);
      this.counts[this.use(name) ? 'hits' : 'misses']++;
      fs.writeFileSync(path.join(this.#root, `${name}.alias`), alias);
      if (isKept) fs.writeFileSync(path.join(this.#root, `${name}.keep`), '');
      renameOverSame(aside, path.join(this.#root, name));
      return this.#pin(name);
    } finally {
      stopTouching();
      fs.rmSync(aside, { force: true });
    }
  }

  /** Takes a file into use that was added earlier, if it is still there. */
  pin(name: string): SharedFile | undefined {
    if (!this.use(name)) return undefined;
    this.counts.hits++;
    return this.#pin(name);
  }

  /** Counts as a use. Returns the file's path, if it is there. */
  use(name: string): string | undefined {
    try {
      if (!NAME.test(name)) return undefined;
      fs.utimesSync(path.join(this.#root, name), new Date(), new Date());
      return path.join(this.#root, name);
    } catch {
      return undefined;
    }
  }

  /** Returns whether it was there. */
  remove(name: string): boolean {
    const file = this.use(name);
    for (const one of file ? [file, `${file}.keep`, `${file}.alias`] : []) fs.rmSync(one, { force: true });
    return file !== undefined;
  }

  close(): void {
    for (const stop of this.#stops) stop();
    this.#sweep();
  }

  #pin(name: string): SharedFile {
    const file = { name, release: () => void this.#pinned.delete(file) };
    this.#pinned.add(file);
    return file;
  }

  #sweep(): void {
    try {
      const { timeToLiveMs, maxBytes, minFreeBytes } = this.#options;
      const names = new Set(fs.readdirSync(this.#root));
      this.#removeAbandoned(names);
      const order = new EvictionOrder<ListedEntry & { pins: number }>();
      for (const entry of listSharedFiles(this.#root).sort((a, b) => a.lastUsedMs - b.lastUsedMs))
        order.touch({ ...entry, pins: Number(isFresh(entry.lastUsedMs) || names.has(`${entry.names[0]}.keep`)) });
      const excess = Math.max(order.bytes - maxBytes, -diskSpace(this.#root, minFreeBytes).spareBytes);
      const expired = order.expired(Date.now(), () => timeToLiveMs('snapshot'));
      for (const entry of new Set([...expired, ...order.toFree(excess)]))
        this.#evict(path.join(this.#root, entry.names[0] ?? ''));
    } catch (error) {
      this.#options.onError(error);
    }
  }

  /** What a killed process left half written. */
  #removeAbandoned(names: Set<string>): void {
    for (const file of [...names].filter((name) => UNFINISHED.test(name)).map((name) => path.join(this.#root, name))) {
      if (!isFresh(changedMs(file))) fs.rmSync(file, { force: true });
    }
  }

  /** Another process may have taken the file into use since the scan, so it is looked at once more out of reach. */
  #evict(file: string): void {
    const aside = this.#aside();
    if (!fs.existsSync(file)) return;
    fs.renameSync(file, aside);
    if (isFresh(changedMs(aside))) return renameOverSame(aside, file);
    for (const one of [aside, `${file}.alias`]) fs.rmSync(one, { force: true });
    this.counts.evictions++;
  }

  #aside(): string {
    return path.join(this.#root, `${randomBytes(10).toString('hex')}.tmp`);
  }
}

export function sharedRootOf(directory: string): string {
  return path.join(directory, 'stride-files-v1');
}

export function listSharedFiles(root: string): ListedEntry[] {
  return fs.readdirSync(root).flatMap((name) => {
    const stats = NAME.test(name) && fs.statSync(path.join(root, name), { throwIfNoEntry: false });
    return stats ? { kind: 'snapshot', names: [name], bytes: stats.size, lastUsedMs: stats.mtimeMs, meta: {} } : [];
  });
}
