import type { DiskCache, Lease, Shelf } from '@stride/cache';
import { planCopy, protectSharedFiles } from '@stride/keyword-project';
import type { CopyPlan } from '@stride/keyword-project';
import { StrideError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { fingerprint, listTree, TreeGuard } from '@stride/system';

export interface Guarded<Meta> {
  lease: Lease<Meta>;
  plan: CopyPlan;
}

interface Watched {
  guard: TreeGuard;
  plan: CopyPlan;
}

type Sealed<Meta> = Meta & { fingerprint: string };

/**
 * Cache entries that sessions share. File modes do not stop root, nor a cleaner of temporary files, so an entry that
 * is no longer as it was built is never leased, and is built again.
 */
export class GuardedShelf<Meta extends object> {
  readonly #shelf: Shelf<Sealed<Meta>>;
  readonly #logger: Logger;
  /** By directory. Undefined for an entry that was damaged when it was first looked at. */
  readonly #watched = new Map<string, Promise<Watched | undefined>>();

  constructor(cache: DiskCache, kind: string, logger: Logger) {
    this.#shelf = cache.shelf(kind);
    this.#logger = logger;
    cache.onRemove((directory) => {
      void this.#watched.get(directory)?.then((watched) => watched?.guard.close());
      this.#watched.delete(directory);
    });
  }

  async find(name: string): Promise<Guarded<Meta> | undefined> {
    const lease = this.#shelf.find(name);
    return lease && this.#verify(lease);
  }

  async acquire(name: string, build: (directory: string) => Promise<Meta>): Promise<Guarded<Meta>> {
    const fill = async (directory: string) => {
      const meta = await build(directory);
      await protectSharedFiles(planCopy(directory, await listTree(directory)));
      return { meta: { ...meta, fingerprint: fingerprint(await listTree(directory)) } };
    };
    for (let attempt = 0; attempt < 3; attempt++) {
      const guarded = await this.#verify(await this.#shelf.acquire(name, fill));
      if (guarded) return guarded;
    }
    throw new StrideError(
      'PROJECT_KEEPS_CHANGING',
      "Something keeps changing the prepared project in the agent's cache.",
    );
  }

  async #verify(lease: Lease<Sealed<Meta>>): Promise<Guarded<Meta> | undefined> {
    const watching = this.#watched.get(lease.directory) ?? watch(lease);
    this.#watched.set(lease.directory, watching);
    const watched = await watching;
    if (watched && !(await watched.guard.changed())) return { lease, plan: watched.plan };
    this.#logger.warn(
      'A prepared project or one of its installed packages was changed on disk, so it is prepared again.',
    );
    lease.discard();
    lease.release();
    return undefined;
  }
}

async function watch({ directory, meta }: Lease<{ fingerprint: string }>): Promise<Watched | undefined> {
  const entries = await listTree(directory).catch(() => undefined);
  if (!entries || fingerprint(entries) !== meta.fingerprint) return undefined;
  return { guard: new TreeGuard(directory, entries), plan: planCopy(directory, entries) };
}
