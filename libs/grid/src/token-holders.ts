import { StrideError } from '@stride/protocol';
import type { Provisioning } from './execution.ts';

/** A session. It cannot end before the sessions inside it have. */
export interface Holder {
  parent: Holder | undefined;
  tokens: number;
  /** How many requests of this session, or of sessions inside it, wait for a token. */
  waitingBelow: number;
}

/**
 * Finds the wait that can never end: every token is held by a session that is itself waiting, through the sessions
 * inside it, for another token. One of the waiting calls is then failed, which lets the rest go on.
 */
export class TokenHolders {
  readonly #provisioning: Provisioning;
  readonly #holding = new Set<Holder>();
  readonly #waiting = new Map<AbortController, Holder>();

  constructor(provisioning: Provisioning) {
    this.#provisioning = provisioning;
  }

  open(parent: Holder | undefined): Holder {
    return { parent, tokens: 0, waitingBelow: 0 };
  }

  took(holder: Holder): void {
    holder.tokens++;
    this.#holding.add(holder);
  }

  close(holder: Holder): void {
    this.#holding.delete(holder);
  }

  /** Runs `select`, which reports through `onWait` that it has to wait, and ends when its signal aborts. */
  async waitFor<Value>(
    holder: Holder | undefined,
    signal: AbortSignal | undefined,
    select: (signal: AbortSignal | undefined, onWait: () => void) => Promise<Value>,
  ): Promise<Value> {
    // A request with no token above it holds nobody up.
    if (!holder || !lineOf(holder).some(({ tokens }) => tokens > 0))
      return select(signal, () => this.#provisioning.onWait?.());
    signal?.throwIfAborted();
    const controller = new AbortController();
    const forward = () => controller.abort(signal?.reason);
    signal?.addEventListener('abort', forward);
    try {
      return await select(controller.signal, () => {
        this.#provisioning.onWait?.();
        this.#waiting.set(controller, holder);
        for (const session of lineOf(holder)) session.waitingBelow++;
        if (this.#isDeadlocked()) controller.abort(this.#deadlock());
      });
    } finally {
      signal?.removeEventListener('abort', forward);
      if (this.#waiting.delete(controller)) for (const session of lineOf(holder)) session.waitingBelow--;
    }
  }

  #isDeadlocked(): boolean {
    const stuck = [...this.#holding].reduce(
      (sum, { tokens, waitingBelow }) => sum + (waitingBelow > 0 ? tokens : 0),
      0,
    );
    return stuck >= (this.#provisioning.capacity?.tokens ?? Infinity);
  }

  #deadlock(): StrideError {
    const { capacity } = this.#provisioning;
    const message = `No token can become free: all ${capacity?.tokens} are held by sessions that wait for a session inside them.`;
    return new StrideError('TOKEN_DEADLOCK', message, { hint: capacity?.hint });
  }
}

/** A session and those around it. */
function lineOf(holder: Holder): Holder[] {
  return holder.parent ? [holder, ...lineOf(holder.parent)] : [holder];
}
