// Java agents give each token its own id and its agent's as attributes, which would make it a group of its own. So a
// group only notes that its tokens have them, and is split into tokens just for the requests that ask for one.
import type { Attributes } from '@stride/protocol';
import type { Wanted } from './matching.ts';
import { ONE_TOKEN } from './token-store.ts';
import type { TokenGroup, TokenView } from './token-store.ts';

type Identity = Pick<TokenView, 'id' | 'agent'>;

export function withoutOwnIds(all: Attributes, { id, agent }: Identity): Pick<TokenGroup, 'attributes' | 'hasOwnIds'> {
  const { $agentid, $tokenid, ...attributes } = all;
  return $agentid === agent.agentId && $tokenid === id ? { attributes, hasOwnIds: true } : { attributes: all };
}

/** The group with all the attributes that the token was registered with. */
export function groupOfToken({ id, agent }: Identity, group: TokenGroup): TokenGroup {
  if (!group.hasOwnIds) return group;
  const attributes = { ...group.attributes, $agentid: agent.agentId, $tokenid: id };
  return { key: ONE_TOKEN + id, attributes, patterns: group.patterns };
}

export function asksForIds({ criteria }: Wanted): boolean {
  return '$agentid' in criteria || '$tokenid' in criteria;
}
