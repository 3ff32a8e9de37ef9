import fs from 'node:fs';
import path from 'node:path';
import { describeError, InputError, StrideError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import {
  every,
  livingOwnerOf,
  lockDirectory,
  makeStateDirectory,
  OWNERS,
  removeTree,
  waitWhileTaken,
} from '@stride/system';
import type { Taken } from '@stride/system';
import { isId, mark, namesIn, newId, readJson, timeOfId, writeJson } from './files.ts';

/** The version of everything below `dataDir`. A change needs a migration, and a test that opens the old form. */
const FORMAT = 1;
const FOLDERS = ['packages', 'executions', 'replicas', 'schedules', 'maintenance', 'tunnels'];
/** A replica makes its folder a moment before it locks it. */
const NEWBORN_MS = 1_000;
/** Marks the folder of a controller that has no Redis. */
const ALONE = 'alone';
/** The controller that this one replaces may still be stopping. */
const RIVAL_WAIT_MS = 10_000;
const CHECK_EVERY_MS = 1_000;

/** The folder that all replicas share, and this replica's own corner of it. */
export class DataDirectory {
  readonly root: string;
  /** The same for all replicas, wherever they mount the folder. */
  readonly id: string;
  readonly replicaId = newId();
  readonly #isAlone: boolean;
  #ownerFile = '';
  #unlock = () => {};
  #stopChecking = () => {};

  /** A controller that `isAlone` has no Redis, and so shares the folder with none. */
  static async open(directory: string, isAlone: boolean, logger: Logger): Promise<DataDirectory> {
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
    const data = new DataDirectory(root, id, isAlone);
    await data.#moveIn();
    await data.#outlastRivals(logger);
    data.#keepChecking(logger);
    return data;
  }

  private constructor(root: string, id: string, isAlone: boolean) {
    this.root = root;
    this.id = id;
    this.#isAlone = isAlone;
  }

  /** The folder is not made again, since its volume may only be missing for the moment. */
  get problem(): string | undefined {
    if (fs.existsSync(this.path('format.json'))) return undefined;
    return `The dataDir ${this.root} has been deleted or unmounted. Restore it, or restart the controller to begin an empty one.`;
  }

  path(...names: string[]): string {
    return path.join(this.root, ...names);
  }

  replicaPath(replicaId: string, ...names: string[]): string {
    return this.path('replicas', replicaId, ...names);
  }

  /** A new folder that goes when this replica does, at the latest. */
  makeScratch(): string {
    if (this.problem) throw new StrideError('DATA_DIRECTORY_LOST', this.problem);
    return fs.mkdtempSync(this.replicaPath(this.replicaId, 'scratch-'));
  }

  isAlive(replicaId: string): boolean {
    return isId(replicaId) && livingOwnerOf(this.replicaPath(replicaId)) !== undefined;
  }

  otherReplicas(): string[] {
    return namesIn(this.path('replicas')).filter((id) => id !== this.replicaId);
  }

  deadReplicas(): string[] {
    return this.otherReplicas().filter(
      (id) => Date.now() - timeOfId(id) > NEWBORN_MS && !livingOwnerOf(this.replicaPath(id)),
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
    this.#stopChecking();
    this.#unlock();
    const own = this.replicaPath(this.replicaId);
    if (namesIn(path.join(own, 'running')).length === 0) await removeTree(own);
  }

  async #moveIn(): Promise<void> {
    for (const folder of [OWNERS, ...FOLDERS]) fs.mkdirSync(this.path(folder), { recursive: true });
    this.#unlock();
    const lock = await lockDirectory(this.replicaPath(this.replicaId));
    if (lock.kind === 'taken') throw new Error(`This replica's folder is held by ${lock.owner}.`);
    [this.#unlock, this.#ownerFile] = [lock.unlock, lock.file];
    if (this.#isAlone) mark(this.replicaPath(this.replicaId, ALONE));
  }

  /** Without Redis each controller would know only its own agents, and still fire any package's schedules. */
  async #outlastRivals(logger: Logger): Promise<void> {
    const rival = async (): Promise<Taken | { kind: 'free' }> =>
      this.otherReplicas()
        .filter((id) => this.#isAlone || fs.existsSync(this.replicaPath(id, ALONE)))
        .map((id) => livingOwnerOf(this.replicaPath(id)))
        .find(Boolean) ?? { kind: 'free' };
    const inUseBy = (owner: string) => `The dataDir ${this.root} is in use by another controller, ${owner}.`;
    const outcome = await waitWhileTaken(rival, RIVAL_WAIT_MS, (owner, seconds) =>
      logger.warn(`${inUseBy(owner)} Waiting up to ${seconds} s for it to end.`),
    );
    if (outcome.kind === 'free') return;
    await this.close();
    throw new StrideError('DATA_DIRECTORY_IN_USE', inUseBy(outcome.owner), {
      hint: 'Give both the same redisUrl to make them replicas, or give this one a dataDir of its own.',
    });
  }

  /** Its own folder is also gone after a restore, and after a pause so long that the others took it for dead. */
  #keepChecking(logger: Logger): void {
    let told: string | undefined;
    this.#stopChecking = every(CHECK_EVERY_MS, () => {
      const { problem } = this;
      if (problem !== told) logger[problem ? 'error' : 'info'](problem ?? `The dataDir ${this.root} is back.`);
      told = problem;
      if (problem || fs.existsSync(this.#ownerFile)) return;
      this.#moveIn().catch((err: unknown) => logger.warn({ err }, "This replica's folder could not be made again."));
    });
  }
}
