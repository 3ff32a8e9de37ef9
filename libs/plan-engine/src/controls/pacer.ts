const MAX_OVERRUNS = 100;

/** Keeps iterations a fixed time apart, start to start. An overrun is a debt that shortens later waits. */
export class Pacer {
  readonly #intervalMs: number;
  readonly #now: () => number;
  #dueMs: number;
  #overruns = 0;

  constructor(intervalMs: number, now = () => performance.now()) {
    this.#intervalMs = intervalMs;
    this.#now = now;
    this.#dueMs = now();
  }

  /** How long to wait after the iteration that has just ended. */
  waitMs(): number {
    this.#dueMs += this.#intervalMs;
    const waitMs = this.#dueMs - this.#now();
    this.#overruns = waitMs < 0 ? this.#overruns + 1 : 0;
    // A debt that cannot be paid off would end in a long burst.
    if (this.#overruns > MAX_OVERRUNS) [this.#dueMs, this.#overruns] = [this.#now(), 0];
    return Math.max(0, waitMs);
  }
}
