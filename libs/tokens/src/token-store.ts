import type { AgentRef, Attributes, Criteria } from '@stride/protocol';

/** Tokens with the same attributes and patterns. Matching is done once for each group, not for each token. */
export interface TokenGroup {
  key: string;
  attributes: Attributes;
  patterns: Criteria;
}

export interface Grant {
  /** Names the request, so that only its holder can free the token, and doing so twice is harmless. */
  requestId: string;
  tokenId: string;
  agent: AgentRef;
  group: TokenGroup;
}

/** The state of a grid's tokens. Each method is one atomic change, and none decides anything. */
export interface TokenStore {
  /** Adds what is new, and renews the agent. Resolves to whether any token was new. */
  putAgent(agent: AgentRef, tokens: { id: string; group: TokenGroup }[], expiresAtMs: number): Promise<boolean>;
  /** Removes an agent and its tokens, held or not. */
  removeAgent(agentId: string): Promise<void>;
  expiredAgents(nowMs: number): Promise<string[]>;
  /** The groups that have a token in service, free or held. */
  groups(): Promise<TokenGroup[]>;
  /** Takes a free token of the first group that has one. */
  claim(groupKeys: readonly string[], requestId: string): Promise<Grant | undefined>;
  free(grant: Grant): Promise<void>;
  /** A held token goes into maintenance when it is freed. Resolves to false for an unknown token. */
  setMaintenance(tokenId: string, isOn: boolean): Promise<boolean>;
}
