import { after } from '@stride/system';

/** Waits that all end when a signal aborts. They share one listener, as each new listener searches all the others. */
export class Waits {
  isOver: boolean;
  readonly #signal: AbortSignal | undefined;
  readonly #wakers = new Set<() => void>();

  constructor(signal: AbortSignal | undefined) {
    this.#signal = signal;
    this.isOver = signal?.aborted ?? false;
    signal?.addEventListener('abort', this);
  }

  handleEvent(): void {
    this.isOver = true;
    for (const wake of this.#wakers) wake();
  }

  close(): void {
    this.#signal?.removeEventListener('abort', this);
  }

  pause(ms: number): Promise<void> | undefined {
    return ms > 0 ? this.until((wake) => after(ms, wake)) : undefined;
  }

  /** `start` arranges for `wake` to be called, and returns a function that undoes that. */
  until(start: (wake: () => void) => () => void): Promise<void> | undefined {
    if (this.isOver) return undefined;
    return new Promise((resolve) => {
      const wake = () => {
        cancel();
        this.#wakers.delete(wake);
        resolve();
      };
      const cancel = start(wake);
      this.#wakers.add(wake);
    });
  }
}
