import fs from 'node:fs';
import path from 'node:path';
import type { DiskCache, Shelf } from '@stride/cache';

interface Parked {
  /** What it is a copy of. */
  origin: string;
  /** Of its listing when it was made, so that whatever has touched it since shows. */
  fingerprint: string;
}

/** One for the first session, and its spare. */
const PLACES = [1, 2];
const CONTENT = 'content';

/**
 * Session directories of one project, kept in the cache from an agent's stop to its next start. Each local run starts
 * an agent, and would otherwise spend most of its time copying a large project and removing the copy.
 */
export class ParkedDirectories {
  readonly #shelf: Shelf<Parked>;
  readonly #places: string[];
  readonly #origin: string;

  /** Places go by the project's name, so that a new version's copies replace the old ones. */
  constructor(cache: DiskCache, projectName: string, origin: string) {
    this.#shelf = cache.shelf('session');
    this.#places = PLACES.map((place) => `${place}-${projectName}`);
    this.#origin = origin;
  }

  /** Moves one to a path that does not exist. Returns the fingerprint that it should have. */
  take(target: string): string | undefined {
    for (const place of this.#places) {
      const lease = this.#shelf.find(place);
      if (!lease) continue;
      const isTaken = lease.meta.origin === this.#origin && move(path.join(lease.directory, CONTENT), target);
      lease.discard();
      lease.release();
      if (isTaken) return lease.meta.fingerprint;
    }
    return undefined;
  }

  /** Moves a directory away, if a place is free. */
  async put(directory: string, fingerprint: string): Promise<void> {
    for (const place of this.#places) {
      const lease = await this.#shelf.acquire(place, async (entry) => {
        fs.renameSync(directory, path.join(entry, CONTENT));
        return { meta: { origin: this.#origin, fingerprint } };
      });
      lease.release();
      if (!fs.existsSync(directory)) return;
    }
  }
}

/** It fails if the cache is on another volume. */
function move(from: string, to: string): boolean {
  try {
    fs.renameSync(from, to);
    return true;
  } catch {
    return false;
  }
}
