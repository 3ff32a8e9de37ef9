export interface Evictable {
  bytes: number;
  lastUsedMs: number;
  /** Leases that are open. An entry with any is never chosen. */
  pins: number;
}

interface Link<Entry> {
  entry: Entry;
  older: Link<Entry> | undefined;
  newer: Link<Entry> | undefined;
}

/** Decides what to evict. It does no I/O. */
export class EvictionOrder<Entry extends Evictable> {
  /** A list, because deleting and adding one member of a `Set` again and again takes time by the set's size. */
  readonly #links = new Map<Entry, Link<Entry>>();
  #oldest: Link<Entry> | undefined;
  #newest: Link<Entry> | undefined;
  #bytes = 0;

  /** Of all entries, pinned ones included. */
  get bytes(): number {
    return this.#bytes;
  }

  get size(): number {
    return this.#links.size;
  }

  get entries(): Entry[] {
    return [...this.#links.keys()];
  }

  /** Adds an entry, or moves it, to the most recently used end. */
  touch(entry: Entry): void {
    let link = this.#links.get(entry);
    if (link) this.#unlink(link);
    else {
      this.#links.set(entry, (link = { entry, older: undefined, newer: undefined }));
      this.#bytes += entry.bytes;
    }
    link.older = this.#newest;
    link.newer = undefined;
    if (this.#newest) this.#newest.newer = link;
    else this.#oldest = link;
    this.#newest = link;
  }

  remove(entry: Entry): void {
    const link = this.#links.get(entry);
    if (!link) return;
    this.#unlink(link);
    this.#links.delete(entry);
    this.#bytes -= entry.bytes;
  }

  /** The least recently used entries that together free `bytes`, or as much as can be freed. */
  toFree(bytes: number): Entry[] {
    const chosen: Entry[] = [];
    for (let link = this.#oldest, left = bytes; link && left > 0; link = link.newer) {
      if (link.entry.pins > 0) continue;
      chosen.push(link.entry);
      left -= link.entry.bytes;
    }
    return chosen;
  }

  expired(nowMs: number, timeToLiveMs: (entry: Entry) => number): Entry[] {
    return this.toFree(Infinity).filter((entry) => nowMs - entry.lastUsedMs >= timeToLiveMs(entry));
  }

  #unlink({ older, newer }: Link<Entry>): void {
    if (older) older.newer = newer;
    else this.#oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
  }
}

export function totalBytes(entries: Iterable<{ bytes: number }>): number {
  let total = 0;
  for (const { bytes } of entries) total += bytes;
  return total;
}
