import type { Grid } from '@stride/grid';
import { isObject } from '@stride/protocol';
import type { AgentRef, Attributes } from '@stride/protocol';
import { describeCriteria, stateOf, TOKEN_STATES } from '@stride/tokens';
import type { TokenPool, TokenView, Wanted } from '@stride/tokens';

export interface AgentStatus {
  id: string;
  url: string;
  /** Those that all its tokens have. */
  attributes: Attributes;
  /** How many are in each state. */
  tokens: Record<string, number>;
  holders: { token: string; name: string | undefined; heldForMs: number }[];
  errors: string[];
}

export interface GridStatus {
  agents: AgentStatus[];
  waiting: { criteria: string; count: number; waitedMs: number }[];
}

export async function statusOf({ pool }: Grid): Promise<GridStatus> {
  const { tokens, groups } = await pool.list();
  const attributesOf = new Map(groups.map(({ key, attributes }) => [key, attributes]));
  const agents = tokensByAgent(tokens).map((own): AgentStatus => {
    const [{ agent }] = own;
    return {
      id: agent.agentId,
      url: agent.agentUrl,
      attributes: commonAttributes(own, attributesOf),
      tokens: countStates(own),
      holders: own.flatMap(({ id, hold }) =>
        hold ? { token: id, name: textIn(hold.owner, 'name'), heldForMs: Date.now() - hold.sinceMs } : [],
      ),
      errors: [...new Set(own.flatMap(({ error }) => (error ? (textIn(error, 'errorMessage') ?? '') : [])))],
    };
  });

  const waiting = waitingIn(pool).map(({ criteria, count, waitedMs }) => ({ criteria, count, waitedMs }));
  return { agents: agents.sort((a, b) => a.url.localeCompare(b.url)), waiting };
}

export function tokensByAgent(tokens: TokenView[]): [TokenView, ...TokenView[]][] {
  const byAgent = new Map<string, [TokenView, ...TokenView[]]>();
  for (const token of tokens)
    if (!byAgent.get(token.agent.agentId)?.push(token)) byAgent.set(token.agent.agentId, [token]);
  return [...byAgent.values()];
}

export function commonAttributes(tokens: TokenView[], attributesOf: Map<string, Attributes>): Attributes {
  const [first = {}, ...rest] = [...new Set(tokens.map(({ groupKey }) => attributesOf.get(groupKey)))];
  return Object.fromEntries(
    Object.entries(first).filter(([name, value]) => rest.every((other) => other?.[name] === value)),
  );
}

/** The requests of all replicas, by their criteria. */
export function waitingIn(pool: TokenPool): (GridStatus['waiting'][number] & { wanted: Wanted })[] {
  const waiting = new Map<string, ReturnType<typeof waitingIn>[number]>();
  for (const wanted of [...pool.waiting.here, ...pool.waiting.elsewhere]) {
    const criteria = describeCriteria(wanted.criteria);
    const { count = 0, waitedMs = 0 } = waiting.get(criteria) ?? {};
    waiting.set(criteria, {
      criteria,
      wanted,
      count: count + wanted.count,
      waitedMs: Math.max(waitedMs, Math.round(Date.now() - wanted.sinceMs)),
    });
  }
  return [...waiting.values()];
}

export function textIn(json: string, field: string): string | undefined {
  const value: unknown = JSON.parse(json);
  return isObject(value) && typeof value[field] === 'string' ? value[field] : undefined;
}

export function countStates(tokens: TokenView[]): Record<string, number> {
  const counts = Object.fromEntries(TOKEN_STATES.map((state) => [state as string, 0]));
  for (const token of tokens) counts[stateOf(token)] = (counts[stateOf(token)] ?? 0) + 1;
  return counts;
}

export function agentsOf(tokens: TokenView[]): AgentRef[] {
  return tokensByAgent(tokens).map(([{ agent }]) => agent);
}

export function outboundHostOf(agentUrl: string): string | undefined {
  return /\/([^/]*)-outbound-[^/]*$/.exec(agentUrl)?.[1];
}
