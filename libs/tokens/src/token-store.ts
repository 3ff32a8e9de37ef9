import type { AgentRef, Attributes, Criteria } from '@stride/protocol';

/** Tokens with the same attributes and patterns. Matching is done once for each group, not for each token. */
export interface TokenGroup {
  key: string;
  attributes: Attributes;
  patterns: Criteria;
  /** Each of its tokens also has `$agentid` and `$tokenid`. */
  hasOwnIds?: true;
}

/** Before a token's id, it makes a key that stands for that token alone wherever a store takes the keys of groups. */
export const ONE_TOKEN = '@';

export interface Hold {
  /** Only this request can free the token, and doing so twice is harmless. */
  requestId: string;
  /** JSON text, opaque to the store. */
  owner: string;
  /** By the store's clock, so that it orders the holders of one token. */
  sinceMs: number;
}

export interface TokenFlags {
  /** JSON text, or false for none. */
  error: string | false;
  maintenance: boolean;
  /** Expired or invalidated: it is removed as soon as nobody holds it. */
  doomed: boolean;
}

export interface TokenView extends TokenFlags {
  id: string;
  agent: AgentRef;
  groupKey: string;
  hold: Hold | undefined;
}

export const TOKEN_STATES = ['FREE', 'IN_USE', 'ERROR', 'MAINTENANCE_REQUESTED', 'MAINTENANCE'] as const;

export function stateOf({
  error,
  maintenance,
  hold,
}: Pick<TokenView, 'error' | 'maintenance' | 'hold'>): (typeof TOKEN_STATES)[number] {
  if (error !== false) return 'ERROR';
  if (maintenance) return hold ? 'MAINTENANCE_REQUESTED' : 'MAINTENANCE';
  return hold ? 'IN_USE' : 'FREE';
}

export function isInService({ error, maintenance, doomed }: TokenFlags): boolean {
  return error === false && !maintenance && !doomed;
}

export interface AgentEntry {
  ref: AgentRef;
  /** Equal for two heartbeats that say the same. */
  digest: string;
  groups: TokenGroup[];
  tokens: { id: string; groupKey: string; maintenance: boolean }[];
}

export interface Claim {
  groupKeys: readonly string[];
  /** That of the groups from which the keys were chosen. */
  version: string;
  /** Grants a token even if the groups have changed since, and says `stale` only in place of `none`. */
  mayBeStale: boolean;
  requestId: string;
  owner: string;
  /** 0 for a grant that lasts until it is returned. */
  leaseMs: number;
}

export type ClaimOutcome = TokenView | 'none' | 'stale' | 'recovering';

export type Renewal = Hold & { tokenId: string; leaseMs: number };

export type StoreEvent =
  /** A token may have become free, or the groups have changed. */
  | { type: 'changed' }
  | { type: 'agent-gone'; agentId: string; reason: string }
  | { type: 'notice'; poolId: string; text: string };

/**
 * The state of a grid's tokens, which the pools of all replicas share. Each method is one atomic change that is
 * harmless when repeated. None decides anything that a pool could.
 */
export interface TokenStore {
  /** Why the store cannot be reached at present. */
  readonly problem?: string | undefined;
  subscribe(listener: (event: StoreEvent) => void): void;
  /** The cheap heartbeat. Resolves to false if the agent must be put in full. */
  renewAgent(agentId: string, digest: string, ttlMs: number): Promise<boolean>;
  /** Adds what is new and changes nothing known. Tokens left out expire, and an earlier agent at the URL is removed. */
  putAgent(entry: AgentEntry, ttlMs: number): Promise<void>;
  /** Removes its tokens too, held or not. */
  removeAgent(agentId: string, reason: string): Promise<void>;
  /** The groups that have a token in service, free or held. The version changes with the tokens in service. */
  groups(): Promise<{ version: string; groups: TokenGroup[] }>;
  /** How many agents have a token in service in any of the groups. */
  countAgents(groupKeys: readonly string[]): Promise<number>;
  /** Takes a free token of the least loaded agent that has one in any of the groups. */
  claim(claim: Claim): Promise<ClaimOutcome>;
  /** Without a request id, it only keeps a holder from claiming the token again after a loss of state. */
  free(tokenId: string, requestId: string | undefined): Promise<void>;
  /** With `leaseMs`, a hold that has no end gets one. Resolves to the token as it was, if it is known. */
  update(tokenId: string, flags: Partial<TokenFlags>, leaseMs?: number): Promise<TokenView | undefined>;
  /** Extends leases, and after a loss of state restores them. Resolves to the ids of the requests that hold nothing. */
  renew(renewals: readonly Renewal[]): Promise<string[]>;
  /** Removes what has expired. Resolves to tokens whose lease has run out, which the caller has `graceMs` to free. */
  expire(graceMs: number): Promise<TokenView[]>;
  list(): Promise<{ tokens: TokenView[]; groups: TokenGroup[] }>;
  /** Shows a text to every pool, until it is replaced or its time is up. An empty one removes it. */
  post(poolId: string, text: string, ttlMs: number): Promise<void>;
  notices(): Promise<Record<string, string>>;
  close(): Promise<void>;
}

export const EXPIRED = 'stopped sending heartbeats';
export const REPLACED = 'was restarted';
