import { PROXY_NAME } from '@stride/protocol';
import type { Attributes } from '@stride/protocol';
import { timeSlicer } from '@stride/system';
import { LEASED_OWNER_FIELD, score, stateOf } from '@stride/tokens';
import type { TokenGroup, TokenPool, TokenView } from '@stride/tokens';
import type { AgentAnswer, AgentRow, CacheFigures, GridAnswer, Holder, Site, Waiting } from '@stride/web-ui';
import { notFound } from '../rest/api-options.ts';
import {
  commonAttributes,
  countStates,
  outboundHostOf,
  textIn,
  tokensByAgent,
  waitingIn,
} from '../rest/grid-admin-routes.ts';
import type { CacheUses } from './cache-uses.ts';
import { pageOf } from './list-query.ts';
import type { ListQuery } from './list-query.ts';

interface Agent {
  id: string;
  name: string;
  proxy: string | undefined;
  tokens: TokenView[];
}

type AttributesOf = Map<string, Attributes>;

/** Those that have waited longest. Each is matched against every group. */
const MAX_WAITING = 20;
const byName = new Intl.Collator('en', { numeric: true }).compare;

/** The totals of the grid, and one page of its agents. Its size does not grow with the grid. */
export async function gridAnswer(
  pool: TokenPool,
  cacheUses: CacheUses,
  cache: CacheFigures,
  query: ListQuery,
): Promise<GridAnswer> {
  const { tokens, groups } = await pool.list();
  const attributesOf: AttributesOf = new Map(groups.map(({ key, attributes }) => [key, attributes]));
  const usesOf = cacheUses.read();
  const bySite = new Map<string | undefined, Agent[]>();
  for (const own of tokensByAgent(tokens)) {
    const agent = agentOf(own, attributesOf);
    if (!bySite.get(agent.proxy)?.push(agent)) bySite.set(agent.proxy, [agent]);
  }
  const sites = [...bySite].sort(([a = ''], [b = '']) => byName(a, b));
  const chosen = sites
    .filter(([proxy]) => query.proxy === undefined || proxy === query.proxy)
    .flatMap(([, agents]) =>
      agents.filter((agent) => passes(agent, query, attributesOf)).sort((a, b) => byName(a.name, b.name)),
    );
  const siteOf = ([proxy, agents]: (typeof sites)[number]): Site => ({
    proxy,
    agents: agents.length,
    tokens: countStates(agents.flatMap((agent) => agent.tokens)),
    cache: proxy === undefined ? undefined : usesOf(agents.map(({ id }) => id)).findLast((use) => use.proxy === proxy),
  });
  const waiting = waitingIn(pool).sort((a, b) => b.waitedMs - a.waitedMs);
  return {
    tokens: countStates(tokens),
    cache,
    sites: sites.map(siteOf),
    waitingCount: waiting.reduce((sum, { count }) => sum + count, 0),
    waiting: await explain(waiting.slice(0, MAX_WAITING), tokens, groups),
    total: chosen.length,
    agents: pageOf(chosen, query).map((agent) => rowOf(agent, attributesOf, usesOf)),
  };
}

export async function agentAnswer(
  pool: TokenPool,
  cacheUses: CacheUses,
  id: string,
  query: ListQuery,
): Promise<AgentAnswer> {
  const { tokens, groups } = await pool.list();
  const attributesOf: AttributesOf = new Map(groups.map(({ key, attributes }) => [key, attributes]));
  const [own] = tokensByAgent(tokens.filter(({ agent }) => agent.agentId === id));
  if (!own) throw notFound('agent', id);
  const agent = rowOf(agentOf(own, attributesOf), attributesOf, cacheUses.read());
  const urgency = (token: TokenView) => (token.error ? 0 : token.hold ? 1 : 2);
  own.sort((a, b) => urgency(a) - urgency(b) || (a.hold?.sinceMs ?? 0) - (b.hold?.sinceMs ?? 0) || byName(a.id, b.id));
  const isOwn = ([name]: [string, string]) => name !== PROXY_NAME && !Object.hasOwn(agent.attributes, name);
  return {
    agent,
    total: own.length,
    tokens: pageOf(own, query).map((token) => ({
      id: token.id,
      state: stateOf(token),
      attributes: Object.fromEntries(Object.entries(attributesOf.get(token.groupKey) ?? {}).filter(isOwn)),
      holder: holderOf(token),
      error: errorOf(token),
    })),
  };
}

function agentOf(tokens: [TokenView, ...TokenView[]], attributesOf: AttributesOf): Agent {
  const [{ agent, groupKey }] = tokens;
  const url = agent.localAgentUrl ?? agent.agentUrl;
  const dialledFrom = outboundHostOf(url) ?? outboundHostOf(agent.agentUrl);
  const name = dialledFrom === undefined ? url.replace(/^\w+:\/\/|\/$/g, '') : `${dialledFrom} (outbound)`;
  return { id: agent.agentId, name, proxy: attributesOf.get(groupKey)?.[PROXY_NAME], tokens };
}

function passes({ id, name, tokens }: Agent, { state, finds }: ListQuery, attributesOf: AttributesOf): boolean {
  if (state && !tokens.some((token) => stateOf(token) === state)) return false;
  if (!finds) return true;
  const groupKeys = [...new Set(tokens.map(({ groupKey }) => groupKey))];
  const attributes = groupKeys.flatMap((key) =>
    Object.entries(attributesOf.get(key) ?? {}).map((pair) => pair.join('=')),
  );
  const owners = [...new Set(tokens.flatMap(({ hold }) => hold?.owner ?? []))];
  return finds([id, name, ...attributes, ...owners.map((owner) => textIn(owner, 'name'))]);
}

function rowOf(
  { id, name, proxy, tokens }: Agent,
  attributesOf: AttributesOf,
  usesOf: ReturnType<CacheUses['read']>,
): AgentRow {
  const held = tokens.filter(({ hold }) => hold).sort((a, b) => (a.hold?.sinceMs ?? 0) - (b.hold?.sinceMs ?? 0));
  const { [PROXY_NAME]: _proxy, ...attributes } = commonAttributes(tokens, attributesOf);
  return {
    id,
    name,
    proxy,
    attributes,
    tokens: countStates(tokens),
    holder: held[0] && holderOf(held[0]),
    held: held.length,
    error: tokens.map(errorOf).find(Boolean),
    cache: usesOf([id]).find((use) => use.proxy === undefined),
  };
}

function holderOf({ hold }: TokenView): Holder | undefined {
  if (!hold) return undefined;
  const { owner, sinceMs } = hold;
  return {
    name: textIn(owner, 'name'),
    executionId: textIn(owner, LEASED_OWNER_FIELD),
    heldForMs: Math.max(0, Date.now() - sinceMs),
  };
}

function errorOf({ error }: TokenView): string | undefined {
  return error ? textIn(error, 'errorMessage')?.slice(0, 2_000) || 'No reason was given.' : undefined;
}

async function explain(
  waiting: ReturnType<typeof waitingIn>,
  tokens: TokenView[],
  groups: TokenGroup[],
): Promise<Waiting[]> {
  const explained: Waiting[] = [];
  const breathe = timeSlicer();
  for (const { wanted, ...rest } of waiting) {
    const keys = new Set<string>();
    for (const group of groups) if ((await score(wanted, group)) !== undefined) keys.add(group.key);
    explained.push({ ...rest, matching: countStates(tokens.filter(({ groupKey }) => keys.has(groupKey))) });
    await breathe();
  }
  return explained;
}
