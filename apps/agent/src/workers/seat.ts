import { FAILURE_LISTENERS_MS } from '@stride/keyword-runtime';
import type { CallMessage, WorkerCall } from '@stride/keyword-runtime';
import { settlesWithin } from '@stride/system';
import type { BoundedText } from '@stride/system';
import type { OpenProject } from '../projects/project-store.ts';
import type { ProjectWorker } from './project-worker.ts';

/** How long a keyword has to end after its signal aborts, if its session is to keep its state. */
const STOP_GRACE_MS = 500;
/** A worker that does not answer within this is blocked, and cannot close its session. */
const ANSWER_MS = 200;

/** A session's place in a worker. */
export class Seat {
  wasUsed = false;
  readonly #worker: ProjectWorker;
  readonly #session: number;
  readonly #onLeft: () => void;
  #isOpen = false;
  #lastCall = 0;
  #cutOff: Promise<Buffer[] | undefined> | undefined;

  constructor(worker: ProjectWorker, onLeft: () => void) {
    this.#worker = worker;
    this.#session = worker.addSession();
    this.#onLeft = onLeft;
  }

  get project(): OpenProject {
    return this.#worker.project;
  }

  get endReason(): string | undefined {
    return this.#explain(this.#worker.process.endReason);
  }

  get lastOutput(): BoundedText {
    return this.#worker.process.lastOutput;
  }

  call(message: Omit<CallMessage, 'session'>, { closeAfter }: { closeAfter: boolean }): WorkerCall {
    this.wasUsed = this.#isOpen = true;
    const call = this.#worker.process.call({ ...message, session: this.#session, closeAfter });
    this.#lastCall = call.id;
    const outcome = call.outcome.then((result) => {
      if (result.kind === 'worker-ended') return { ...result, reason: this.#explain(result.reason) ?? result.reason };
      if (closeAfter) this.#isOpen = false;
      return result;
    });
    return { ...call, outcome };
  }

  /** What a call that times out should also be told. */
  get delayNote(): string {
    return this.#worker.process.seemsBlocked ? ', while a keyword was blocking its shared worker' : '';
  }

  /**
   * Resolves to the reply to the call that has just timed out: what its keyword has put out, and what the session's
   * failure listeners attach. A blocked worker gives none.
   */
  cutOff(reason: string): Promise<Buffer[] | undefined> {
    const { process } = this.#worker;
    const reply = process.cutOff({ call: this.#lastCall, reason });
    const heard = process.abort({ call: this.#lastCall, reason, isTimeout: true });
    return (this.#cutOff = settlesWithin(heard, STOP_GRACE_MS).then(async (wasHeard) =>
      wasHeard && (await settlesWithin(reply, FAILURE_LISTENERS_MS + STOP_GRACE_MS)) ? reply : undefined,
    ));
  }

  /** Asks a keyword to end. If it will not, this leaves the seat and resolves to false. */
  async stopKeyword(call: WorkerCall, { reason, isTimeout }: { reason: string; isTimeout: boolean }): Promise<boolean> {
    const { process, limits } = this.#worker;
    const abort = () => process.abort({ call: call.id, reason, isTimeout });
    void abort();
    await this.#cutOff;
    this.#cutOff = undefined;
    if ((await settlesWithin(call.outcome, STOP_GRACE_MS)) && process.endReason === undefined) return true;
    await this.#worker.retire();
    if (this.#worker.seats > 1) {
      // The keyword ends with its process, after the sessions that share it. What blocks it now may be one of those.
      void this.leave();
      return false;
    }
    if (!(await settlesWithin(abort(), ANSWER_MS))) process.kill('was blocked by a keyword, and had to be killed');
    await this.leave(limits.terminationGracePeriodMs);
    return false;
  }

  /** Resolves to what went wrong, if anything did. */
  async leave(limitMs?: number): Promise<string | undefined> {
    const error = await this.#worker.removeSession(this.#session, this.#isOpen, limitMs);
    this.#onLeft();
    return this.wasUsed ? error : undefined;
  }

  #explain(endReason: string | undefined): string | undefined {
    const isShared = endReason !== undefined && !this.#worker.limits.enabled;
    return isShared
      ? `${endReason} (it is shared with other sessions, and any of them may have caused this)`
      : endReason;
  }
}
