import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describeError, InputError } from '@stride/protocol';
import { lockDirectory, removeTree } from '@stride/system';

/** One of the reusable places in the work directory. A run has it to itself. */
export interface WorkSlot {
  /** The folder of all slots. */
  home: string;
  /** Kept between runs. */
  directory: string;
  /** Deleted when the run ends, or by a later run if this one is killed. */
  scratch: string;
  close(): Promise<void>;
}

/** How long a slot keeps what no run has used. */
export const KEEP_FOR_MS = 7 * 24 * 3_600_000;
const SCRATCH = 'throw-away';

/** Takes the first slot that no living run holds, and sweeps what killed runs left in any slot. */
export async function openWorkSlot(workDirectory: string | undefined): Promise<WorkSlot> {
  const home = privateHome(workDirectory);
  for (let number = 1; ; number++) {
    const directory = path.join(home, `slot-${number}`);
    const lock = await lockDirectory(directory);
    if (lock.kind === 'taken') continue;
    const scratch = path.join(directory, SCRATCH);
    try {
      await removeTree(scratch);
    } catch {
      // On Windows, a daemon that an earlier run's keyword left behind keeps its folder busy.
      lock.unlock();
      continue;
    }
    fs.mkdirSync(scratch);
    const swept = sweepOtherSlots(home, directory);
    const close = async () => {
      await Promise.allSettled([swept, removeTree(scratch)]);
      lock.unlock();
    };
    return { home, directory, scratch, close };
  }
}

async function sweepOtherSlots(home: string, own: string): Promise<void> {
  const others = fs.readdirSync(home).map((name) => path.join(home, name));
  const sweep = async (slot: string) => {
    const lock = await lockDirectory(slot);
    if (lock.kind === 'locked') await removeTree(path.join(slot, SCRATCH)).finally(lock.unlock);
  };
  await Promise.allSettled(others.filter((slot) => slot !== own && fs.existsSync(path.join(slot, SCRATCH))).map(sweep));
}

/** Code is run from here, so nobody else may be able to write here. */
function privateHome(given: string | undefined): string {
  const parent = given === undefined ? defaultWorkDirectory() : path.resolve(given);
  const home = path.join(parent, 'stride');
  const hint = 'Give another folder with --localAgentWorkDir.';
  try {
    fs.mkdirSync(home, { recursive: true, mode: 0o700 });
    fs.accessSync(home, fs.constants.W_OK);
  } catch (cause) {
    throw new InputError(
      'BAD_WORK_DIRECTORY',
      `The work directory ${parent} cannot be used: ${describeError(cause)}.`,
      { hint, cause },
    );
  }
  if (!isPrivate(home)) throw new InputError('BAD_WORK_DIRECTORY', `${home} can be written by other users.`, { hint });
  return fs.realpathSync(home);
}

/** The temporary folder is shared, so the usual name may be another user's. */
function defaultWorkDirectory(): string {
  const usual = path.join(os.tmpdir(), 'step-cli-local-agents');
  const usable = [usual, `${usual}-${process.getuid?.()}`].find(
    (directory) => !fs.existsSync(directory) || isPrivate(directory),
  );
  if (usable) return usable;
  throw new InputError('BAD_WORK_DIRECTORY', `${usual} can be written by other users.`, {
    hint: 'Give another folder with --localAgentWorkDir.',
  });
}

function isPrivate(directory: string): boolean {
  const stats = fs.lstatSync(directory);
  return !process.getuid || (stats.isDirectory() && stats.uid === process.getuid() && (stats.mode & 0o022) === 0);
}
