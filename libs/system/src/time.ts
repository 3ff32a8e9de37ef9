const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Like `setTimeout`, which fires at once for delays above 24 days. Returns a function that cancels it. */
export function after(ms: number, action: () => void): () => void {
  let timer: NodeJS.Timeout;
  const arm = (left: number) => {
    timer =
      left > LONGEST_TIMER_MS
        ? setTimeout(arm, LONGEST_TIMER_MS, left - LONGEST_TIMER_MS)
        : setTimeout(action, Math.max(0, left));
  };
  arm(ms);
  return () => clearTimeout(timer);
}

/** Repeats an action without keeping the process alive. Returns a function that stops it. */
export function every(ms: number, action: () => void): () => void {
  const timer = setInterval(action, Math.min(ms, LONGEST_TIMER_MS)).unref();
  return () => clearInterval(timer);
}

/** Waits, and ends early without an error when the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  if (ms <= 0 || signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const end = () => {
      cancel();
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const cancel = after(ms, end);
    signal?.addEventListener('abort', end);
  });
}

/** Whether the promise settles, either way, within the time. */
export function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = after(ms, () => resolve(false));
    const settled = () => {
      cancel();
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** Stops waiting when the signal aborts, and then rejects with its reason. The work itself goes on. */
export function unlessAborted<Value>(promise: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal?.reason);
    if (signal?.aborted) onAbort();
    signal?.addEventListener('abort', onAbort);
    void promise.then(resolve, reject).finally(() => signal?.removeEventListener('abort', onAbort));
  });
}

/** Resolves once pending I/O events have been delivered. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/**
 * Lets a long synchronous loop share the event loop: `await` the result in each round.
 * Synchronous file calls cost a fraction of asynchronous ones, so bulk file work is done this way.
 */
export function timeSlicer(): () => Promise<void> | undefined {
  let sliceEnd = performance.now() + SLICE_MS;
  return () => {
    if (performance.now() < sliceEnd) return undefined;
    return nextTurn().then(() => {
      sliceEnd = performance.now() + SLICE_MS;
    });
  };
}

const SLICE_MS = 5;

export interface Deferred<Value> {
  promise: Promise<Value>;
  resolve: (value: Value) => void;
  reject: (reason: unknown) => void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<Value = void>(): Deferred<Value> {
  let resolve!: Deferred<Value>['resolve'];
  let reject!: Deferred<Value>['reject'];
  const promise = new Promise<Value>((...settlers) => ([resolve, reject] = settlers));
  return { promise, resolve, reject };
}
