import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { StrideError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { killMarked, lockDirectory, ownTrees, removeTree } from '@stride/system';
import type { AgentSettings } from '../settings.ts';

type Owner = AgentSettings['agentForker']['user'];

const SESSION_NAME = /^session-[0-9a-f]{12}$/;
const FULL_BELOW_BYTES = 2 ** 20;

/** The folder in which the sessions' directories are made. It belongs to one agent. */
export class SessionRoot {
  readonly owner: Owner;
  readonly #path: string;
  readonly #logger: Logger;
  readonly #unlock: () => void;
  readonly #removals = new Set<Promise<void>>();

  /** Also removes the processes and directories that a killed agent left. */
  static async open(parent: string, owner: Owner, logger: Logger): Promise<SessionRoot> {
    const directory = path.resolve(parent, 'stride-sessions');
    const lock = await lockDirectory(directory);
    if (lock.kind === 'taken') {
      throw new StrideError('WORK_DIRECTORY_IN_USE', `The folder ${directory} is in use by ${lock.owner}.`, {
        hint: 'Stop that process, or give this agent a workingDir or agentForker.workingDirectory of its own.',
      });
    }
    const markerFile = path.join(directory, 'process-marker');
    const previousMarker = fs.existsSync(markerFile) && fs.readFileSync(markerFile, 'utf8');
    if (previousMarker) await killMarked(previousMarker);
    fs.writeFileSync(markerFile, ownTrees);
    // A project with no package.json must not take its module type from some folder above.
    fs.writeFileSync(path.join(directory, 'package.json'), '{}\n');
    const root = new SessionRoot(fs.realpathSync(directory), owner, logger, lock.unlock);
    root.#removeAll();
    return root;
  }

  private constructor(directory: string, owner: Owner, logger: Logger, unlock: () => void) {
    this.#path = directory;
    this.owner = owner;
    this.#logger = logger;
    this.#unlock = unlock;
  }

  /** A home for the user that keywords run as, who cannot write to the agent's. */
  makeHome(): string {
    const home = path.join(this.#path, 'home');
    fs.mkdirSync(home, { recursive: true });
    giveTo(this.owner, home, []);
    return home;
  }

  /** For a session's directory, which is not made. */
  newPath(): string {
    fs.mkdirSync(this.#path, { recursive: true });
    return path.join(this.#path, `session-${randomBytes(6).toString('hex')}`);
  }

  /** Nobody need wait for it. */
  remove(directory: string): Promise<void> {
    const removal: Promise<void> = removeTree(directory)
      .catch((err: unknown) => this.#logger.warn({ err }, `${directory} could not be removed.`))
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
    return removal;
  }

  hasSpace(): boolean {
    fs.mkdirSync(this.#path, { recursive: true });
    const { bavail, bsize } = fs.statfsSync(this.#path);
    return bavail * bsize >= FULL_BELOW_BYTES;
  }

  async close(): Promise<void> {
    await Promise.all(this.#removals);
    this.#unlock();
  }

  #removeAll(): void {
    for (const name of fs.readdirSync(this.#path))
      if (SESSION_NAME.test(name)) void this.remove(path.join(this.#path, name));
  }
}

/** Hands a tree to the user that keywords run as. */
export function giveTo(owner: Owner, root: string, entries: readonly { path: string }[]): void {
  if (!owner) return;
  for (const entry of [{ path: '.' }, ...entries]) fs.lchownSync(path.join(root, entry.path), owner.uid, owner.gid);
}
