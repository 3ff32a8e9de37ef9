import fs from 'node:fs';
import type { MaintenanceMarks } from '@stride/grid';
import { removeTree, sha256 } from '@stride/system';
import type { TokenPool } from '@stride/tokens';
import type { DataDirectory } from './data-directory.ts';
import { mark, namesIn } from './files.ts';

/** One empty file for each token in maintenance, in a folder for each agent. */
export class StoredMaintenance implements MaintenanceMarks {
  readonly #data: DataDirectory;

  constructor(data: DataDirectory) {
    this.#data = data;
  }

  has(agentId: string, tokenId: string): boolean {
    return fs.existsSync(this.#pathOf(agentId, tokenId));
  }

  set(agentId: string, tokenId: string, isOn: boolean): void {
    if (isOn) mark(this.#pathOf(agentId, tokenId));
    else fs.rmSync(this.#pathOf(agentId, tokenId), { force: true });
  }

  forget(agentId: string): void {
    // What this misses, `tidy` removes.
    removeTree(this.#pathOf(agentId)).catch(() => {});
  }

  /** Removes the marks of agents that went while no controller was running. */
  async tidy(pool: TokenPool): Promise<void> {
    const folders = namesIn(this.#data.path('maintenance'));
    const present = new Set((await pool.list()).tokens.map(({ agent }) => nameOf(agent.agentId)));
    // An empty store may just have lost its state.
    if (present.size === 0) return;
    for (const folder of folders.filter((name) => !present.has(name)))
      await removeTree(this.#data.path('maintenance', folder));
  }

  #pathOf(...ids: string[]): string {
    return this.#data.path('maintenance', ...ids.map(nameOf));
  }
}

/** Ids are a peer's text, and never a path. */
function nameOf(id: string): string {
  return sha256(id).slice(0, 32);
}
