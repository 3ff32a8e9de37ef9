import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { isObject } from '@stride/protocol';
import { removeTree, renameOver } from '@stride/system';
import type { ListedEntry } from './cache-types.ts';

/** The version of the layout on disk. Each version has a folder of its own. */
const FORMAT = 1;
const LISTING = 'listing.json';
const FEWEST_LISTED = 1_000;

export interface StoredEntry extends ListedEntry {
  id: string;
}

/**
 * The cache on disk. An entry is a directory `<id>`, and exists only once its marker `<id>.json` has been renamed
 * into place. Content is written at its final path, because install scripts embed absolute paths.
 */
export class EntryFiles {
  readonly root: string;

  constructor(cacheDirectory: string) {
    this.root = path.join(cacheDirectory, `stride-cache-v${FORMAT}`);
  }

  directoryOf(id: string): string {
    // `path.join` would take a quarter of the time that a large cache needs to open.
    return this.root + path.sep + id;
  }

  /** The published entries, and the ids of what a kill left unfinished. Files of others are in neither. */
  scan(): { entries: StoredEntry[]; unfinished: string[] } {
    const ids = new Set<string>();
    for (const name of fs.readdirSync(this.root)) if (OWN_NAME.test(name)) ids.add(name.slice(0, ID_LENGTH));
    const entries: StoredEntry[] = [];
    const unfinished: string[] = [];
    for (const id of ids) {
      const entry = this.#read(id);
      if (entry) entries.push(entry);
      else unfinished.push(id);
    }
    return { entries, unfinished };
  }

  /** Spares the next start the reading of every marker. A full disk only costs that start some time. */
  saveListing(entries: readonly StoredEntry[]): void {
    if (entries.length < FEWEST_LISTED) return;
    const listing = entries.map(({ id, kind, names, bytes, meta, lastUsedMs }) => ({
      id,
      kind,
      names,
      bytes,
      meta,
      lastUsedMs,
    }));
    try {
      fs.writeFileSync(path.join(this.root, LISTING), JSON.stringify(listing));
    } catch {
      fs.rmSync(path.join(this.root, LISTING), { force: true });
    }
  }

  /** As `scan`, for the owner. A listing is good for one start, since a kill would leave it out of date. */
  takeListing(): ReturnType<EntryFiles['scan']> {
    try {
      return { entries: JSON.parse(fs.readFileSync(path.join(this.root, LISTING), 'utf8')), unfinished: [] };
    } catch {
      return this.scan();
    } finally {
      fs.rmSync(path.join(this.root, LISTING), { force: true });
    }
  }

  create(): string {
    const id = randomBytes(ID_LENGTH / 2).toString('hex');
    fs.mkdirSync(this.directoryOf(id), { recursive: true });
    return id;
  }

  publish({ id, kind, names, bytes, meta }: StoredEntry): void {
    const marker = this.#markerOf(id);
    fs.writeFileSync(`${marker}.tmp`, JSON.stringify({ kind, names, bytes, meta }));
    renameOver(`${marker}.tmp`, marker);
  }

  /** The marker's modification time is the last use. Losing an update only ages the entry. */
  recordUse({ id, lastUsedMs }: StoredEntry): void {
    fs.utimes(this.#markerOf(id), lastUsedMs / 1000, lastUsedMs / 1000, () => {});
  }

  unpublish(id: string): void {
    fs.rmSync(this.#markerOf(id), { force: true });
    fs.rmSync(`${this.#markerOf(id)}.tmp`, { force: true });
  }

  async remove(id: string): Promise<void> {
    this.unpublish(id);
    await removeTree(this.directoryOf(id));
  }

  #markerOf(id: string): string {
    return `${this.directoryOf(id)}.json`;
  }

  #read(id: string): StoredEntry | undefined {
    let descriptor: number | undefined;
    try {
      descriptor = fs.openSync(this.#markerOf(id), 'r');
      const marker: unknown = JSON.parse(fs.readFileSync(descriptor, 'utf8'));
      if (!isObject(marker)) return undefined;
      const { kind, names, bytes, meta } = marker;
      if (typeof kind !== 'string' || !Array.isArray(names) || typeof bytes !== 'number') return undefined;
      return { id, kind, names: names.map(String), bytes, meta, lastUsedMs: fs.fstatSync(descriptor).mtimeMs };
    } catch {
      return undefined;
    } finally {
      if (descriptor !== undefined) fs.closeSync(descriptor);
    }
  }
}

const ID_LENGTH = 20;
const OWN_NAME = /^[0-9a-f]{20}(?:\.json(?:\.tmp)?)?$/;
