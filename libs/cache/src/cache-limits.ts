import { StrideError } from '@stride/protocol';
import { isDiskFull } from '@stride/system';
import type { CacheOptions, Room } from './cache-types.ts';
import { diskSpace } from './disk-space.ts';
import { totalBytes } from './eviction.ts';
import type { Evictable, EvictionOrder } from './eviction.ts';

interface Limited<Entry extends Evictable> {
  root: string;
  order: EvictionOrder<Entry>;
  evict: (entries: readonly Entry[]) => void;
  /** The deletes that are under way. */
  removals: ReadonlySet<Promise<void>>;
}

type Claim = Room & { bytes: number; close: () => void };

/** Its folder and marker take a block each. */
const ENTRY_OVERHEAD_BYTES = 8_192;

/** Keeps a cache within its size and its disk, counting the room that fills were promised. */
export class CacheLimits<Entry extends Evictable> {
  relieve: (() => Promise<unknown>) | undefined;
  readonly #options: CacheOptions;
  readonly #cache: Limited<Entry>;
  readonly #claims = new Set<Claim>();

  constructor(options: CacheOptions, cache: Limited<Entry>) {
    this.#options = options;
    this.#cache = cache;
  }

  /** For one fill, which closes it when it has ended. */
  openRoom(): Claim {
    const claim: Claim = {
      bytes: 0,
      writtenBytes: 0,
      growTo: (...size) => this.#grow(claim, ...size),
      close: () => this.#claims.delete(claim),
    };
    this.#claims.add(claim);
    return claim;
  }

  async withRoom<Result>(write: () => Promise<Result>): Promise<Result> {
    for (let isRetry = false; ; isRetry = true) {
      try {
        return await write();
      } catch (cause) {
        if (!isDiskFull(cause)) throw cause;
        await this.relieve?.();
        const evictable = this.#cache.order.toFree(Infinity);
        this.#cache.evict(evictable);
        await Promise.all(this.#cache.removals);
        if (!isRetry && evictable.length > 0) continue;
        const hint = 'Free some space, or move the cache to a larger volume.';
        throw new StrideError('DISK_FULL', `The disk of ${this.#options.directory} is full.`, { hint, cause });
      }
    }
  }

  enforce(): void {
    try {
      if (this.#evictExcess()) return;
      void this.relieve?.()
        .then(() => this.#evictExcess())
        .catch(this.#options.onError);
    } catch (error) {
      this.#options.onError(error);
    }
  }

  /** Returns whether that was enough. */
  #evictExcess(): boolean {
    const excess = this.#excessBytes();
    const chosen = this.#cache.order.toFree(excess);
    this.#cache.evict(chosen);
    return totalBytes(chosen) >= excess;
  }

  async #grow(claim: Claim, bytes: number, mayGrowOn: boolean): Promise<boolean> {
    // Until then the disk does not show what they free.
    while (this.#cache.removals.size > 0) await Promise.all(this.#cache.removals);
    claim.bytes = bytes + ENTRY_OVERHEAD_BYTES;
    const excess = this.#excessBytes();
    const chosen = this.#cache.order.toFree(excess);
    const isTooBold = mayGrowOn && excess > 0 && bytes > (this.#cache.order.bytes + bytes) / 4;
    const fits = !isTooBold && totalBytes(chosen) >= excess;
    if (fits) this.#cache.evict(chosen);
    else claim.bytes = claim.writtenBytes;
    await Promise.all(this.#cache.removals);
    return fits;
  }

  /** By how much the entries, with the room that fills were promised, are past the nearer limit. */
  #excessBytes(): number {
    const { maxBytes, minFreeBytes } = this.#options;
    const promised = totalBytes(this.#claims);
    const unwritten = [...this.#claims].reduce((sum, { writtenBytes }) => sum - writtenBytes, promised);
    const { spareBytes } = diskSpace(this.#cache.root, minFreeBytes);
    return Math.max(this.#cache.order.bytes + promised - maxBytes, unwritten - spareBytes);
  }
}
