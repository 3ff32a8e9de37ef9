import type { Grid } from '@stride/grid';
import { InputError, isObject } from '@stride/protocol';
import type { Attributes } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Server } from '@stride/service';
import { describeCriteria, stateOf, TOKEN_STATES } from '@stride/tokens';
import type { TokenPool, TokenView, Wanted } from '@stride/tokens';
import * as z from 'zod';
import type { ApiOptions } from './api-options.ts';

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

/** No names means every agent. */
const chosenAgents = z.object({ agents: z.array(z.string().min(1)) });

/** Our own routes for operators, which `stride grid` and the console call. */
export function addGridAdminRoutes(server: Server, api: ApiOptions, grid: Grid): void {
  const { pool } = grid;
  server.get('/rest/grid/status', api, () => statusOf(grid));

  for (const action of ['drain', 'resume', 'clear-errors']) {
    server.post(`/rest/grid/${action}`, api, async ({ body }) => {
      const tokens = choose((await pool.list()).tokens, parseMessage(chosenAgents, body).agents);
      for (const { id, error } of tokens) {
        if (action !== 'clear-errors') await grid.setMaintenance(id, action === 'drain');
        if (error && action !== 'drain') await pool.update(id, { error: false });
      }
      const ids = new Set(tokens.map(({ agent }) => agent.agentId));
      return { agents: (await statusOf(grid)).agents.filter(({ id }) => ids.has(id)) };
    });
  }
}

export function countStates(tokens: TokenView[]): Record<string, number> {
  const counts = Object.fromEntries(TOKEN_STATES.map((state) => [state as string, 0]));
  for (const token of tokens) counts[stateOf(token)] = (counts[stateOf(token)] ?? 0) + 1;
  return counts;
}

/** An agent is named by its id or the start of it, by its URL, or by its own host, also behind a proxy. */
function choose(tokens: TokenView[], names: string[]): TokenView[] {
  const chosen = names.flatMap((name) => {
    const named = tokens.filter(({ agent: { agentId, agentUrl, localAgentUrl } }) => {
      const { host, hostname } = new URL(localAgentUrl ?? agentUrl);
      const outboundHost = outboundHostOf(agentUrl);
      return (
        [agentId, agentUrl, `${agentUrl}/`, localAgentUrl, host, outboundHost ?? hostname].includes(name) ||
        (name.length >= 8 && agentId.startsWith(name))
      );
    });
    if (named.length > 0) return named;
    throw new InputError('NO_SUCH_AGENT', `No agent is named '${name}'.`, {
      hint: "Give an id, URL or host from 'stride grid status'.",
    });
  });
  return names.length === 0 ? tokens : [...new Set(chosen)];
}

export function outboundHostOf(agentUrl: string): string | undefined {
  return /\/([^/]*)-outbound-[^/]*$/.exec(agentUrl)?.[1];
}

async function statusOf({ pool }: Grid): Promise<GridStatus> {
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
