// What the system tells about other processes: Linux through /proc, and macOS and the BSDs through `ps`.
import { execFile, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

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
export function listProcessesByPs(): Promise<string[]> {
  const options = { env: { PATH: PS_PATH }, maxBuffer: Infinity };
  return new Promise((resolve) =>
    execFile('ps', ['axeww', '-o', 'pid=', '-o', 'command='], options, (_error, lines) => resolve(lines.split('\n'))),
  );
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
