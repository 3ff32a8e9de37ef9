import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { every, FOREIGN_OWNER_TTL_MS, makeStateDirectory, TOUCH_MS } from '@stride/system';
import type { CacheOptions } from './disk-cache.ts';
import { EvictionOrder } from './eviction.ts';

export interface SharedFile {
  /** The hash of its content. */
  name: string;
  release(): void;
}

const NAME = /^[0-9a-f]{64}$/;
const UNFINISHED = /^[0-9a-f]{20}\.tmp$/;
const ABANDONED_AFTER_MS = 3_600_000;

/**
 * Content-addressed files that several processes serve from one folder, under the limits of a cache. With no owner to
 * count leases, a file is pinned by being touched all the time, and so is unpinned when its user is killed.
 */
export class SharedFiles {
  readonly #options: CacheOptions;
  readonly #root: string;
  readonly #pinned = new Set<SharedFile>();
  readonly #stops: (() => void)[];

  constructor(options: CacheOptions) {
    this.#options = options;
    this.#root = path.join(options.directory, 'stride-files-v1');
    makeStateDirectory(this.#root);
    this.#stops = [
      every(TOUCH_MS, () => this.#pinned.forEach(({ name }) => this.use(name))),
      every(options.sweepEveryMs, () => this.#sweep()),
    ];
  }

  /** `write` makes the file and resolves to its name. With `isKept`, only `remove` ever removes it. */
  async add(write: (file: string) => Promise<string>, isKept = false): Promise<SharedFile> {
    this.#sweep();
    const aside = this.#aside();
    try {
      const name = await write(aside);
      if (isKept) fs.writeFileSync(path.join(this.#root, `${name}.keep`), '');
      fs.renameSync(aside, path.join(this.#root, name));
      const file = { name, release: () => void this.#pinned.delete(file) };
      this.#pinned.add(file);
      return file;
    } finally {
      fs.rmSync(aside, { force: true });
    }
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
    for (const one of file ? [file, `${file}.keep`] : []) fs.rmSync(one, { force: true });
    return file !== undefined;
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  #sweep(): void {
    try {
      const { timeToLiveMs, maxBytes, minFreeBytes } = this.#options;
      const order = new EvictionOrder<{ file: string; bytes: number; lastUsedMs: number; pins: number }>();
      for (const entry of this.#scan()) order.touch(entry);
      const { bavail, bsize } = fs.statfsSync(this.#root);
      const excess = Math.max(order.bytes - maxBytes, minFreeBytes - bavail * bsize);
      const expired = order.expired(Date.now(), () => timeToLiveMs('file'));
      for (const { file } of new Set([...expired, ...order.toFree(excess)])) this.#evict(file);
    } catch (error) {
      this.#options.onError(error);
    }
  }

  /** Least recently used first. Also removes what a killed process left half written. */
  #scan(): { file: string; bytes: number; lastUsedMs: number; pins: number }[] {
    const names = new Set(fs.readdirSync(this.#root));
    const entries = [...names].flatMap((name) => {
      const file = path.join(this.#root, name);
      const { size: bytes = 0, mtimeMs: lastUsedMs = Date.now() } = fs.statSync(file, { throwIfNoEntry: false }) ?? {};
      if (UNFINISHED.test(name) && Date.now() - lastUsedMs > ABANDONED_AFTER_MS) fs.rmSync(file, { force: true });
      const pins = Number(isInUse(lastUsedMs) || names.has(`${name}.keep`));
      return NAME.test(name) ? [{ file, bytes, lastUsedMs, pins }] : [];
    });
    return entries.sort((a, b) => a.lastUsedMs - b.lastUsedMs);
  }

  /** Another process may have taken the file into use since the scan, so it is looked at once more out of reach. */
  #evict(file: string): void {
    const aside = this.#aside();
    if (!fs.existsSync(file)) return;
    fs.renameSync(file, aside);
    if (isInUse(fs.statSync(aside).mtimeMs)) fs.renameSync(aside, file);
    else fs.rmSync(aside);
  }

  #aside(): string {
    return path.join(this.#root, `${randomBytes(10).toString('hex')}.tmp`);
  }
}

function isInUse(lastUsedMs: number): boolean {
  return Date.now() - lastUsedMs < FOREIGN_OWNER_TTL_MS;
}
