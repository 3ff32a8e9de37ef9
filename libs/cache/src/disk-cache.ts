import { existsSync } from 'node:fs';
import { StrideError } from '@stride/protocol';
import { every, listTree, lockDirectory, waitWhileTaken } from '@stride/system';
import { CacheLimits } from './cache-limits.ts';
import type { CacheOptions, Fill, Lease, MeasuredCache, Shelf } from './cache-types.ts';
import { diskSpace } from './disk-space.ts';
import { EntryFiles } from './entry-files.ts';
import type { StoredEntry } from './entry-files.ts';
import { EvictionOrder } from './eviction.ts';

interface Entry extends StoredEntry {
  pins: number;
  discarded: boolean;
}

/** Step gives the same content a new id for every run, so aliases would pile up. */
const MAX_NAMES = 64;
const RECORD_USE_EVERY_MS = 60_000;

/** The disk cache of controller, proxy and agent. It belongs to one process and survives restarts. */
export class DiskCache implements MeasuredCache {
  readonly counts = { hits: 0, misses: 0, evictions: 0 };
  readonly #options: CacheOptions;
  readonly #files: EntryFiles;
  readonly #byName = new Map<string, Entry>();
  readonly #order = new EvictionOrder<Entry>();
  readonly #filling = new Map<string, { done: Promise<Entry>; waiters: number }>();
  readonly #limits: CacheLimits<Entry>;
  readonly #removals = new Set<Promise<void>>();
  readonly #removeListeners: ((directory: string) => void)[] = [];
  readonly #stop: () => void;

  static async open(options: CacheOptions): Promise<DiskCache> {
    const files = new EntryFiles(options.directory);
    const inUseBy = (owner: string) => `The cache in ${options.directory} is in use by ${owner}.`;
    const lock = await waitWhileTaken(
      () => lockDirectory(files.root),
      options.lockWaitMs ?? 0,
      (owner, seconds) => options.onWait?.(`${inUseBy(owner)} Waiting up to ${seconds} s for it to end.`),
    );
    if (lock.kind === 'locked') return new DiskCache(options, files, lock.unlock);
    throw new StrideError('CACHE_IN_USE', inUseBy(lock.owner), {
      hint: 'Stop that process, or give this one a workingDir of its own.',
    });
  }

  private constructor(options: CacheOptions, files: EntryFiles, unlock: () => void) {
    this.#options = options;
    this.#files = files;
    const evict = (chosen: readonly Entry[]) => this.#evict(chosen);
    this.#limits = new CacheLimits(options, { root: files.root, order: this.#order, evict, removals: this.#removals });
    const { entries, unfinished } = files.takeListing();
    for (const id of unfinished) this.#removeFiles(id);
    for (const stored of entries.sort((a, b) => a.lastUsedMs - b.lastUsedMs)) {
      this.#add(Object.assign(stored, { pins: 0, discarded: false }));
    }
    this.sweep();
    const stopSweeping = every(options.sweepEveryMs, () => this.sweep());
    this.#stop = () => {
      stopSweeping();
      unlock();
    };
  }

  get usage(): MeasuredCache['usage'] {
    const { bytes, size: entries } = this.#order;
    return { bytes, entries, freeBytes: diskSpace(this.#files.root, 0).freeBytes, maxBytes: this.#options.maxBytes };
  }

  shelf<Meta>(kind: string): Shelf<Meta> {
    return {
      find: (name) => this.#find(kind, name),
      acquire: async (name, fill) => this.#find<Meta>(kind, name) ?? this.#lease(await this.#join(kind, name, fill)),
    };
  }

  onRemove(listener: (directory: string) => void): void {
    this.#removeListeners.push(listener);
  }

  /** `relieve` is called when eviction is not enough, to give up leases that are only kept for speed. */
  onPressure(relieve: () => Promise<unknown>): void {
    this.#limits.relieve = relieve;
  }

  /** Evicts what has been idle too long, then what the size limits require. */
  sweep(): void {
    this.#evict(this.#order.expired(Date.now(), (entry) => this.#options.timeToLiveMs(entry.kind)));
    this.#limits.enforce();
  }

  /** Runs something that writes to the cache's disk. If the disk is full, evicts all it can and tries once more. */
  withRoom<Result>(write: () => Promise<Result>): Promise<Result> {
    return this.#limits.withRoom(write);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#filling.values()].map(({ done }) => done));
    await Promise.all(this.#removals);
    const entries = this.#order.entries;
    // A damaged entry that is still leased must be found unfinished by the next start.
    if (!entries.some(({ discarded }) => discarded)) this.#files.saveListing(entries);
    this.#stop();
  }

  #find<Meta>(kind: string, name: string): Lease<Meta> | undefined {
    const entry = this.#present(kind, name);
    if (!entry) return undefined;
    this.counts.hits++;
    entry.pins++;
    return this.#lease(entry);
  }

  /** Someone may have deleted the files; that is a miss. */
  #present(kind: string, name: string): Entry | undefined {
    const entry = this.#byName.get(keyOf(kind, name));
    if (!entry || existsSync(this.#files.directoryOf(entry.id))) return entry;
    this.#discard(entry);
    return undefined;
  }

  /** Resolves to the entry, with one pin taken for the caller. */
  #join(kind: string, name: string, fill: Fill<unknown>): Promise<Entry> {
    const key = keyOf(kind, name);
    const running = this.#filling.get(key);
    if (running) {
      running.waiters++;
      return running.done;
    }
    this.counts.misses++;
    // Forget failures too: a remembered rejection would block this name until restart.
    const done = this.withRoom(() => this.#fill(kind, name, fill)).finally(() => this.#filling.delete(key));
    this.#filling.set(key, { done, waiters: 1 });
    return done;
  }

  async #fill(kind: string, name: string, fill: Fill<unknown>): Promise<Entry> {
    const id = this.#files.create();
    let entry: Entry | undefined;
    const room = this.#limits.openRoom();
    try {
      const directory = this.#files.directoryOf(id);
      const { meta, contentName = name } = await fill(directory, room);
      const bytes = (await listTree(directory)).reduce((sum, file) => sum + file.size, 0);
      entry = this.#present(kind, contentName);
      if (entry) {
        this.#removeFiles(id);
        this.#alias(entry, name);
      } else {
        const names = [...new Set([contentName, name])];
        entry = { id, kind, names, bytes, meta, lastUsedMs: Date.now(), pins: 0, discarded: false };
        this.#files.publish(entry);
        this.#add(entry);
      }
    } catch (error) {
      await this.#files.remove(id);
      throw error;
    } finally {
      room.close();
    }
    // Pin for every waiter now, or the first to finish could evict the entry under the others.
    entry.pins += this.#filling.get(keyOf(kind, name))?.waiters ?? 0;
    this.#limits.enforce();
    return entry;
  }

  #lease<Meta>(entry: Entry): Lease<Meta> {
    let open = true;
    return {
      directory: this.#files.directoryOf(entry.id),
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- a kind is written through one shelf only
      meta: entry.meta as Meta,
      alias: (name) => this.#alias(entry, name),
      discard: () => this.#discard(entry),
      release: () => {
        if (open) this.#unpin(entry);
        open = false;
      },
    };
  }

  #unpin(entry: Entry): void {
    const previousUse = entry.lastUsedMs;
    entry.lastUsedMs = Date.now();
    entry.pins--;
    this.#order.touch(entry);
    if (entry.pins === 0 && (entry.discarded || this.#options.timeToLiveMs(entry.kind) === 0)) this.#evict([entry]);
    else if (Math.floor(previousUse / RECORD_USE_EVERY_MS) !== Math.floor(entry.lastUsedMs / RECORD_USE_EVERY_MS)) {
      this.#files.recordUse(entry);
    }
    this.#evict(this.#order.toFree(this.#order.bytes - this.#options.maxBytes));
  }

  #add(entry: Entry): void {
    for (const name of entry.names) this.#byName.set(keyOf(entry.kind, name), entry);
    this.#order.touch(entry);
  }

  #alias(entry: Entry, name: string): void {
    if (entry.discarded || entry.names.includes(name)) return;
    entry.names.push(name);
    this.#byName.set(keyOf(entry.kind, name), entry);
    if (entry.names.length > MAX_NAMES) this.#forget(entry, entry.names.splice(1, 1));
    try {
      this.#files.publish(entry);
    } catch (error) {
      // The alias still works until the next restart.
      this.#options.onError(error);
    }
  }

  #forget(entry: Entry, names: readonly string[]): void {
    for (const name of names) {
      if (this.#byName.get(keyOf(entry.kind, name)) === entry) this.#byName.delete(keyOf(entry.kind, name));
    }
  }

  #discard(entry: Entry): void {
    entry.discarded = true;
    this.#forget(entry, entry.names);
    if (entry.pins === 0) this.#evict([entry]);
    else this.#files.unpublish(entry.id);
  }

  #evict(entries: readonly Entry[]): void {
    for (const entry of entries) {
      this.counts.evictions++;
      entry.discarded = true;
      this.#forget(entry, entry.names);
      this.#order.remove(entry);
      for (const listener of this.#removeListeners) listener(this.#files.directoryOf(entry.id));
      this.#removeFiles(entry.id);
    }
  }

  /** Slow deletes stay off the caller's path. */
  #removeFiles(id: string): void {
    const removal: Promise<void> = this.#files
      .remove(id)
      .catch(this.#options.onError)
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }
}

function keyOf(kind: string, name: string): string {
  return `${kind}:${name}`;
}
