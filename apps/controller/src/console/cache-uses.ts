import type { Grid } from '@stride/grid';
import { parseCacheUse } from '@stride/protocol';
import type { CacheUse } from '@stride/protocol';
import { every } from '@stride/system';
import type { DataDirectory } from '../storage/data-directory.ts';
import { readUnflushed, writeWhole } from '../storage/files.ts';

type Heard = Map<string, { header: unknown; atMs: number }>;

const SHARE_EVERY_MS = 5_000;
const FILE = 'cache-use.json';

/** What agents last said of their caches and their proxies'. A heartbeat reaches one replica, which tells the others. */
export class CacheUses {
  readonly stop = every(SHARE_EVERY_MS, () => this.#share());
  readonly #data: DataDirectory;
  readonly #agentTtlMs: number;
  readonly #heard: Heard = new Map();

  constructor(grid: Grid, data: DataDirectory, agentTtlMs: number) {
    this.#data = data;
    this.#agentTtlMs = agentTtlMs;
    grid.on('cacheUse', (agentId, header) => this.#heard.set(agentId, { header, atMs: Date.now() }));
  }

  /** Returns a function that gives the latest word of any of these agents. */
  read(): (agentIds: string[]) => CacheUse[] {
    const all = new Map(this.#heard);
    for (const replicaId of this.#data.otherReplicas()) {
      const theirs: Heard = new Map(readUnflushed(this.#data.replicaPath(replicaId, FILE)));
      for (const [agentId, said] of theirs) if (said.atMs > (all.get(agentId)?.atMs ?? 0)) all.set(agentId, said);
    }
    return (agentIds) =>
      parseCacheUse(agentIds.flatMap((id) => all.get(id) ?? []).sort((a, b) => b.atMs - a.atMs)[0]?.header);
  }

  #share(): void {
    for (const [agentId, { atMs }] of this.#heard)
      if (Date.now() - atMs > this.#agentTtlMs) this.#heard.delete(agentId);
    try {
      if (this.#data.otherReplicas().length > 0)
        writeWhole(this.#data.replicaPath(this.#data.replicaId, FILE), JSON.stringify([...this.#heard]));
    } catch {
      // It is only ever shown, and runs report a disk that cannot be written.
    }
  }
}
