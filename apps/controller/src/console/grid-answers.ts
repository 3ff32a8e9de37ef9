import { PROXY_NAME } from '@stride/protocol';
import { timeSlicer } from '@stride/system';
import { asksForIds, groupOfToken, LEASED_OWNER_FIELD, score, stateOf, TOKEN_STATES } from '@stride/tokens';
import type { TokenGroup, TokenPool, TokenView } from '@stride/tokens';
import type { AgentAnswer, AgentRow, GridAnswer, Holder, Site, TokenCounts, Waiting } from '@stride/web-ui';
import { notFound } from '../rest/api-options.ts';
import { commonAttributes, countStates, textIn, waitingIn } from '../grid-status.ts';
import type { CacheUses } from './cache-uses.ts';
import { byName, wordsOf } from './grid-picture.ts';
import type { Agent, GridPicture } from './grid-picture.ts';
import { pageOf } from './list-query.ts';
import type { ListQuery } from './list-query.ts';

type UsesOf = ReturnType<CacheUses['read']>;

/** Those that have waited longest. Each is matched against every group. */
const MAX_WAITING = 20;

/** The totals of the grid, and one page of its agents. Its size does not grow with the grid. */
export async function gridAnswer(
  picture: GridPicture,
  pool: TokenPool,
  usesOf: UsesOf,
  query: ListQuery,
): Promise<Omit<GridAnswer, 'cache'>> {
  const { state, proxy, finds } = query;
  const breathe = timeSlicer();
  const bySite = new Map<string | undefined, Agent[]>();
  const chosen: Agent[] = [];
  for (const agent of picture.agents) {
    await breathe();
    if (!bySite.get(agent.proxy)?.push(agent)) bySite.set(agent.proxy, [agent]);
    const isOut = (proxy !== undefined && agent.proxy !== proxy) || (state && !agent.counts[state]);
    if (!isOut && (!finds || finds([wordsOf(agent, picture)]))) chosen.push(agent);
  }
  const siteOf = ([name, agents]: [string | undefined, Agent[]]): Site => ({
    proxy: name,
    agents: agents.length,
    tokens: sumOfCounts(agents),
    cache: name === undefined ? undefined : usesOf(agents.map(({ id }) => id)).findLast((use) => use.proxy === name),
  });
  const waiting = waitingIn(pool).sort((a, b) => b.waitedMs - a.waitedMs);
  return {
    tokens: sumOfCounts(picture.agents),
    sites: [...bySite].map(siteOf),
    waitingCount: waiting.reduce((sum, { count }) => sum + count, 0),
    waiting: await explain(waiting.slice(0, MAX_WAITING), picture),
    total: chosen.length,
    agents: pageOf(chosen, query).map((agent) => rowOf(agent, picture, usesOf)),
  };
}

export function agentAnswer(picture: GridPicture, usesOf: UsesOf, id: string, query: ListQuery): AgentAnswer {
  const { agents, attributesOf } = picture;
  const found = agents.find((one) => one.id === id);
  if (!found) throw notFound('agent', id);
  const [agent, own] = [rowOf(found, picture, usesOf), [...found.tokens]];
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

function sumOfCounts(agents: Agent[]): TokenCounts {
  return Object.fromEntries(
    TOKEN_STATES.map((state) => [state, agents.reduce((sum, { counts }) => sum + (counts[state] ?? 0), 0)]),
  );
}

function rowOf({ id, name, proxy, tokens, counts }: Agent, { attributesOf }: GridPicture, usesOf: UsesOf): AgentRow {
  const held = tokens.filter(({ hold }) => hold).sort((a, b) => (a.hold?.sinceMs ?? 0) - (b.hold?.sinceMs ?? 0));
  const { [PROXY_NAME]: _proxy, ...attributes } = commonAttributes(tokens, attributesOf);
  return {
    id,
    name,
    proxy,
    attributes,
    tokens: counts,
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

async function explain(waiting: ReturnType<typeof waitingIn>, { tokens, groups }: GridPicture): Promise<Waiting[]> {
  const explained: Waiting[] = [];
  const breathe = timeSlicer();
  const byKey = new Map(groups.map((group) => [group.key, group]));
  for (const { wanted, ...rest } of waiting) {
    const fits = new Map<TokenGroup, boolean>();
    const matching: TokenView[] = [];
    for (const token of tokens) {
      const shared = byKey.get(token.groupKey);
      const group = shared && asksForIds(wanted) ? groupOfToken(token, shared) : shared;
      if (group && !fits.has(group)) {
        fits.set(group, (await score(wanted, group)) !== undefined);
        await breathe();
      }
      if (group && fits.get(group)) matching.push(token);
    }
    explained.push({ ...rest, matching: countStates(matching) });
  }
  return explained;
}
