import fs from 'node:fs';
import type { Schedule } from '@stride/automation-package';
import { describeError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { renameOverSame, sha256 } from '@stride/system';
import type { DataDirectory } from './data-directory.ts';
import { ageMs, isId, namesIn, readJson, writeJson } from './files.ts';
import { folderView } from './folder-view.ts';

export interface PackageRecord {
  id: string;
  name: string;
  /** The SHA-256 of its zip. */
  archive: string;
  /** The same of its library. */
  library?: string | undefined;
  deployedAtMs: number;
  plans: string[];
  schedules: Schedule[];
  /** Laid over the routing of every keyword. */
  routing: Record<string, string>;
  /** What every plan, and every keyword, can be selected by beside its name. */
  attributes?: Record<'plans' | 'keywords', Record<string, string>>;
}

/** A run that has read a record gets this long to unpack its zip. */
const KEEP_REPLACED_MS = 600_000;

/** Deployed packages: `<id>.json` names the zip, so replacing that one file deploys a package. */
export class PackageStore {
  /** A record that has not changed is the same object each time. */
  readonly list: () => readonly PackageRecord[];
  readonly #data: DataDirectory;
  readonly #logger: Logger;
  readonly #damaged = new Set<string>();
  #read = new Map<string, { stamp: string; record: PackageRecord }>();

  constructor(data: DataDirectory, logger: Logger) {
    this.#data = data;
    this.#logger = logger;
    this.list = folderView(data.path('packages'), (names) => this.#readChanged(names));
  }

  /** Moves the zip and the library into the store. A package of the same name is replaced. */
  async put(
    given: Omit<PackageRecord, 'id' | 'deployedAtMs'>,
    zip: string,
    library?: string,
  ): Promise<{ id: string; isNew: boolean }> {
    const record = { id: sha256(given.name).slice(0, 24), deployedAtMs: Date.now(), ...given };
    const earlier = this.#touched(record.id);
    await this.#keep(zip, record.archive);
    if (library && record.library) await this.#keep(library, record.library);
    await writeJson(this.#recordFile(record.id), record);
    if (earlier && earlier.archive !== record.archive) await this.tidy();
    return { id: record.id, isNew: !earlier };
  }

  get(id: string): PackageRecord | undefined {
    return isId(id) ? readJson(this.#recordFile(id)) : undefined;
  }

  /** Returns whether it was there. */
  remove(id: string): boolean {
    const record = this.#touched(id);
    if (record) fs.rmSync(this.#recordFile(id), { force: true });
    return record !== undefined;
  }

  /** What every run of a deployed package starts from. */
  toRun({ name, archive, library, routing, attributes }: PackageRecord) {
    const files = { zip: this.#zipOf(archive), library: library && this.#zipOf(library) };
    return { ...files, contentId: archive + (library ?? ''), packageName: name, routing, attributes };
  }

  /** Removes the zips that no package names any more. */
  async tidy(): Promise<void> {
    const named = new Set(this.list().flatMap((record) => this.#zipsOf(record)));
    // A damaged record may name any of them.
    if ([...this.#damaged].some((id) => fs.existsSync(this.#recordFile(id)))) return;
    const zips = namesIn(this.#data.path('packages')).filter((name) => /^[0-9a-f]{64}\.zip$/.test(name));
    for (const zip of zips.map((name) => this.#data.path('packages', name))) {
      if (!named.has(zip) && ageMs(zip) > KEEP_REPLACED_MS) await fs.promises.rm(zip, { force: true });
    }
  }

  #readChanged(names: string[]): PackageRecord[] {
    const earlier = this.#read;
    this.#read = new Map();
    for (const id of names.filter((name) => name.endsWith('.json')).map((name) => name.slice(0, -'.json'.length))) {
      const stats = fs.statSync(this.#recordFile(id), { throwIfNoEntry: false });
      const [stamp, known] = [`${stats?.ino} ${stats?.ctimeMs} ${stats?.size}`, earlier.get(id)];
      const record = known?.stamp === stamp ? known.record : this.#getIfSound(id);
      if (record) this.#read.set(id, { stamp, record });
    }
    return [...this.#read.values()].map(({ record }) => record);
  }

  /** One damaged record must not stop the other packages, nor the deployment that replaces it. */
  #getIfSound(id: string): PackageRecord | undefined {
    try {
      const record = this.get(id);
      this.#damaged.delete(id);
      return record;
    } catch (error) {
      if (!this.#damaged.has(id))
        this.#logger.error(`A package and its schedules are left out. ${describeError(error)}`);
      this.#damaged.add(id);
      return undefined;
    }
  }

  /** A record that is about to go, whose zips' time of grace starts now. */
  #touched(id: string): PackageRecord | undefined {
    const record = this.#getIfSound(id);
    for (const zip of record ? this.#zipsOf(record) : [])
      if (fs.existsSync(zip)) fs.utimesSync(zip, new Date(), new Date());
    return record;
  }

  async #keep(zip: string, hash: string): Promise<void> {
    const handle = await fs.promises.open(zip, 'r+');
    await handle.sync().finally(() => handle.close());
    renameOverSame(zip, this.#zipOf(hash));
    fs.utimesSync(this.#zipOf(hash), new Date(), new Date());
  }

  #zipsOf({ archive, library }: PackageRecord): string[] {
    return (library ? [archive, library] : [archive]).map((hash) => this.#zipOf(hash));
  }

  #zipOf(hash: string): string {
    return this.#data.path('packages', `${hash}.zip`);
  }

  #recordFile(id: string): string {
    return this.#data.path('packages', `${id}.json`);
  }
}
