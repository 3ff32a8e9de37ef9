import { createInterface } from 'node:readline';
import type { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { BoundedText, describeExit, lastLines, ProcessTree, settlesWithin, startReaper } from '@stride/system';

const STOP_WITHIN_MS = 15_000;

/** Stride's agent. It loads, and then waits for its configuration on standard input. Every bundle sits in one folder. */
export function startOwnAgentProcess(): AgentProcess {
  const script = fileURLToPath(new URL('local-agent.js', import.meta.url));
  return new AgentProcess(process.execPath, [script], {}, { hasInput: true });
}

/** One agent process, with all that it starts. */
export class AgentProcess {
  /** Resolves to how it ended, such as "was killed by SIGKILL". */
  readonly ended: Promise<string>;
  /** An agent that has one stops when it closes. */
  readonly input: Writable | null;
  onLine: (line: string) => void;
  readonly #tree: ProcessTree;
  readonly #output = new BoundedText(64 * 1024);

  constructor(
    command: string,
    args: string[],
    { directory, onLine = () => {} }: { directory?: string; onLine?: (line: string) => void },
    { hasInput = false, env = {} }: { hasInput?: boolean; env?: Record<string, string> } = {},
  ) {
    this.onLine = onLine;
    this.#tree = new ProcessTree(command, args, {
      cwd: directory,
      env: { ...process.env, ...env },
      stdio: [hasInput ? 'pipe' : 'ignore', 'pipe', 'pipe'],
    });
    const { child } = this.#tree;
    this.input = child.stdin?.on('error', () => {}) ?? null;
    if (!hasInput) this.#endWithCommand();
    for (const input of [child.stdout, child.stderr].filter((stream) => stream !== null)) {
      input.on('data', (chunk: Buffer) => this.#output.append(chunk));
      createInterface({ input }).on('line', (line) => this.onLine(line));
    }
    const drained = new Promise((resolve) => child.once('close', resolve));
    this.ended = this.#tree.exited.then(async (exit) => {
      await settlesWithin(drained, 200);
      return describeExit(exit);
    });
  }

  /** A sentence that quotes the last of what it printed. */
  get lastWords(): string {
    const lines = lastLines(this.#output.toString(), 50);
    return lines ? `Its last output:\n${lines.replace(/^/gm, '  ')}` : 'It printed nothing.';
  }

  /** `requestShutdown` is for an agent without an input, and resolves to whether it agreed. */
  async stop(requestShutdown: () => Promise<boolean>): Promise<void> {
    const isStopping = this.input ? this.input.end() : await requestShutdown();
    if (!isStopping || !(await settlesWithin(this.ended, STOP_WITHIN_MS))) await this.kill();
  }

  async kill(): Promise<void> {
    this.#tree.signal('SIGKILL');
    await this.ended;
  }

  /** Step's agents would go on for ever after a command that quits or is killed. */
  #endWithCommand(): void {
    const kill = () => this.#tree.signal('SIGKILL');
    process.once('exit', kill);
    const dismissReaper = startReaper(fileURLToPath(new URL('reaper.cjs', import.meta.url)));
    void this.#tree.exited.then(() => {
      process.off('exit', kill);
      dismissReaper();
    });
  }
}
