import { WorkerProcess } from '@stride/keyword-runtime';
import type { WorkerOptions } from '@stride/keyword-runtime';
import { describeError } from '@stride/protocol';

/** Starting a process holds up the agent for a moment, so the call that took a spare is answered first. */
const REFILL_AFTER_MS = 10;

/** Workers started ahead of need. They have loaded no user code. */
export class SpareWorkers {
  readonly #options: WorkerOptions;
  readonly #wanted: number;
  #spares: WorkerProcess[] = [];
  #refillTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(wanted: number, options: WorkerOptions) {
    this.#wanted = wanted;
    this.#options = options;
  }

  get count(): number {
    return this.#spares.length;
  }

  /** The oldest spare, which is the furthest along. */
  take(): WorkerProcess {
    this.#spares = this.#spares.filter(({ endReason }) => endReason === undefined);
    this.#refillTimer ??= setTimeout(() => this.fill(), REFILL_AFTER_MS);
    return this.#spares.shift() ?? new WorkerProcess(this.#options);
  }

  fill(): void {
    this.#refillTimer = undefined;
    try {
      while (!this.#isClosed && this.#spares.length < this.#wanted) this.#spares.push(new WorkerProcess(this.#options));
    } catch (error) {
      this.#options.onWarning(`A spare worker could not be started: ${describeError(error)}.`);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#refillTimer);
    for (const spare of this.#spares) spare.kill('was not needed');
    await Promise.all(this.#spares.map(({ ended }) => ended));
  }
}
