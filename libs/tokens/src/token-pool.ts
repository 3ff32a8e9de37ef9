import { randomUUID } from 'node:crypto';
import { compileJavaPattern, StrideError } from '@stride/protocol';
import type { Registration } from '@stride/protocol';
import { after } from '@stride/system';
import { describeCriteria, score } from './matching.ts';
import type { Wanted } from './matching.ts';
import type { Grant, TokenStore } from './token-store.ts';

export interface SelectRequest extends Wanted {
  /** The longest wait, counted from the start, while matching tokens exist but are all held. */
  busyTimeoutMs: number;
  /** The same while none exists. */
  noMatchTimeoutMs: number;
  signal?: AbortSignal | undefined;
  /** Called if the request has to wait. */
  onWait?: (() => void) | undefined;
}

interface Waiter {
  request: SelectRequest;
  arrival: number;
  startMs: number;
  settle: (outcome: Grant | Error) => void;
  cancelTimer?: () => void;
}

/** The requests that want the same, oldest first. */
interface Queue {
  key: string;
  wanted: Wanted;
  waiters: Set<Waiter>;
  /** Waiters whose time limit has yet to be set for what `hasMatch` says. */
  untimed: Set<Waiter>;
  hasMatch: boolean | undefined;
  scores: Map<string, number | undefined>;
}

/** Matches requests to tokens. Requests are served in order of arrival, and woken by events. */
export class TokenPool {
  readonly #store: TokenStore;
  readonly #queues = new Map<string, Queue>();
  readonly #id = randomUUID();
  #arrivals = 0;
  #isServing = false;
  #hasNews = false;

  constructor(store: TokenStore) {
    this.#store = store;
  }

  /** Adds an agent or renews it. A pattern that does not compile refuses the whole registration. */
  async register({ agentRef, tokens }: Registration, expiresAtMs: number): Promise<void> {
    const grouped = tokens.map(({ id, attributes, selectionPatterns }) => {
      const group = { attributes: attributes ?? {}, patterns: selectionPatterns ?? {} };
      return { id, group: { ...group, key: JSON.stringify(group) } };
    });
    const patterns = grouped.flatMap(({ group }) => Object.values(group.patterns).map((one) => one.selectionPattern));
    await Promise.all([...new Set(patterns)].map(compileJavaPattern));
    if (await this.#store.putAgent(agentRef, grouped, expiresAtMs)) this.#wake();
  }

  async removeAgent(agentId: string): Promise<void> {
    await this.#store.removeAgent(agentId);
    this.#wake();
  }

  expiredAgents(nowMs: number): Promise<string[]> {
    return this.#store.expiredAgents(nowMs);
  }

  async setMaintenance(tokenId: string, isOn: boolean): Promise<boolean> {
    const isKnown = await this.#store.setMaintenance(tokenId, isOn);
    this.#wake();
    return isKnown;
  }

  /** Rejects with `NO_MATCHING_TOKEN`, `ALL_TOKENS_BUSY`, or the signal's reason. */
  select(request: SelectRequest): Promise<Grant> {
    const { signal } = request;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const queue = this.#queueFor(request);
      const onAbort = () => waiter.settle(signal?.reason);
      const settle = (outcome: Grant | Error) => {
        waiter.cancelTimer?.();
        signal?.removeEventListener('abort', onAbort);
        queue.waiters.delete(waiter);
        queue.untimed.delete(waiter);
        if (queue.waiters.size === 0) this.#queues.delete(queue.key);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      const waiter: Waiter = { request, arrival: ++this.#arrivals, startMs: performance.now(), settle };
      signal?.addEventListener('abort', onAbort);
      queue.waiters.add(waiter);
      queue.untimed.add(waiter);
      this.#wake();
    });
  }

  async giveBack(grant: Grant): Promise<void> {
    await this.#store.free(grant);
    this.#wake();
  }

  #queueFor({ attributes, criteria }: Wanted): Queue {
    const key = JSON.stringify([attributes, criteria]);
    let queue = this.#queues.get(key);
    if (!queue) {
      const wanted = { attributes, criteria };
      queue = { key, wanted, waiters: new Set(), untimed: new Set(), hasMatch: undefined, scores: new Map() };
      this.#queues.set(key, queue);
    }
    return queue;
  }

  /** Only one round runs at a time, which keeps the order. News during a round starts another. */
  #wake(): void {
    this.#hasNews = true;
    if (!this.#isServing && this.#queues.size > 0) void this.#serve();
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    const starved = new Set<Queue>();
    for (;;) {
      if (this.#hasNews) starved.clear();
      this.#hasNews = false;
      const next = this.#oldest(starved);
      if (!next) break;
      const { queue, waiter } = next;
      try {
        if (!(await this.#tryToServe(queue, waiter))) starved.add(queue);
      } catch (error) {
        if (queue.waiters.has(waiter)) waiter.settle(error instanceof Error ? error : new Error(String(error)));
      }
    }
    this.#isServing = false;
  }

  #oldest(starved: Set<Queue>): { queue: Queue; waiter: Waiter } | undefined {
    let oldest: { queue: Queue; waiter: Waiter } | undefined;
    for (const queue of this.#queues.values()) {
      const [waiter] = queue.waiters;
      if (waiter && !starved.has(queue) && waiter.arrival < (oldest?.waiter.arrival ?? Infinity))
        oldest = { queue, waiter };
    }
    return oldest;
  }

  async #tryToServe(queue: Queue, waiter: Waiter): Promise<boolean> {
    const groupKeys = await this.#matchingGroups(queue);
    const grant = await this.#store.claim(groupKeys, `${this.#id}-${waiter.arrival}`);
    if (!grant) {
      this.#setTimeLimits(queue, groupKeys.length > 0);
      return false;
    }
    // The request may have timed out or been aborted while the store was asked.
    if (queue.waiters.has(waiter)) waiter.settle(grant);
    else await this.giveBack(grant);
    return true;
  }

  /** The best first. */
  async #matchingGroups({ wanted, scores }: Queue): Promise<string[]> {
    const groups = await this.#store.groups();
    for (const group of groups) if (!scores.has(group.key)) scores.set(group.key, await score(wanted, group));
    const matching = groups.map(({ key }) => key).filter((key) => scores.get(key) !== undefined);
    return matching.sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
  }

  #setTimeLimits(queue: Queue, hasMatch: boolean): void {
    const waiters = [...(hasMatch === queue.hasMatch ? queue.untimed : queue.waiters)];
    queue.hasMatch = hasMatch;
    queue.untimed.clear();
    for (const waiter of waiters) {
      const { request, startMs, cancelTimer } = waiter;
      const limitMs = hasMatch ? request.busyTimeoutMs : request.noMatchTimeoutMs;
      cancelTimer?.();
      waiter.cancelTimer = after(startMs + limitMs - performance.now(), () =>
        waiter.settle(timedOut(request, hasMatch)),
      );
      if (!cancelTimer) request.onWait?.();
    }
  }
}

function timedOut({ criteria, busyTimeoutMs }: SelectRequest, hasMatch: boolean): StrideError {
  const start = `Not able to find any agent token matching ${describeCriteria(criteria)}`;
  return hasMatch
    ? new StrideError('ALL_TOKENS_BUSY', `${start}: all that match were busy for ${busyTimeoutMs}ms.`)
    : new StrideError('NO_MATCHING_TOKEN', `${start}: no connected agent matches.`);
}
