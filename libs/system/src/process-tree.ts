import { spawn, spawnSync } from 'node:child_process';
import type { ChildProcess, SpawnOptions } from 'node:child_process';
import path from 'node:path';
import { killMarked, MARKER, ownTrees } from './marked-processes.ts';
import { childrenOf, send, startTime } from './process-info.ts';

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
        if (this.child.pid === undefined) resolve(exit);
        else void killMarked(marker).then(() => resolve(exit));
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

  /** Signals the child's whole process group. Windows has neither, so there any signal kills the tree. */
  signal(signal: NodeJS.Signals): void {
    const { pid, exitCode, signalCode } = this.child;
    if (pid === undefined || !this.#running) return;
    const hasExited = exitCode !== null || signalCode !== null;
    if (!hasExited) this.noteDescendants();
    if (process.platform !== 'win32') send(-pid, signal);
    // Windows gives a freed id to another process at once.
    else if (!hasExited) killWindowsTree(pid);
  }
}

/** It waits, since `taskkill` finds the descendants only while their parent lives. */
function killWindowsTree(pid: number): void {
  const taskkill = path.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
  spawnSync(taskkill, ['/pid', String(pid), '/t', '/f'], { stdio: 'ignore', windowsHide: true, timeout: 10_000 });
  send(pid, 'SIGKILL');
}

export function describeExit({ code, signal, error }: ProcessExit): string {
  if (error) return `could not be started (${error.message})`;
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}
