export interface Evictable {
  bytes: number;
  lastUsedMs: number;
  /** Leases that are open. An entry with any is never chosen. */
  pins: number;
}

/** Decides what to evict. It does no I/O. */
export class EvictionOrder<Entry extends Evictable> {
  /** Least recently used first. */
  readonly #entries = new Set<Entry>();
  #bytes = 0;

  /** Of all entries, pinned ones included. */
  get bytes(): number {
    return this.#bytes;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Adds an entry, or moves it, to the most recently used end. */
  touch(entry: Entry): void {
    this.remove(entry);
    this.#entries.add(entry);
    this.#bytes += entry.bytes;
  }

  remove(entry: Entry): void {
    if (this.#entries.delete(entry)) this.#bytes -= entry.bytes;
  }

  /** The least recently used entries that together free `bytes`, or as much as can be freed. */
  toFree(bytes: number): Entry[] {
    const chosen: Entry[] = [];
    let left = bytes;
    for (const entry of this.#entries) {
      if (left <= 0) break;
      if (entry.pins > 0) continue;
      chosen.push(entry);
      left -= entry.bytes;
    }
    return chosen;
  }

  expired(nowMs: number, timeToLiveMs: (entry: Entry) => number): Entry[] {
    return [...this.#entries].filter((entry) => entry.pins === 0 && nowMs - entry.lastUsedMs >= timeToLiveMs(entry));
  }
}
