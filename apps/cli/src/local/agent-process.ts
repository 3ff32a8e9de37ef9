import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { AgentConfiguration } from '@stride/agent';
import { BoundedText, describeExit, lastLines, ProcessTree, settlesWithin } from '@stride/system';

/** Every bundle sits in one folder. */
const AGENT_SCRIPT = fileURLToPath(new URL('local-agent.js', import.meta.url));
const STOP_WITHIN_MS = 15_000;

/** One agent process. It starts loading at once, and starts to serve when it is given its configuration. */
export class AgentProcess {
  /** Resolves to how it ended, such as "was killed by SIGKILL". */
  readonly ended: Promise<string>;
  readonly #tree: ProcessTree;
  readonly #output = new BoundedText(64 * 1024);

  constructor(directory: string, onLine: (line: string) => void) {
    this.#tree = new ProcessTree(process.execPath, [AGENT_SCRIPT], { cwd: directory, stdio: 'pipe' });
    const { child } = this.#tree;
    child.stdin?.on('error', () => {});
    for (const input of [child.stdout, child.stderr].filter((stream) => stream !== null)) {
      input.on('data', (chunk: Buffer) => this.#output.append(chunk));
      createInterface({ input }).on('line', onLine);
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

  configure(configuration: AgentConfiguration): void {
    this.#tree.child.stdin?.write(`${JSON.stringify(configuration)}\n`);
  }

  async stop(): Promise<void> {
    this.#tree.child.stdin?.end();
    if (!(await settlesWithin(this.ended, STOP_WITHIN_MS))) await this.kill();
  }

  async kill(): Promise<void> {
    this.#tree.signal('SIGKILL');
    await this.ended;
  }
}
