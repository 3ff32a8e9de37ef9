import { PROXY_NAME } from '@stride/protocol';
import type { Attributes } from '@stride/protocol';
import { timeSlicer } from '@stride/system';
import type { TokenGroup, TokenPool, TokenView } from '@stride/tokens';
import type { TokenCounts } from '@stride/web-ui';
import { countStates, outboundHostOf, textIn, tokensByAgent } from '../grid-status.ts';

export interface Agent {
  id: string;
  name: string;
  proxy: string | undefined;
  tokens: TokenView[];
  counts: TokenCounts;
  /** What a search looks in. It is made when one first does. */
  words?: string;
}

export interface GridPicture {
  tokens: TokenView[];
  groups: TokenGroup[];
  attributesOf: Map<string, Attributes>;
  /** By proxy, and then by name. */
  agents: Agent[];
}

/** A picture serves for this many times as long as it took, so any number of viewers cost a small share of the time. */
const REUSE = 10;
const MAX_AGE_MS = 5_000;
export const byName = new Intl.Collator('en', { numeric: true }).compare;

/** Returns a function that gives a recent picture of the whole grid. */
export function gridPictures(pool: TokenPool): () => Promise<GridPicture> {
  let latest: Promise<GridPicture> | undefined;
  return () => {
    if (latest) return latest;
    const startMs = performance.now();
    const forget = () => (latest = undefined);
    latest = takePicture(pool);
    latest.then(() => setTimeout(forget, Math.min(REUSE * (performance.now() - startMs), MAX_AGE_MS)).unref(), forget);
    return latest;
  };
}

async function takePicture(pool: TokenPool): Promise<GridPicture> {
  const breathe = timeSlicer();
  const { tokens, groups } = await pool.list();
  const attributesOf = new Map(groups.map(({ key, attributes }) => [key, attributes]));
  const agents: Agent[] = [];
  for (const own of tokensByAgent(tokens)) {
    await breathe();
    const [{ agent, groupKey }] = own;
    const url = agent.localAgentUrl ?? agent.agentUrl;
    const dialledFrom = outboundHostOf(url) ?? outboundHostOf(agent.agentUrl);
    agents.push({
      id: agent.agentId,
      name: dialledFrom === undefined ? url.replace(/^\w+:\/\/|\/$/g, '') : `${dialledFrom} (outbound)`,
      proxy: attributesOf.get(groupKey)?.[PROXY_NAME],
      tokens: own,
      counts: countStates(own),
    });
  }
  agents.sort((a, b) => (a.proxy === b.proxy ? byName(a.name, b.name) : byName(a.proxy ?? '', b.proxy ?? '')));
  return { tokens, groups, attributesOf, agents };
}

/** Its id and name, its attributes as `name=value`, and the names of its holders. */
export function wordsOf(agent: Agent, { attributesOf }: GridPicture): string {
  if (agent.words !== undefined) return agent.words;
  const words = new Set([agent.id, agent.name]);
  for (const key of new Set(agent.tokens.map(({ groupKey }) => groupKey)))
    for (const [name, value] of Object.entries(attributesOf.get(key) ?? {})) words.add(`${name}=${value}`);
  for (const owner of new Set(agent.tokens.map(({ hold }) => hold?.owner)))
    words.add((owner && textIn(owner, 'name')) ?? '');
  return (agent.words = [...words].join(' '));
}
