import { spawn } from 'node:child_process';
import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { errorCode } from '@stride/protocol';
import { childrenOf, startTime } from './process-info.ts';

/**
 * Browsers and daemons leave their process group, but keep their environment. So every tree is marked with this
 * variable. Its value is a path: a tree started inside another extends the outer one's.
 */
const MARKER = 'STRIDE_PROCESS_TREE';

/** Covers every tree that this process starts. */
export const ownTrees = `${process.env[MARKER] ?? ''}/${randomBytes(8).toString('hex')}`;
let treeCount = 0;

export interface ProcessExit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Set when the program could not be started. */
  error?: Error;
}

/** A child process and everything it starts. When the child ends, the rest is killed. */
export class ProcessTree {
  readonly child: ChildProcess;
  readonly exited: Promise<ProcessExit>;
  #running = true;
  /** By id, when each was started. */
  readonly #descendants = new Map<number, string | undefined>();

  constructor(command: string, args: readonly string[], options: SpawnOptions) {
    const marker = `${ownTrees}/${++treeCount}`;
    const env = { ...(options.env ?? process.env), [MARKER]: marker };
    // A group of its own also keeps a terminal's Ctrl-C away from the child.
    this.child = spawn(command, args, { ...options, env, detached: process.platform !== 'win32', windowsHide: true });
    this.exited = new Promise((resolve) => {
      const end = (exit: ProcessExit) => {
        this.signal('SIGKILL');
        this.#running = false;
        for (const [pid, started] of this.#descendants) if (started && startTime(pid) === started) send(pid, 'SIGKILL');
        killMarked(marker);
        resolve(exit);
      };
      this.child.once('exit', (code, signal) => end({ code, signal }));
      this.child.on('error', (error) => end({ code: null, signal: null, error }));
    });
  }

  /** Remembers who is below the child now, which finds one that has dropped both the group and the marker. */
  noteDescendants(parent = this.child.pid): void {
    for (const pid of parent === undefined || !this.#running ? [] : childrenOf(parent)) {
      this.#descendants.set(pid, startTime(pid));
      this.noteDescendants(pid);
    }
  }

  /** Signals the child's whole process group. */
  signal(signal: NodeJS.Signals): void {
    const { pid, exitCode, signalCode } = this.child;
    if (exitCode === null && signalCode === null) this.noteDescendants();
    if (pid !== undefined && this.#running) send(process.platform === 'win32' ? pid : -pid, signal);
  }
}

export function describeExit({ code, signal, error }: ProcessExit): string {
  if (error) return `could not be started (${error.message})`;
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

/** Kills the processes of a tree and of the trees inside it. Only Linux shows other processes' environments. */
export function killMarked(marker: string): void {
  try {
    if (process.platform === 'linux') sweep(marker);
  } catch {
    // With no file descriptor to spare, nothing can be read just now.
    setTimeout(killMarked, 1_000, marker).unref();
  }
}

function sweep(marker: string): void {
  const isInTree = (found: string) => found === marker || found.startsWith(`${marker}/`);
  const killed = new Set<string>();
  // Go round again after a kill: the process may have forked meanwhile.
  for (let before = -1; before !== killed.size;) {
    before = killed.size;
    for (const [pid, found] of markedProcesses()) {
      // Read once more before killing, in case the id now names another process.
      if (!isInTree(found) || killed.has(pid) || !isInTree(readMarker(pid) ?? '')) continue;
      send(Number(pid), 'SIGKILL');
      killed.add(pid);
    }
  }
}

// Reading every environment at the end of every session would cost more than the session.
let known = new Map<string, string>();
let knownUntil = 0;

function markedProcesses(): Map<string, string> {
  const previous = performance.now() < knownUntil ? known : undefined;
  if (!previous) knownUntil = performance.now() + 2_000;
  known = new Map();
  for (const pid of fs.readdirSync('/proc')) {
    if (!/^\d/.test(pid) || Number(pid) === process.pid) continue;
    const marker = previous?.get(pid) ?? readMarker(pid);
    if (marker !== undefined) known.set(pid, marker);
  }
  return known;
}

/** Undefined while the environment reads as empty, as it does for a moment when a process starts a program. */
function readMarker(pid: string): string | undefined {
  try {
    const environment = fs.readFileSync(`/proc/${pid}/environ`, 'latin1');
    return environment ? (MARKER_ENTRY.exec(environment)?.[1] ?? '') : undefined;
  } catch (error) {
    if (errorCode(error) === 'EMFILE') throw error;
    return '';
  }
}

const MARKER_ENTRY = new RegExp(`(?:^|\0)${MARKER}=([^\0]*)`);

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}
