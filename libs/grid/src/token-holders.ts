import { StrideError } from '@stride/protocol';
import type { Provisioning } from './provisioning.ts';

/** A session. It cannot end before the sessions inside it have. */
export interface Holder {
  parent: Holder | undefined;
  /** The agent type of each token that it holds. */
  tokens: string[];
  /** The agent type of each request that waits, in this session or in a session inside it. */
  awaited: string[];
}

/**
 * Finds the wait that can never end: every token of an agent type is held by a session that is itself waiting, through the sessions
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
    return { parent, tokens: [], awaited: [] };
  }

  took(holder: Holder, agentType: string): void {
    holder.tokens.push(agentType);
    this.#holding.add(holder);
  }

  close(holder: Holder): void {
    this.#holding.delete(holder);
  }

  /** Runs `select`, which reports through `onWait` that it has to wait, and ends when its signal aborts. */
  async waitFor<Value>(
    holder: Holder | undefined,
    agentType: string,
    signal: AbortSignal | undefined,
    select: (signal: AbortSignal | undefined, onWait: () => void) => Promise<Value>,
  ): Promise<Value> {
    // A request with no token above it holds nobody up.
    if (!holder || !lineOf(holder).some(({ tokens }) => tokens.length > 0))
      return select(signal, () => this.#provisioning.onWait?.());
    signal?.throwIfAborted();
    const controller = new AbortController();
    const forward = () => controller.abort(signal?.reason);
    signal?.addEventListener('abort', forward);
    try {
      return await select(controller.signal, () => {
        this.#provisioning.onWait?.();
        this.#waiting.set(controller, holder);
        for (const session of lineOf(holder)) session.awaited.push(agentType);
        if (this.#isDeadlocked(agentType)) controller.abort(this.#deadlock());
      });
    } finally {
      signal?.removeEventListener('abort', forward);
      if (this.#waiting.delete(controller))
        for (const { awaited } of lineOf(holder)) awaited.splice(awaited.indexOf(agentType), 1);
    }
  }

  #isDeadlocked(agentType: string): boolean {
    const capacity = this.#provisioning.capacity?.tokens;
    if (capacity === undefined) return false;
    // A wait for a type that has a token to spare will end, and may free the tokens of another type.
    let exhausted = [...new Set([...this.#holding].flatMap(({ tokens }) => tokens))];
    for (let before = Infinity; exhausted.length < before;) {
      before = exhausted.length;
      const stuck = [...this.#holding]
        .filter(({ awaited }) => awaited.some((type) => exhausted.includes(type)))
        .flatMap(({ tokens }) => tokens);
      exhausted = exhausted.filter((type) => stuck.filter((held) => held === type).length >= capacity);
    }
    return exhausted.includes(agentType);
  }

  #deadlock(): StrideError {
    const { capacity } = this.#provisioning;
    const message = `No token can become free: all ${capacity?.tokens} are held by sessions that are waiting for another token.`;
    return new StrideError('TOKEN_DEADLOCK', message, { hint: capacity?.hint });
  }
}

/** A session and those around it. */
function lineOf(holder: Holder): Holder[] {
  return holder.parent ? [holder, ...lineOf(holder.parent)] : [holder];
}
