// What the system tells about other processes: Linux through /proc, and macOS and the BSDs through `ps`.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

/** Tells a process from a later one with the same id. Undefined once it has ended, reaped or not, and off Linux. */
export function startTime(pid: number): string | undefined {
  const stat = read(`/proc/${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}

/** Finds none off Linux. */
export function childrenOf(pid: number): number[] {
  return read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean).map(Number);
}

/** To the second, rounded down. NaN if `ps` does not say. */
export function startedAtMsByPs(pid: number): number {
  const env = { PATH: PS_PATH, LC_ALL: 'C', TZ: 'UTC' };
  const { stdout } = spawnSync('ps', ['-o', 'lstart=', '-p', String(pid)], { env, encoding: 'utf8' });
  return Date.parse(`${stdout?.trim()} UTC`);
}

/** A line for each process: its id, its command and, if it is this user's, its environment. */
export async function listProcessesByPs(): Promise<string[]> {
  // With one pipe only, since Node loses those of a program that it had no descriptors to start.
  const ps = spawn('ps', ['axeww', '-o', 'pid=', '-o', 'command='], {
    env: { PATH: PS_PATH },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  await once(ps, 'spawn');
  return (await text(ps.stdout)).split('\n');
}

const PS_PATH = '/bin:/usr/bin';

export function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

function read(file: string): string {
  try {
    return readFileSync(file, 'latin1');
  } catch {
    return '';
  }
}
