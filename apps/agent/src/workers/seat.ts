import type { CallMessage, WorkerCall } from '@stride/keyword-runtime';
import { settlesWithin } from '@stride/system';
import type { BoundedText } from '@stride/system';
import type { OpenProject } from '../projects/project-store.ts';
import type { ProjectWorker } from './project-worker.ts';

/** How long a keyword has to end after its signal aborts, if its session is to keep its state. */
const STOP_GRACE_MS = 500;

/** A session's place in a worker. */
export class Seat {
  wasUsed = false;
  readonly #worker: ProjectWorker;
  readonly #session: number;
  readonly #onLeft: () => void;
  #isOpen = false;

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
    const outcome = call.outcome.then((result) => {
      if (result.kind === 'worker-ended') return { ...result, reason: this.#explain(result.reason) ?? result.reason };
      if (closeAfter) this.#isOpen = false;
      return result;
    });
    return { ...call, outcome };
  }

  /** Asks a keyword to end. If it will not, its worker is given up, and this resolves to false. */
  async stopKeyword(call: WorkerCall, { reason, isTimeout }: { reason: string; isTimeout: boolean }): Promise<boolean> {
    const { process, limits } = this.#worker;
    const heard = process.abort({ call: call.id, reason, isTimeout });
    if (await settlesWithin(call.outcome, STOP_GRACE_MS)) return process.endReason === undefined;
    // The keyword ends with its process, which first serves out the sessions that share it.
    await this.#worker.retire();
    const patienceMs = this.#worker.seats > 1 ? limits.terminationGracePeriodMs : 0;
    if (!(await settlesWithin(heard, patienceMs))) process.kill('was blocked by a keyword, and had to be killed');
    return false;
  }

  /** Resolves to what went wrong, if anything did. */
  async leave(): Promise<string | undefined> {
    const error = await this.#worker.removeSession(this.#session, { isOpen: this.#isOpen });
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
