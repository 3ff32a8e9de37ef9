export interface CacheOptions {
  directory: string;
  /** How long an unused entry of a kind is kept. With 0 it goes as soon as it is unused. */
  timeToLiveMs: (kind: string) => number;
  sweepEveryMs: number;
  maxBytes: number;
  /** Undefined chooses by the size of the volume. */
  minFreeBytes: number | undefined;
  /** How long to wait for an earlier owner of the directory to end. */
  lockWaitMs?: number;
  /** Told once, if there is such a wait. */
  onWait?: (message: string) => void;
  onError: (error: unknown) => void;
}

/** Entries of one kind share a time to live and the type of their `meta`. */
export interface Shelf<Meta> {
  /** Leases the entry, if it is there. */
  find(name: string): Lease<Meta> | undefined;
  /** Leases the entry, filling it first if it is missing. One fill serves everyone who waits. */
  acquire(name: string, fill: Fill<Meta>): Promise<Lease<Meta>>;
}

/** Writes the content into the directory. If an entry named `contentName` exists, that one is used instead. */
export type Fill<Meta> = (directory: string, room: Room) => Promise<{ meta: Meta; contentName?: string }>;

/** Lets a fill keep within the limits while it writes. One that does not ask is counted when it has ended. */
export interface Room {
  /**
   * Evicts until the entry may have this size. If it cannot, this resolves to false and evicts nothing. An entry that
   * `mayGrowOn` could turn out too large after all, so it displaces at most a quarter of the cache.
   */
  growTo(bytes: number, mayGrowOn: boolean): Promise<boolean>;
  /** The fill keeps this up to date. */
  writtenBytes: number;
}

/** Keeps an entry on disk until it is released. */
export interface Lease<Meta> {
  readonly directory: string;
  readonly meta: Meta;
  /** Makes the entry findable by another name too. */
  alias(name: string): void;
  /** Marks the entry as damaged: nobody finds it again, and it is removed after its last lease. */
  discard(): void;
  release(): void;
}

export interface MeasuredCache {
  readonly counts: { hits: number; misses: number; evictions: number };
  readonly usage: { bytes: number; entries: number; freeBytes: number; maxBytes: number };
}

export interface ListedEntry {
  kind: string;
  /** The first is the entry's own; the others are aliases. */
  names: string[];
  bytes: number;
  meta: unknown;
  lastUsedMs: number;
}
