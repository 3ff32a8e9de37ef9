import type { AgentRef } from '@stride/protocol';
import { LoadOrder } from './load-order.ts';
import { EXPIRED, isInService, ONE_TOKEN, REPLACED } from './token-store.ts';
import type {
  AgentEntry,
  Claim,
  ClaimOutcome,
  Renewal,
  StoreEvent,
  TokenFlags,
  TokenGroup,
  TokenStore,
  TokenView,
} from './token-store.ts';

interface AgentState {
  ref: AgentRef;
  digest: string;
  expiresAtMs: number;
  tokens: Set<TokenState>;
  held: Set<TokenState>;
  /** By group. */
  free: Map<GroupState, Set<TokenState>>;
}

interface GroupState {
  group: TokenGroup;
  size: number;
  inService: Set<TokenState>;
  /** The agents that have a free token in it. */
  offers: LoadOrder<AgentState>;
}

interface TokenState {
  view: TokenView;
  agent: AgentState;
  group: GroupState;
}

/** The store of a single process. */
export class MemoryTokenStore implements TokenStore {
  readonly #agents = new Map<string, AgentState>();
  readonly #agentsByUrl = new Map<string, string>();
  readonly #tokens = new Map<string, TokenState>();
  readonly #groups = new Map<string, GroupState>();
  readonly #leaseEnds = new Map<TokenState, number>();
  readonly #leftOutEnds = new Map<TokenState, number>();
  readonly #notices = new Map<string, { text: string; endMs: number }>();
  readonly #listeners: ((event: StoreEvent) => void)[] = [];
  #version = 0;

  subscribe(listener: (event: StoreEvent) => void): void {
    this.#listeners.push(listener);
  }

  async renewAgent(agentId: string, digest: string, ttlMs: number): Promise<boolean> {
    const agent = this.#agents.get(agentId);
    if (agent?.digest !== digest) return false;
    agent.expiresAtMs = Date.now() + ttlMs;
    return true;
  }

  async putAgent({ ref, digest, groups, tokens }: AgentEntry, ttlMs: number): Promise<void> {
    const agent = this.#agents.get(ref.agentId) ?? this.#addAgent(ref);
    for (const token of agent.tokens)
      if (!this.#leftOutEnds.has(token)) this.#leftOutEnds.set(token, agent.expiresAtMs);
    const groupsByKey = new Map(groups.map((group) => [group.key, group]));
    for (const { id, groupKey, maintenance } of tokens) {
      const [known, group] = [this.#tokens.get(id), groupsByKey.get(groupKey)];
      if (known) this.#leftOutEnds.delete(known);
      else if (group)
        this.#addToken(
          { id, agent: agent.ref, groupKey, maintenance, error: false, doomed: false, hold: undefined },
          agent,
          group,
        );
    }
    Object.assign(agent, { digest, expiresAtMs: Date.now() + ttlMs });
    this.#emit({ type: 'changed' });
  }

  async removeAgent(agentId: string, reason: string): Promise<void> {
    this.#removeAgent(agentId, reason);
  }

  async groups(): Promise<{ version: string; groups: TokenGroup[] }> {
    const inService = [...this.#groups.values()].filter((state) => state.inService.size > 0);
    return { version: String(this.#version), groups: inService.map(({ group }) => group) };
  }

  async countAgents(groupKeys: readonly string[]): Promise<number> {
    const inService = (key: string) => [...(this.#groups.get(key)?.inService ?? []), ...this.#oneToken(key)];
    return new Set(groupKeys.flatMap(inService).map(({ agent }) => agent)).size;
  }

  async claim({ groupKeys, version, mayBeStale, requestId, owner, leaseMs }: Claim): Promise<ClaimOutcome> {
    const isStale = version !== String(this.#version);
    if (isStale && !mayBeStale) return 'stale';
    let best: GroupState | undefined;
    for (const group of groupKeys.map((key) => this.#groups.get(key))) {
      if (group && group.offers.lowestLoad < (best?.offers.lowestLoad ?? Infinity)) best = group;
    }
    let [token] = (best && best.offers.next()?.free.get(best)) ?? [];
    for (const one of groupKeys.flatMap((key) => this.#oneToken(key))) {
      if (!one.view.hold && one.agent.held.size < (token?.agent.held.size ?? Infinity)) token = one;
    }
    if (!token) return isStale ? 'stale' : 'none';
    if (leaseMs > 0) this.#leaseEnds.set(token, Date.now() + leaseMs);
    this.#change(token, { hold: { requestId, owner, sinceMs: Date.now() } });
    return token.view;
  }

  async free(tokenId: string, requestId: string | undefined): Promise<void> {
    const token = this.#tokens.get(tokenId);
    if (!token?.view.hold || token.view.hold.requestId !== requestId) return;
    this.#leaseEnds.delete(token);
    this.#change(token, { hold: undefined });
    this.#emit({ type: 'changed' });
  }

  async update(tokenId: string, flags: Partial<TokenFlags>, leaseMs?: number): Promise<TokenView | undefined> {
    const token = this.#tokens.get(tokenId);
    const before = token?.view;
    if (!token || Object.keys(flags).length === 0) return before;
    if (leaseMs && before?.hold && !this.#leaseEnds.has(token)) this.#leaseEnds.set(token, Date.now() + leaseMs);
    this.#change(token, flags);
    this.#emit({ type: 'changed' });
    return before;
  }

  async renew(renewals: readonly Renewal[]): Promise<string[]> {
    return renewals.flatMap(({ tokenId, requestId, leaseMs }) => {
      const token = this.#tokens.get(tokenId);
      if (token?.view.hold?.requestId !== requestId) return requestId;
      if (leaseMs > 0) this.#leaseEnds.set(token, Date.now() + leaseMs);
      return [];
    });
  }

  async expire(graceMs: number): Promise<TokenView[]> {
    const nowMs = Date.now();
    const due = (ends: Map<TokenState, number>) =>
      [...ends].filter(([, endMs]) => endMs <= nowMs).map(([token]) => token);
    for (const [id, { expiresAtMs }] of this.#agents) if (expiresAtMs <= nowMs) this.#removeAgent(id, EXPIRED);
    for (const token of due(this.#leftOutEnds)) {
      this.#leftOutEnds.delete(token);
      this.#change(token, { doomed: true });
    }
    return due(this.#leaseEnds).map((token) => {
      // Its holder can no longer renew or free it.
      const hold = token.view.hold && { ...token.view.hold, requestId: `expired-${nowMs}` };
      this.#leaseEnds.set(token, nowMs + graceMs);
      this.#change(token, { hold });
      return token.view;
    });
  }

  async list(): Promise<{ tokens: TokenView[]; groups: TokenGroup[] }> {
    return {
      tokens: [...this.#tokens.values()].map(({ view }) => view),
      groups: [...this.#groups.values()].map(({ group }) => group),
    };
  }

  async post(poolId: string, text: string, ttlMs: number): Promise<void> {
    if (text) this.#notices.set(poolId, { text, endMs: Date.now() + ttlMs });
    else this.#notices.delete(poolId);
    this.#emit({ type: 'notice', poolId, text });
  }

  async notices(): Promise<Record<string, string>> {
    return Object.fromEntries(
      [...this.#notices].filter(([, { endMs }]) => endMs > Date.now()).map(([id, { text }]) => [id, text]),
    );
  }

  async close(): Promise<void> {}

  /** The token that a key stands for, if it is that kind of key and the token is in service. */
  #oneToken(key: string): TokenState[] {
    const token = key.startsWith(ONE_TOKEN) ? this.#tokens.get(key.slice(ONE_TOKEN.length)) : undefined;
    return token && isInService(token.view) ? [token] : [];
  }

  #addAgent(ref: AgentRef): AgentState {
    this.#removeAgent(this.#agentsByUrl.get(ref.agentUrl) ?? '', REPLACED);
    const agent = {
      ref,
      digest: '',
      expiresAtMs: 0,
      tokens: new Set<TokenState>(),
      held: new Set<TokenState>(),
      free: new Map(),
    };
    this.#agents.set(ref.agentId, agent);
    this.#agentsByUrl.set(ref.agentUrl, ref.agentId);
    return agent;
  }

  #removeAgent(agentId: string, reason: string): void {
    const agent = this.#agents.get(agentId);
    if (!agent) return;
    for (const token of agent.tokens) this.#change(token, { doomed: true, hold: undefined });
    this.#agents.delete(agentId);
    this.#agentsByUrl.delete(agent.ref.agentUrl);
    this.#emit({ type: 'agent-gone', agentId, reason });
  }

  #addToken(view: TokenView, agent: AgentState, group: TokenGroup): void {
    const state = this.#groups.get(group.key) ?? { group, size: 0, inService: new Set(), offers: new LoadOrder() };
    const token = { view, agent, group: state };
    state.size++;
    this.#groups.set(group.key, state);
    this.#tokens.set(view.id, token);
    agent.tokens.add(token);
    this.#change(token, {});
  }

  /** Changes a token, and brings every index into line with it. */
  #change(token: TokenState, changes: Partial<TokenView>): void {
    const { agent, group } = token;
    const { doomed, hold } = (token.view = { ...token.view, ...changes });
    const isServing = isInService(token.view);
    if (isServing !== group.inService.has(token)) this.#version++;
    group.inService[isServing ? 'add' : 'delete'](token);
    agent.held[hold ? 'add' : 'delete'](token);
    const free = agent.free.get(group) ?? new Set();
    free[isServing && !hold ? 'add' : 'delete'](token);
    agent.free.set(group, free);
    for (const [{ offers }, tokens] of agent.free) offers.set(agent, tokens.size > 0 ? agent.held.size : undefined);
    if (free.size === 0) agent.free.delete(group);
    if (!doomed || hold) return;

    this.#tokens.delete(token.view.id);
    for (const index of [agent.tokens, this.#leaseEnds, this.#leftOutEnds]) index.delete(token);
    if (--group.size === 0) this.#groups.delete(group.group.key);
    // The next heartbeat is then read in full, and brings the token back.
    agent.digest = '';
  }

  #emit(event: StoreEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}
