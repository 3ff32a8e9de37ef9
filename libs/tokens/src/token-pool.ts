import { randomUUID } from 'node:crypto';
import { StrideError } from '@stride/protocol';
import type { AgentRef, Registration } from '@stride/protocol';
import { every, sha256 } from '@stride/system';
import { GroupIndex } from './group-index.ts';
import { matcherFor } from './matching.ts';
import { groupOfToken, withoutOwnIds } from './own-ids.ts';
import { isInService } from './token-store.ts';
import type { Hold, Renewal, StoreEvent, TokenFlags, TokenGroup, TokenStore, TokenView } from './token-store.ts';
import { WaitingRoom } from './waiting-room.ts';
import type { SelectRequest, WaitingGroup } from './waiting-room.ts';

export interface PoolOptions {
  store: TokenStore;
  /** How long an agent lives after its last heartbeat. */
  agentTtlMs: number;
  /** The tokens of a pool that dies are taken from it within this time. */
  leaseMs: number;
  /** Whether a token that is new to the store was put into maintenance earlier. */
  wasInMaintenance?: (agentId: string, tokenId: string) => boolean;
  onAgentGone: (agentId: string, reason: string) => void;
  /** Should end the session of a dead holder. The token is freed when it settles. */
  onLeaseEnded: (grant: Grant) => Promise<void>;
  onError: (error: unknown) => void;
}

export interface Grant extends Hold {
  tokenId: string;
  agent: AgentRef;
  group: TokenGroup;
}

/** The field that the owner of each of our own executions has. */
export const LEASED_OWNER_FIELD = 'strideExecutionId';
const TICKS_PER_LEASE = 5;
/** Longer than an agent may take to release a session. */
const RELEASE_GRACE_MS = 70_000;

/** Matches requests to tokens, and keeps its grants alive. Each replica has one, over a store that they share. */
export class TokenPool {
  readonly #options: PoolOptions;
  readonly #store: TokenStore;
  readonly #id = randomUUID();
  readonly #groups: GroupIndex;
  readonly #room: WaitingRoom;
  /** What this pool has granted, by token. It is all that is left if the store loses its state. */
  readonly #granted = new Map<string, Renewal>();
  #elsewhere = new Map<string, WaitingGroup[]>();
  #posted = '';
  #isTicking = false;
  readonly #stopTicking: () => void;

  constructor(options: PoolOptions) {
    const { store, leaseMs, agentTtlMs } = options;
    this.#options = options;
    this.#store = store;
    this.#groups = new GroupIndex(store);
    this.#room = new WaitingRoom(
      {
        groups: this.#groups,
        problem: () => store.problem,
        claim: (claim, request) => store.claim({ ...claim, owner: request.owner, leaseMs: this.#leaseFor(request) }),
        giveBack: ({ id, hold }) => void store.free(id, hold?.requestId).catch(options.onError),
        elsewhere: () => [...this.#elsewhere.values()].flat(),
        onRoundEnd: () => this.#postWaiting(false),
      },
      this.#id,
    );
    store.subscribe((event) => this.#onEvent(event));
    const periodMs = Math.min(leaseMs, agentTtlMs) / TICKS_PER_LEASE;
    let lastTickMs = Date.now();
    this.#stopTicking = every(periodMs, () => {
      // If this process was suspended, the heartbeats it missed are still waiting to be read.
      const isOnTime = Date.now() - lastTickMs < 2 * periodMs;
      lastTickMs = Date.now();
      void this.#tick(isOnTime);
    });
  }

  /** The cheap heartbeat, for a message whose text has been seen before. Resolves to false if it must be registered. */
  renewAgent(agentId: string, digest: string): Promise<boolean> {
    return this.#store.renewAgent(agentId, digest, this.#options.agentTtlMs);
  }

  /** A pattern that does not compile refuses the whole registration. */
  async register({ agentRef: ref, tokens }: Registration, digest: string): Promise<void> {
    const groups = new Map<string, TokenGroup>();
    const entries = tokens.map(({ id, attributes, selectionPatterns }) => {
      const content = { ...withoutOwnIds(attributes ?? {}, { id, agent: ref }), patterns: selectionPatterns ?? {} };
      const text = JSON.stringify(content);
      const group = groups.get(text) ?? { key: sha256(text).slice(0, 24), ...content };
      groups.set(text, group);
      return { id, groupKey: group.key, maintenance: this.#options.wasInMaintenance?.(ref.agentId, id) ?? false };
    });
    for (const { patterns } of groups.values())
      for (const one of Object.values(patterns)) await matcherFor(one.selectionPattern);
    await this.#store.putAgent(
      { ref, digest, groups: [...groups.values()], tokens: entries },
      this.#options.agentTtlMs,
    );
  }

  /** `reason` completes "The agent ...". */
  removeAgent(agentId: string, reason: string): Promise<void> {
    return this.#store.removeAgent(agentId, reason);
  }

  /** Rejects with `NO_MATCHING_TOKEN`, `ALL_TOKENS_BUSY`, or the signal's reason. */
  async select(request: SelectRequest): Promise<Grant> {
    const grant = this.#toGrant(await this.#room.enter(request));
    const { tokenId, requestId, owner, sinceMs } = grant;
    this.#granted.set(tokenId, { tokenId, requestId, owner, sinceMs, leaseMs: this.#leaseFor(request) });
    return grant;
  }

  /** False once the token has been taken away, because its lease ran out or its agent is gone. */
  isHeld({ tokenId, requestId }: Grant): boolean {
    return this.#granted.get(tokenId)?.requestId === requestId;
  }

  /** If the store cannot be reached, the lease runs out instead. */
  async giveBack(grant: Grant): Promise<void> {
    if (this.isHeld(grant)) this.#granted.delete(grant.tokenId);
    await this.#store.free(grant.tokenId, grant.requestId).catch(this.#options.onError);
  }

  /** For Step's clients, which name only the token. It cannot take a token from one of our own executions. */
  async giveBackById(tokenId: string): Promise<void> {
    // The holder is looked up first, so that a repeat after a lost reply cannot free the next holder's token.
    const { hold } = (await this.#store.update(tokenId, {})) ?? {};
    if (hold?.owner.includes(LEASED_OWNER_FIELD)) return;
    if (this.#granted.get(tokenId)?.leaseMs === 0) this.#granted.delete(tokenId);
    await this.#store.free(tokenId, hold?.requestId);
  }

  /** Resolves to the token as it was, or to undefined if it is unknown. */
  update(tokenId: string, flags: Partial<TokenFlags>): Promise<TokenView | undefined> {
    // Whoever invalidates a token that is held may well never return it.
    return this.#store.update(tokenId, flags, flags.doomed ? this.#options.agentTtlMs : undefined);
  }

  /** Takes agents' tokens away until their next heartbeat. One that is held goes when it is returned. */
  async withdraw(isMeant: (agent: AgentRef) => boolean): Promise<void> {
    const { tokens } = await this.#store.list();
    for (const token of tokens) {
      if (isInService(token) && isMeant(token.agent)) await this.#store.update(token.id, { doomed: true });
    }
  }

  list(): ReturnType<TokenStore['list']> {
    return this.#store.list();
  }

  /** Why the store cannot be reached at present. */
  get problem(): string | undefined {
    return this.#store.problem;
  }

  /** The requests that wait here, and those that wait at other replicas. */
  get waiting(): { here: WaitingGroup[]; elsewhere: WaitingGroup[] } {
    return { here: this.#room.waiting, elsewhere: [...this.#elsewhere.values()].flat() };
  }

  close(): void {
    this.#stopTicking();
    this.#room.failAll(new StrideError('GRID_STOPPING', 'The controller is stopping.'));
  }

  /** Short enough that the tick which notices its end still falls within the lease time. */
  #leaseFor({ isLeased }: SelectRequest): number {
    return isLeased ? Math.floor(this.#options.leaseMs * (1 - 1.5 / TICKS_PER_LEASE)) : 0;
  }

  #toGrant({ id, agent, groupKey, hold }: TokenView): Grant {
    const group = this.#groups.group(groupKey) ?? { key: groupKey, attributes: {}, patterns: {} };
    return {
      requestId: hold?.requestId ?? '',
      owner: hold?.owner ?? 'null',
      sinceMs: hold?.sinceMs ?? 0,
      tokenId: id,
      agent,
      group: groupOfToken({ id, agent }, group),
    };
  }

  #onEvent(event: StoreEvent): void {
    if (event.type === 'agent-gone') this.#options.onAgentGone(event.agentId, event.reason);
    if (event.type === 'notice') {
      if (event.poolId === this.#id) return;
      if (event.text) this.#elsewhere.set(event.poolId, JSON.parse(event.text));
      else this.#elsewhere.delete(event.poolId);
    }
    this.#room.wake();
  }

  /** Tells the other replicas who waits here, so that they let earlier requests go first. */
  #postWaiting(isRenewal: boolean): void {
    const { waiting } = this.#room;
    const text = waiting.length > 0 ? JSON.stringify(waiting) : '';
    if (text === this.#posted && !(isRenewal && text)) return;
    const wasSilent = this.#posted === '';
    this.#posted = text;
    this.#store.post(this.#id, text, this.#options.leaseMs / 2).then(
      // The store announces free tokens only while someone is known to wait, so one may have been missed.
      () => wasSilent && this.#room.wake(),
      () => {},
    );
  }

  async #tick(mayExpire: boolean): Promise<void> {
    if (this.#isTicking) return;
    this.#isTicking = true;
    try {
      const renewals = [...this.#granted.values()];
      const lost = new Set(await this.#store.renew(renewals));
      for (const renewal of renewals) {
        if (lost.has(renewal.requestId) && this.#granted.get(renewal.tokenId) === renewal)
          this.#granted.delete(renewal.tokenId);
      }
      for (const token of mayExpire ? await this.#store.expire(RELEASE_GRACE_MS) : [])
        void this.#reclaim(this.#toGrant(token));
      this.#postWaiting(true);
      const notices = Object.entries(await this.#store.notices()).filter(([poolId]) => poolId !== this.#id);
      this.#elsewhere = new Map(notices.map(([poolId, text]) => [poolId, JSON.parse(text)]));
      // The end of a recovery, and of a dead replica's notice, come with no event.
      this.#room.wake();
    } catch (error) {
      this.#options.onError(error);
    } finally {
      this.#isTicking = false;
    }
  }

  async #reclaim(grant: Grant): Promise<void> {
    await this.#options.onLeaseEnded(grant).catch(this.#options.onError);
    await this.giveBack(grant);
  }
}
