import { describeError, StrideError } from '@stride/protocol';
import { after } from '@stride/system';
import { turnsOf } from './claim-turns.ts';
import { keyOf } from './group-index.ts';
import type { GroupIndex } from './group-index.ts';
import { describeCriteria } from './matching.ts';
import type { Wanted } from './matching.ts';
import { asksForIds } from './own-ids.ts';
import type { Claim, ClaimOutcome, TokenView } from './token-store.ts';

export interface SelectRequest extends Wanted {
  /** JSON text that says who holds the token. */
  owner: string;
  /** A leased grant ends unless its pool renews it. Any other lasts until it is returned. */
  isLeased: boolean;
  /** While matching tokens exist but are all held, the wait is the longer of these two, counted from the start. */
  busyTimeoutMs: number;
  /** Once none exists, it is this one. */
  noMatchTimeoutMs: number;
  signal?: AbortSignal | undefined;
  /** Called if the request has to wait. */
  onWait?: (() => void) | undefined;
}

/** Requests that want the same, and are waiting. */
export interface WaitingGroup extends Wanted {
  count: number;
  /** When the oldest arrived. */
  sinceMs: number;
}

interface Waiter {
  request: SelectRequest;
  requestId: string;
  sinceMs: number;
  cancelTimer: () => void;
  isUnmatched: boolean;
  /** Returns false if it has been settled before. */
  settle: (outcome: TokenView | Error | Promise<Error>) => boolean;
}

interface Queue {
  key: string;
  wanted: Wanted;
  /** Oldest first. */
  waiters: Set<Waiter>;
  /** Those that have not yet been found to have to wait. */
  newcomers: Set<Waiter>;
  hadMatch: boolean;
}

export interface Desk {
  groups: GroupIndex;
  problem(): string | undefined;
  claim(claim: Omit<Claim, 'owner' | 'leaseMs'>, request: SelectRequest): Promise<ClaimOutcome>;
  /** For a token that arrives after its request has ended. */
  giveBack(token: TokenView): void;
  /** Who waits at the other replicas. */
  elsewhere(): WaitingGroup[];
  onRoundEnd(): void;
}

/** The requests of one pool. They are served in order of arrival, and woken by events. */
export class WaitingRoom {
  readonly #desk: Desk;
  readonly #idPrefix: string;
  readonly #queues = new Map<string, Queue>();
  #queuesForIds = 0;
  #arrivals = 0;
  #lastArrivalMs = 0;
  /** The requests that arrived up to then are older than what is known of the groups. */
  #knownUpToMs = 0;
  #isServing = false;
  #hasNews = false;

  constructor(desk: Desk, idPrefix: string) {
    this.#desk = desk;
    this.#idPrefix = idPrefix;
  }

  get waiting(): WaitingGroup[] {
    return [...this.#queues.values()].map(({ wanted, waiters }) => ({
      ...wanted,
      count: waiters.size,
      sinceMs: oldestOf(waiters)?.sinceMs ?? 0,
    }));
  }

  enter(request: SelectRequest): Promise<TokenView> {
    const { signal } = request;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const queue = this.#queueFor(request);
      const onAbort = () => settle(signal?.reason);
      const settle: Waiter['settle'] = (outcome) => {
        if (!queue.waiters.delete(waiter)) return false;
        waiter.cancelTimer();
        signal?.removeEventListener('abort', onAbort);
        queue.newcomers.delete(waiter);
        if (queue.waiters.size === 0 && this.#queues.delete(queue.key) && asksForIds(request)) this.#queuesForIds--;
        if (outcome instanceof Error) reject(outcome);
        else if (outcome instanceof Promise) outcome.then(reject, reject);
        else resolve(outcome);
        if (!this.#isServing) this.#desk.onRoundEnd();
        return true;
      };
      const limitMs = Math.max(request.busyTimeoutMs, request.noMatchTimeoutMs);
      const cancelTimer = after(limitMs, () => settle(this.#timedOut(request, queue.hadMatch, limitMs)));
      // No two are equal, so that arrival times alone give the order.
      const sinceMs = (this.#lastArrivalMs = Math.max(Date.now(), this.#lastArrivalMs + 0.001));
      const waiter = {
        request,
        requestId: `${this.#idPrefix}-${++this.#arrivals}`,
        sinceMs,
        cancelTimer,
        isUnmatched: false,
        settle,
      };
      signal?.addEventListener('abort', onAbort);
      queue.waiters.add(waiter);
      queue.newcomers.add(waiter);
      this.wake();
    });
  }

  /** Only one round runs at a time, which keeps the order. News during a round starts it over. */
  wake(): void {
    this.#hasNews = true;
    if (!this.#isServing && this.#queues.size > 0) void this.#serve();
  }

  failAll(error: Error): void {
    for (const { waiters } of this.#queues.values()) for (const waiter of waiters) waiter.settle(error);
  }

  #queueFor({ attributes, criteria }: Wanted): Queue {
    const wanted = { attributes, criteria };
    const key = keyOf(wanted);
    if (!this.#queues.has(key) && asksForIds(wanted)) this.#queuesForIds++;
    const queue = this.#queues.get(key) ?? { key, wanted, waiters: new Set(), newcomers: new Set(), hadMatch: true };
    this.#queues.set(key, queue);
    return queue;
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    const starved = new Set<Queue>();
    // Groups found to have nothing free. A token freed during the round must not go to a later request.
    const exhausted = new Set<string>();
    for (;;) {
      const { queue, waiter } = this.#oldest(starved) ?? {};
      if (!queue || !waiter) {
        if (!this.#hasNews || this.#queues.size === 0) break;
        starved.clear();
        continue;
      }
      // With nobody passed over, this is as good as a new round.
      if (starved.size === 0) {
        this.#hasNews = false;
        exhausted.clear();
      }
      try {
        if (!(await this.#tryToServe(queue, waiter, exhausted))) starved.add(queue);
      } catch (error) {
        waiter.settle(error instanceof Error ? error : new Error(describeError(error)));
      }
    }
    this.#isServing = false;
    this.#desk.onRoundEnd();
  }

  #oldest(starved: Set<Queue>): { queue: Queue; waiter: Waiter } | undefined {
    let oldest: { queue: Queue; waiter: Waiter } | undefined;
    for (const queue of this.#queues.values()) {
      const waiter = starved.has(queue) ? undefined : oldestOf(queue.waiters);
      if (waiter && waiter.sinceMs < (oldest?.waiter.sinceMs ?? Infinity)) oldest = { queue, waiter };
    }
    return oldest;
  }

  async #tryToServe(queue: Queue, waiter: Waiter, exhausted: Set<string>): Promise<boolean> {
    const { groups } = this.#desk;
    const earlier = this.#desk.elsewhere().filter(({ sinceMs }) => sinceMs < waiter.sinceMs);
    // A token that a request waits for by its id can be kept for it only if those behind it go by token too.
    const byToken = this.#queuesForIds > 0 || earlier.some(asksForIds);
    const { version, tiers } = await groups.fit(queue.wanted, byToken, queue.key);
    for (const other of earlier) {
      for (const key of (await groups.fit(other, byToken)).tiers.flat()) exhausted.add(key);
    }
    // Otherwise nothing would be granted for as long as agents join faster than the groups can be read.
    const mayBeStale = waiter.sinceMs <= this.#knownUpToMs;
    let outcome: ClaimOutcome = 'none';
    for (const groupKeys of turnsOf(tiers, exhausted, this.#arrivals)) {
      outcome = await this.#desk.claim({ groupKeys, version, mayBeStale, requestId: waiter.requestId }, waiter.request);
      if (outcome !== 'none' && !(outcome === 'stale' && mayBeStale)) break;
    }
    if (typeof outcome !== 'string') {
      if (!waiter.settle(outcome)) this.#desk.giveBack(outcome);
      return true;
    }
    if (outcome === 'stale') {
      this.#knownUpToMs = this.#lastArrivalMs;
      await groups.refresh();
      // A change that does not concern this request must not keep those behind it waiting.
      const fresh = await groups.fit(queue.wanted, byToken, queue.key);
      if (!mayBeStale || String(fresh.tiers) !== String(tiers)) return true;
    }

    for (const key of tiers.flat()) exhausted.add(key);
    this.#keepWaiting(queue, tiers.length > 0 || outcome === 'recovering');
    return false;
  }

  #keepWaiting(queue: Queue, hasMatch: boolean): void {
    const affected = hasMatch ? [] : [...(queue.hadMatch ? queue.waiters : queue.newcomers)];
    queue.hadMatch = hasMatch;
    for (const waiter of affected.filter(({ isUnmatched }) => !isUnmatched)) {
      const { request, sinceMs } = waiter;
      waiter.isUnmatched = true;
      waiter.cancelTimer();
      waiter.cancelTimer = after(sinceMs + request.noMatchTimeoutMs - Date.now(), () =>
        waiter.settle(this.#timedOut(request, queue.hadMatch, request.noMatchTimeoutMs)),
      );
    }
    for (const waiter of queue.newcomers) {
      queue.newcomers.delete(waiter);
      if (hasMatch) waiter.request.onWait?.();
    }
  }

  async #timedOut(request: SelectRequest, hasMatch: boolean, limitMs: number): Promise<Error> {
    const start = `Not able to find any agent token matching ${describeCriteria(request.criteria)}`;
    const problem = this.#desk.problem();
    if (problem) return new StrideError('REDIS_UNAVAILABLE', `${start}: ${problem}`);
    return hasMatch
      ? new StrideError('ALL_TOKENS_BUSY', `${start}: none became free within ${limitMs}ms.`, {
          hint: "Add agents, run less at once, or raise the controller's busyTimeoutMs.",
        })
      : new StrideError('NO_MATCHING_TOKEN', `${start}: ${await this.#desk.groups.explainNoMatch(request)}.`);
  }
}

function oldestOf(waiters: Set<Waiter>): Waiter | undefined {
  return waiters.values().next().value;
}
