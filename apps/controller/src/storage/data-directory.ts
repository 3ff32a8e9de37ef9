import fs from 'node:fs';
import path from 'node:path';
import { describeError, InputError, StrideError } from '@stride/protocol';
import { livingOwnerOf, lockDirectory, makeStateDirectory, removeTree } from '@stride/system';
import { isId, mark, namesIn, newId, readJson, timeOfId, writeJson } from './files.ts';

/** The version of everything below `dataDir`. A change needs a migration, and a test that opens the old form. */
const FORMAT = 1;
const FOLDERS = ['packages', 'executions', 'replicas', 'schedules', 'maintenance', 'tunnels'];
/** A replica makes its folder a moment before it locks it. */
const NEWBORN_MS = 1_000;

/** The folder that all replicas share, and this replica's own corner of it. */
export class DataDirectory {
  readonly root: string;
  /** The same for all replicas, wherever they mount the folder. */
  readonly id: string;
  readonly replicaId: string;
  readonly #unlock: () => void;

  static async open(directory: string): Promise<DataDirectory> {
    const root = path.resolve(directory);
    const formatFile = path.join(root, 'format.json');
    try {
      fs.mkdirSync(root, { recursive: true, mode: 0o700 });
      makeStateDirectory(root);
      await writeJson(formatFile, { format: FORMAT, id: newId() }, { once: true });
    } catch (cause) {
      throw new InputError('BAD_DATA_DIRECTORY', `The dataDir ${root} cannot be used: ${describeError(cause)}.`, {
        cause,
      });
    }
    const { format, id } = readJson(formatFile);
    if (format !== FORMAT) {
      throw new StrideError(
        'UNKNOWN_FORMAT',
        `The data in ${root} has format ${format}, and this controller reads format ${FORMAT}.`,
        {
          hint: 'Run the version of Stride that wrote it, or a later one.',
        },
      );
    }
    for (const folder of FOLDERS) fs.mkdirSync(path.join(root, folder), { recursive: true });
    const replicaId = newId();
    const lock = await lockDirectory(path.join(root, 'replicas', replicaId));
    if (lock.kind === 'taken') throw new Error(`The new replica folder is held by ${lock.owner}.`);
    return new DataDirectory(root, id, replicaId, lock.unlock);
  }

  private constructor(root: string, id: string, replicaId: string, unlock: () => void) {
    this.root = root;
    this.id = id;
    this.replicaId = replicaId;
    this.#unlock = unlock;
  }

  path(...names: string[]): string {
    return path.join(this.root, ...names);
  }

  /** A new folder that goes when this replica does, at the latest. */
  makeScratch(): string {
    return fs.mkdtempSync(this.path('replicas', this.replicaId, 'scratch-'));
  }

  isAlive(replicaId: string): boolean {
    return isId(replicaId) && livingOwnerOf(this.path('replicas', replicaId)) !== undefined;
  }

  deadReplicas(): string[] {
    return namesIn(this.path('replicas')).filter(
      (id) =>
        id !== this.replicaId && Date.now() - timeOfId(id) > NEWBORN_MS && !livingOwnerOf(this.path('replicas', id)),
    );
  }

  get hasUsedRedis(): boolean {
    return fs.existsSync(this.path('uses-redis'));
  }

  noteUseOfRedis(): void {
    mark(this.path('uses-redis'));
  }

  /** A folder that still names runs is left, for the next replica to end them. */
  async close(): Promise<void> {
    this.#unlock();
    const own = this.path('replicas', this.replicaId);
    if (namesIn(path.join(own, 'running')).length === 0) await removeTree(own);
  }
}
