import type { AgentRef } from '@stride/protocol';
import type { Grant, TokenGroup, TokenStore } from './token-store.ts';

interface GroupState {
  group: TokenGroup;
  inService: Set<TokenState>;
  free: Set<TokenState>;
}

interface TokenState {
  id: string;
  agent: AgentRef;
  group: TokenGroup;
  holder: string | undefined;
  inMaintenance: boolean;
}

export class MemoryTokenStore implements TokenStore {
  readonly #agents = new Map<string, { ref: AgentRef; tokens: TokenState[]; expiresAtMs: number }>();
  readonly #tokens = new Map<string, TokenState>();
  readonly #groups = new Map<string, GroupState>();

  async putAgent(ref: AgentRef, tokens: { id: string; group: TokenGroup }[], expiresAtMs: number): Promise<boolean> {
    const agent = this.#agents.get(ref.agentId) ?? { ref, tokens: [], expiresAtMs };
    agent.expiresAtMs = expiresAtMs;
    this.#agents.set(ref.agentId, agent);
    const countBefore = agent.tokens.length;
    for (const { id, group } of tokens) {
      if (this.#tokens.has(id)) continue;
      const token = { id, agent: agent.ref, group, holder: undefined, inMaintenance: false };
      agent.tokens.push(token);
      this.#tokens.set(id, token);
      this.#index(token);
    }
    return agent.tokens.length > countBefore;
  }

  async removeAgent(agentId: string): Promise<void> {
    for (const token of this.#agents.get(agentId)?.tokens ?? []) {
      this.#tokens.delete(token.id);
      this.#index(token);
    }
    this.#agents.delete(agentId);
  }

  async expiredAgents(nowMs: number): Promise<string[]> {
    return [...this.#agents].filter(([, { expiresAtMs }]) => expiresAtMs <= nowMs).map(([id]) => id);
  }

  async groups(): Promise<TokenGroup[]> {
    return [...this.#groups.values()].map(({ group }) => group);
  }

  async claim(groupKeys: readonly string[], requestId: string): Promise<Grant | undefined> {
    for (const key of groupKeys) {
      const [token] = this.#groups.get(key)?.free ?? [];
      if (!token) continue;
      token.holder = requestId;
      this.#index(token);
      return { requestId, tokenId: token.id, agent: token.agent, group: token.group };
    }
    return undefined;
  }

  async free({ tokenId, requestId }: Grant): Promise<void> {
    const token = this.#tokens.get(tokenId);
    if (token?.holder !== requestId) return;
    token.holder = undefined;
    this.#index(token);
  }

  async setMaintenance(tokenId: string, isOn: boolean): Promise<boolean> {
    const token = this.#tokens.get(tokenId);
    if (!token) return false;
    token.inMaintenance = isOn;
    this.#index(token);
    return true;
  }

  /** Brings the token's group into line with the token's state. */
  #index(token: TokenState): void {
    const { group } = token;
    const state = this.#groups.get(group.key) ?? { group, inService: new Set(), free: new Set() };
    const isInService = this.#tokens.has(token.id) && !token.inMaintenance;
    state.inService[isInService ? 'add' : 'delete'](token);
    state.free[isInService && token.holder === undefined ? 'add' : 'delete'](token);
    if (state.inService.size > 0) this.#groups.set(group.key, state);
    else this.#groups.delete(group.key);
  }
}
