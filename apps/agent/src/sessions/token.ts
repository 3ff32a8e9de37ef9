import { describeError } from '@stride/protocol';
import type { CallRequest } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { TOOL_CALL } from '@stride/tool-keywords';
import type { InstalledTools } from '../tools/installed-tools.ts';
import type { WorkerPool } from '../workers/worker-pool.ts';
import { RunningCall } from './running-call.ts';
import type { Answer } from './running-call.ts';
import { Session } from './session.ts';

interface TokenContext {
  workers: WorkerPool;
  tools: InstalledTools;
  logger: Logger;
  /** Those of the agent and of the token's group. They beat the call's own. */
  properties: Record<string, unknown>;
  callTimeoutOffsetMs: number;
}

/** One execution slot. It holds at most one session, and runs its calls one after another. */
export class Token {
  readonly #context: TokenContext;
  /** Each call with the promise of its end, which can be later than its answer. */
  readonly #calls = new Map<RunningCall, Promise<void>>();
  readonly #releases = new Set<Promise<unknown>>();
  #session: Session | undefined;
  #lease: string | undefined;
  #lastInLine: Promise<void> | undefined;

  constructor(context: TokenContext) {
    this.#context = context;
  }

  get isBusy(): boolean {
    return this.#session !== undefined || this.#calls.size > 0 || this.#releases.size > 0;
  }

  /** The lease of the open session, if our own controller reserved it. */
  get lease(): string | undefined {
    return this.#session && this.#lease;
  }

  get isReserved(): boolean {
    return this.#session !== undefined;
  }

  reserve(lease: string | undefined): void {
    this.#lease = lease;
    if (this.#session || this.#calls.size > 0) void this.#releaseUnasked('its token was reserved again');
    this.#session = new Session(this.#context.workers, { isReserved: true });
  }

  /** `onAnswer` is called exactly once, by the call's deadline. */
  process(
    request: CallRequest,
    { standsAlone }: { standsAlone: boolean },
    onAnswer: (answer: Answer) => void,
  ): RunningCall {
    const call = new RunningCall(request, this.#context, onAnswer);
    const ended = this.#run(call, standsAlone ? undefined : this.#session, this.#lastInLine).then(() => {
      this.#calls.delete(call);
      if (this.#lastInLine === ended) this.#lastInLine = undefined;
    });
    this.#calls.set(call, ended);
    this.#lastInLine = ended;
    return call;
  }

  interrupt(reason: string): void {
    for (const call of this.#calls.keys()) call.interrupt(reason);
  }

  /** Ends the session and its calls. Resolves to what went wrong, once its processes are gone. */
  release(reason: string): Promise<string | undefined> {
    const [session, lastCall] = [this.#session, this.#lastInLine];
    this.#session = this.#lastInLine = undefined;
    this.interrupt(reason);
    const released = Promise.resolve(lastCall)
      .then(() => session?.close())
      .finally(() => this.#releases.delete(released));
    this.#releases.add(released);
    return released;
  }

  async end(reason: string): Promise<void> {
    await Promise.all([...this.#releases, this.#releaseUnasked(reason)]);
  }

  async #run(call: RunningCall, reserved: Session | undefined, previous: Promise<void> | undefined): Promise<void> {
    if (previous) await previous;
    const session = reserved ?? new Session(this.#context.workers, { isReserved: false });
    try {
      const runner = call.textProperty(TOOL_CALL.type) === undefined ? session : this.#context.tools;
      if (!call.isAnswered) await runner.run(call);
    } catch (error) {
      this.#context.logger.error({ err: error }, 'A call failed in the agent itself.');
      call.fail(`Unexpected error while executing keyword: ${describeError(error)}`);
    }
    if (!reserved) this.#warnOf(await session.close());
  }

  async #releaseUnasked(reason: string): Promise<void> {
    this.#warnOf(await this.release(reason));
  }

  #warnOf(error: string | undefined): void {
    if (error) this.#context.logger.warn(`A session did not end cleanly: ${error}`);
  }
}
