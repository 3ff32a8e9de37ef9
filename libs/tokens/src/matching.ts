import { compileJavaPattern } from '@stride/protocol';
import type { Attributes, Criteria, Matcher } from '@stride/protocol';
import type { TokenGroup } from './token-store.ts';

export interface Wanted {
  /** What tokens' own patterns are tested against. */
  attributes: Attributes;
  criteria: Criteria;
}

/** How well a group fits, in both directions: one for each criterion met. Undefined if a `must` is not met. */
export async function score({ attributes, criteria }: Wanted, group: TokenGroup): Promise<number | undefined> {
  const forward = await scoreOneWay(criteria, group.attributes);
  const backward = forward === undefined ? undefined : await scoreOneWay(group.patterns, attributes);
  return forward === undefined || backward === undefined ? undefined : forward + backward;
}

export async function scoreOneWay(criteria: Criteria, attributes: Attributes): Promise<number | undefined> {
  let total = 0;
  for (const [name, { selectionPattern, must }] of Object.entries(criteria)) {
    const value = Object.hasOwn(attributes, name) ? attributes[name] : undefined;
    if (value !== undefined && (await matcherFor(selectionPattern))(value)) total++;
    else if (must) return undefined;
  }
  return total;
}

const matchers = new Map<string, Matcher>();

/** Rejects a pattern that does not compile. */
export async function matcherFor(pattern: string): Promise<Matcher> {
  if (matchers.size > 10_000) matchers.clear();
  const matcher = matchers.get(pattern) ?? (await compileJavaPattern(pattern));
  matchers.set(pattern, matcher);
  return matcher;
}

export function describeCriteria(criteria: Criteria): string {
  const parts = Object.entries(criteria).map(([name, { selectionPattern }]) => `${name}=${selectionPattern}`);
  return parts.join(', ') || 'no criteria';
}
