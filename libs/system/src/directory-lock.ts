import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { errorCode } from '@stride/protocol';
import { changedMs, sha256 } from './file-tree.ts';
import { startedAtMsByPs, startTime } from './process-info.ts';
import { every, pause } from './time.ts';

export interface Taken {
  kind: 'taken';
  owner: string;
  /** On another machine, or in another container. */
  isForeign: boolean;
}

export type LockOutcome = { kind: 'locked'; file: string; unlock: () => void } | Taken;

/** Every folder in which Stride keeps state of its own holds this. */
export const OWNERS = '.stride-owners';
export const TOUCH_MS = 2_000;
/** How long an owner on another machine or in another container counts as alive without touching its file. */
const FOREIGN_OWNER_TTL_MS = 8_000;
/** libuv's flag for a file that nobody else may open. Windows lifts it when the process ends. */
const UV_FS_O_EXLOCK = 0x10000000;

/**
 * Makes this process the only owner of a directory.
 *
 * Each contender writes a file named after itself, then looks for a living rival. A lock that expires by age alone
 * would give away the directory of a suspended process and keep that of a killed one, so on this machine the
 * owner's process is looked at instead.
 */
export async function lockDirectory(directory: string): Promise<LockOutcome> {
  const owners = makeStateDirectory(directory);
  const name = [process.pid, startTime(process.pid) ?? 0, machineId(), randomBytes(4).toString('hex')].join('-');
  const file = path.join(owners, name);
  let descriptor: number;
  const withdraw = () => {
    fs.closeSync(descriptor);
    fs.rmSync(file, { force: true });
  };
  for (let attempt = 1; ; attempt++) {
    const { O_CREAT, O_WRONLY } = fs.constants;
    descriptor = fs.openSync(file, O_CREAT | O_WRONLY | (process.platform === 'win32' ? UV_FS_O_EXLOCK : 0));
    const rival = fs.readdirSync(owners).find((other) => other !== name && !removeIfDead(path.join(owners, other)));
    if (rival === undefined) break;
    withdraw();
    // Two contenders can see each other and both step back.
    if (attempt === 3) return takenBy(rival);
    await pause(1 + Math.random() * 10);
  }
  const stopTouching = every(TOUCH_MS, () => fs.utimes(file, new Date(), new Date(), () => {}));
  let isLocked = true;
  const unlock = () => {
    stopTouching();
    if (isLocked) withdraw();
    isLocked = false;
  };
  return { kind: 'locked', file, unlock };
}

/** Makes a folder that is never zipped with a package around it. Returns the place for its locks. */
export function makeStateDirectory(directory: string): string {
  const owners = path.join(directory, OWNERS);
  fs.mkdirSync(owners, { recursive: true });
  return owners;
}

export function livingOwnerOf(directory: string): Taken | undefined {
  const owners = path.join(directory, OWNERS);
  const name = fs.existsSync(owners) && fs.readdirSync(owners).find((one) => !removeIfDead(path.join(owners, one)));
  return name ? takenBy(name) : undefined;
}

/** Tries again for as long as an earlier owner may need to end, and resolves to the last outcome. */
export async function waitWhileTaken<Free extends { kind: 'locked' | 'free' }>(
  attempt: () => Promise<Free | Taken>,
  waitMs: number,
  onWait: (owner: string, seconds: number) => void,
): Promise<Free | Taken> {
  for (let startMs: number | undefined; ; await pause(50)) {
    const outcome = await attempt();
    if (outcome.kind !== 'taken') return outcome;
    // A container that was killed and started again cannot see that its former self is dead.
    const limitMs = waitMs + (outcome.isForeign ? FOREIGN_OWNER_TTL_MS : 0);
    if (startMs === undefined && limitMs > 0) onWait(outcome.owner, limitMs / 1000);
    startMs ??= Date.now();
    if (Date.now() - startMs >= limitMs) return outcome;
  }
}

function removeIfDead(ownerFile: string): boolean {
  const [pid, started, machine] = path.basename(ownerFile).split('-');
  if (machine === undefined) return true;
  const alive = machine === machineId() ? isRunning(ownerFile, Number(pid), started) : isFresh(changedMs(ownerFile));
  if (!alive) fs.rmSync(ownerFile, { force: true });
  return !alive;
}

function takenBy(name: string): Taken {
  const [pid, , machine] = name.split('-');
  const isForeign = machine !== machineId();
  return { kind: 'taken', owner: `process ${pid}${isForeign ? ' of another machine or container' : ''}`, isForeign };
}

/** Whether a file that is touched all the time still is. */
export function isFresh(touchedMs: number): boolean {
  return Date.now() - touchedMs < FOREIGN_OWNER_TTL_MS;
}

/** The owner's id alone would not say, since a later process may have got it. */
function isRunning(ownerFile: string, pid: number, started: string | undefined): boolean {
  if (process.platform === 'linux') return startTime(pid) === started;
  if (process.platform === 'win32') return isHeldOpen(ownerFile);
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (errorCode(error) !== 'EPERM') return false;
  }
  const touchedMs = changedMs(ownerFile);
  return isFresh(touchedMs) || !(startedAtMsByPs(pid) > touchedMs);
}

function isHeldOpen(file: string): boolean {
  try {
    fs.closeSync(fs.openSync(file, 'r'));
    return false;
  } catch (error) {
    return errorCode(error) === 'EBUSY';
  }
}

/** Equal for two processes that can see each other's ids. */
function machineId(): string {
  const namespace = process.platform === 'linux' ? fs.readlinkSync('/proc/self/ns/pid') : '';
  return sha256(os.hostname() + namespace).slice(0, 12);
}
