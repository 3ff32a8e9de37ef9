import { Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { after, BoundedText, describeExit, ProcessTree, settlesWithin } from '@stride/system';
import type { ProcessExit } from '@stride/system';
import { frameReader, gatherFrames, textOf, writeFrame } from '../frames.ts';
import type { Frame } from '../frames.ts';
import { CHANNEL_FD, FRAME } from '../messages.ts';
import type { AbortMessage, CallMessage, CloseMessage, CutOffMessage, WorkerSetup } from '../messages.ts';
import { nextTurn } from '../next-turn.ts';

export interface WorkerOptions {
  nodeArgs: readonly string[];
  env: NodeJS.ProcessEnv;
  user?: { uid: number; gid: number } | undefined;
  startTimeoutMs: number;
  onWarning: (message: string) => void;
  onOutput?: (chunk: Buffer) => void;
  onShutdownRequest?: () => void;
}

type CallOutcome = { kind: 'returned'; failed: boolean; reply: Buffer[] } | { kind: 'worker-ended'; reason: string };

export interface WorkerCall {
  id: number;
  outcome: Promise<CallOutcome>;
  /** What the worker has printed since the call began. */
  output: BoundedText;
}

export const OUTPUT_BYTES_PER_CALL = 256 * 1024;
/** Every bundle sits in one folder, beside the worker. */
const WORKER_SCRIPT = fileURLToPath(new URL('worker.cjs', import.meta.url));

/** One worker process and the messages to and from it. Its end settles everything that waits on it. */
export class WorkerProcess {
  /** Resolves when the worker and every process it started are gone. */
  readonly ended: Promise<void>;
  /** Set once it has ended, such as "exited with code 3". */
  endReason: string | undefined;
  /** The last of what it printed, during calls or between them. */
  readonly lastOutput = new BoundedText(16 * 1024);
  readonly #options: WorkerOptions;
  readonly #tree: ProcessTree;
  readonly #channel: Socket | undefined;
  readonly #waiting = new Map<number, (answer: Frame | undefined) => void>();
  readonly #captures = new Set<BoundedText>();
  readonly #cancelStartTimer: () => void;
  #lastId = 0;
  #unheardAborts = 0;
  #killedBecause: string | undefined;

  constructor(options: WorkerOptions) {
    this.#options = options;
    this.#tree = new ProcessTree(process.execPath, [...options.nodeArgs, WORKER_SCRIPT], {
      // On Windows, a pipe that is not overlapped cannot be written while a read of it waits.
      stdio: ['ignore', 'pipe', 'pipe', 'overlapped'],
      env: options.env,
      ...options.user,
    });
    const { child } = this.#tree;
    // A spawn that runs out of descriptors leaves no streams.
    const channel = (child.stdio as typeof child.stdio | undefined)?.[CHANNEL_FD];
    this.#channel = channel instanceof Socket ? channel : undefined;
    this.#channel
      ?.on('error', () => {})
      .on(
        'data',
        frameReader((frame) => this.#receive(frame)),
      );
    for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk: Buffer) => this.#printed(chunk));

    const { startTimeoutMs } = options;
    this.#cancelStartTimer = after(startTimeoutMs, () =>
      this.kill(`did not start within ${startTimeoutMs}ms (agentForker.startTimeoutMs)`),
    );
    const drained = new Promise((resolve) => child.once('close', resolve));
    this.ended = this.#tree.exited.then(async (exit) => {
      // A reply or last words may still be in the pipes.
      if (!(await settlesWithin(drained, 200))) for (const stream of child.stdio) stream?.destroy();
      this.#cancelStartTimer();
      this.endReason = this.#killedBecause ?? this.#explain(exit);
      for (const settle of this.#waiting.values()) settle(undefined);
      this.#waiting.clear();
    });
  }

  open(setup: WorkerSetup): void {
    if (this.#channel) writeFrame(this.#channel, FRAME.open, 0, JSON.stringify(setup));
  }

  call(message: CallMessage): WorkerCall {
    const output = new BoundedText(OUTPUT_BYTES_PER_CALL);
    const answer = this.#ask(FRAME.call, message);
    this.#captures.add(output);
    const outcome = answer.then((frame): CallOutcome => {
      afterOutput(() => this.#captures.delete(output));
      if (!frame) return { kind: 'worker-ended', reason: this.endReason ?? 'ended' };
      return { kind: 'returned', failed: frame.type === FRAME.failed, reply: frame.body };
    });
    return { id: this.#lastId, outcome, output };
  }

  /** Tells a keyword to stop. Resolves when the worker has passed that on, which a blocked one never does. */
  async abort(message: AbortMessage): Promise<void> {
    this.#unheardAborts++;
    await this.#ask(FRAME.abort, message);
    this.#unheardAborts--;
  }

  /** Resolves to a failed reply with all that the keyword has put out so far, unless its call has ended. */
  async cutOff(message: CutOffMessage): Promise<Buffer[] | undefined> {
    const frame = await this.#ask(FRAME.cutOff, message);
    return frame?.type === FRAME.failed ? frame.body : undefined;
  }

  /** Whether an abort has yet to get through to it. */
  get seemsBlocked(): boolean {
    return this.#unheardAborts > 0;
  }

  /** Closes a session's resources, and resolves to what went wrong, if anything did. */
  async closeSession(message: CloseMessage): Promise<string | undefined> {
    if (message.exit) this.#tree.noteDescendants();
    const frame = await this.#ask(FRAME.close, message);
    if (!frame) return `The keyword process ${this.endReason} before its session was closed.`;
    return textOf(frame.body) || undefined;
  }

  /** SIGTERM, and SIGKILL after the grace period. Resolves to false if the worker survives both. */
  async terminate(reason: string, graceMs: number): Promise<boolean> {
    this.#killedBecause ??= reason;
    this.#tree.signal('SIGTERM');
    if (await settlesWithin(this.ended, graceMs)) return true;
    this.kill(reason);
    return settlesWithin(this.ended, Math.max(graceMs, 1_000));
  }

  /** `reason` completes the sentence "The keyword process ...". */
  kill(reason: string): void {
    this.#killedBecause ??= reason;
    this.#tree.signal('SIGKILL');
  }

  #ask(type: number, message: object): Promise<Frame | undefined> {
    const json = JSON.stringify(message);
    const id = (this.#lastId = (this.#lastId % 0xffffffff) + 1);
    if (this.endReason !== undefined) return Promise.resolve(undefined);
    if (this.#channel && this.#waiting.size > 0) gatherFrames(this.#channel);
    if (this.#channel) writeFrame(this.#channel, type, id, json);
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  #receive(frame: Frame): void {
    if (frame.type === FRAME.ready) return this.#cancelStartTimer();
    if (frame.type === FRAME.warning) return this.#options.onWarning(textOf(frame.body));
    if (frame.type === FRAME.shutdownAgent) return this.#options.onShutdownRequest?.();
    this.#waiting.get(frame.id)?.(frame);
    this.#waiting.delete(frame.id);
  }

  #printed(chunk: Buffer): void {
    this.lastOutput.append(chunk);
    for (const capture of this.#captures) capture.append(chunk);
    this.#options.onOutput?.(chunk);
  }

  #explain(exit: ProcessExit): string {
    if (exit.code === 0 || !this.lastOutput.toString().includes('JavaScript heap out of memory')) {
      return describeExit(exit);
    }
    const flags = `${this.#options.env.NODE_OPTIONS ?? ''} ${this.#options.nodeArgs.join(' ')}`;
    const limitMb =
      /.*--max[-_]old[-_]space[-_]size=(\d+)/.exec(flags)?.[1] ??
      Math.round(process.getBuiltinModule('node:v8').getHeapStatistics().heap_size_limit / 2 ** 20);
    return `ran out of memory (the heap limit is ${limitMb} MB; raise it with --max-old-space-size in agentForker.nodeArgs)`;
  }
}

/**
 * Calls back when all that a keyword printed before its reply has been read. Output travels in another pipe, which
 * this turn of the event loop may have found still empty, so the next turn is awaited too.
 */
export function afterOutput(callback: () => void): void {
  nextTurn(() => nextTurn(callback));
}
