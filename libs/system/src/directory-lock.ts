import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { errorCode } from '@stride/protocol';
import { sha256 } from './file-tree.ts';
import { startTime } from './process-info.ts';
import { every, pause } from './time.ts';

export type LockOutcome = { kind: 'locked'; unlock: () => void } | { kind: 'taken'; owner: string; isForeign: boolean };

/** Every folder in which Stride keeps state of its own holds this. */
export const OWNERS = '.stride-owners';
export const TOUCH_MS = 2_000;
/** How long an owner on another machine or in another container counts as alive without touching its file. */
export const FOREIGN_OWNER_TTL_MS = 8_000;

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
  for (let attempt = 1; ; attempt++) {
    fs.writeFileSync(file, '');
    const rival = fs.readdirSync(owners).find((other) => other !== name && !removeIfDead(path.join(owners, other)));
    if (rival === undefined) break;
    fs.rmSync(file);
    // Two contenders can see each other and both step back.
    if (attempt === 3) return { kind: 'taken', owner: describeOwner(rival), isForeign: !rival.includes(machineId()) };
    await pause(1 + Math.random() * 10);
  }
  const stopTouching = every(TOUCH_MS, () => fs.utimes(file, new Date(), new Date(), () => {}));
  const unlock = () => {
    stopTouching();
    fs.rmSync(file, { force: true });
  };
  return { kind: 'locked', unlock };
}

/** Makes a folder that is never zipped with a package around it. Returns the place for its locks. */
export function makeStateDirectory(directory: string): string {
  const owners = path.join(directory, OWNERS);
  fs.mkdirSync(owners, { recursive: true });
  return owners;
}

export function hasLivingOwner(directory: string): boolean {
  const owners = path.join(directory, OWNERS);
  return fs.existsSync(owners) && fs.readdirSync(owners).some((name) => !removeIfDead(path.join(owners, name)));
}

function removeIfDead(ownerFile: string): boolean {
  const [pid, started, machine] = path.basename(ownerFile).split('-');
  if (machine === undefined) return true;
  const alive =
    machine === machineId()
      ? isRunning(Number(pid), started)
      : Date.now() - (fs.statSync(ownerFile, { throwIfNoEntry: false })?.mtimeMs ?? 0) < FOREIGN_OWNER_TTL_MS;
  if (!alive) fs.rmSync(ownerFile, { force: true });
  return !alive;
}

function describeOwner(name: string): string {
  const [pid, , machine] = name.split('-');
  return `process ${pid}${machine === machineId() ? '' : ' of another machine or container'}`;
}

function isRunning(pid: number, started: string | undefined): boolean {
  if (process.platform === 'linux') return startTime(pid) === started;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}

/** Equal for two processes that can see each other's ids. */
function machineId(): string {
  const namespace = process.platform === 'linux' ? fs.readlinkSync('/proc/self/ns/pid') : '';
  return sha256(os.hostname() + namespace).slice(0, 12);
}
