import { describeError } from '@stride/protocol';
import { after, settlesWithin } from '@stride/system';

const BATCH_SIZE = 500;
const SEND_EVERY_MS = 5_000;
const ANSWER_WITHIN_MS = 30_000;
/** What may wait for a slow controller. Beyond it, items are dropped and counted. */
const MAX_QUEUED_CHARACTERS = 32 * 2 ** 20;

/** Posts items in batches, one request at a time. A failure is a warning, and never fails the keyword. */
export class BatchSender {
  readonly #url: string | undefined;
  readonly #what: string;
  readonly #warn: (message: string) => void;
  readonly #givenUp = new AbortController();
  #batch: string[] = [];
  #sending = Promise.resolve();
  #cancelTimer: (() => void) | undefined;
  #queuedCharacters = 0;
  #undelivered = 0;
  #cause = 'they came faster than the controller took them';
  #closed = false;

  constructor(url: string | undefined, what: string, warn: (message: string) => void) {
    this.#url = url;
    this.#what = what;
    this.#warn = warn;
  }

  add(item: object): void {
    if (!this.#url || this.#closed) return;
    this.#undelivered++;
    if (this.#queuedCharacters > MAX_QUEUED_CHARACTERS) return;
    this.#batch.push(JSON.stringify(item));
    if (this.#batch.length >= BATCH_SIZE) this.#flush();
    else this.#cancelTimer ??= after(SEND_EVERY_MS, () => this.#flush());
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#flush();
    if (!(await settlesWithin(this.#sending, ANSWER_WITHIN_MS))) this.#givenUp.abort();
    if (this.#undelivered > 0)
      this.#warn(`${this.#undelivered} live ${this.#what} were not delivered: ${this.#cause}.`);
  }

  #flush(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    const [url, count, body] = [this.#url, this.#batch.length, `[${this.#batch.join(',')}]`];
    if (!url || count === 0) return;
    this.#batch = [];
    this.#queuedCharacters += body.length;
    this.#sending = this.#sending
      .then(() => this.#post(url, body))
      .then(
        () => (this.#undelivered -= count),
        (error: unknown) => (this.#cause = describeError(error instanceof Error ? (error.cause ?? error) : error)),
      )
      .then(() => void (this.#queuedCharacters -= body.length));
  }

  async #post(url: string, body: string): Promise<void> {
    this.#givenUp.signal.throwIfAborted();
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
      signal,
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`the controller answered HTTP ${response.status}`);
  }
}
