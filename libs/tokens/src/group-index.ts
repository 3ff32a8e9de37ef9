import { describeCriteria, matcherFor, score, scoreOneWay } from './matching.ts';
import type { Wanted } from './matching.ts';
import { asksForIds, groupOfToken } from './own-ids.ts';
import { isInService } from './token-store.ts';
import type { TokenGroup, TokenStore } from './token-store.ts';

/** The groups that fit one kind of request. */
export interface Fit {
  version: string;
  /** Group keys by score, the best first. */
  tiers: string[][];
}

const MAX_REMEMBERED = 2_000;

export function keyOf({ attributes, criteria }: Wanted): string {
  return JSON.stringify([attributes, criteria]);
}

/** This process's copy of the store's groups. A kind of request is matched once for each version of them. */
export class GroupIndex {
  readonly #store: TokenStore;
  readonly #fits = new Map<string, Fit>();
  #version = '';
  #groups = new Map<string, TokenGroup>();
  #split: Promise<TokenGroup[]> | undefined;

  constructor(store: TokenStore) {
    this.#store = store;
  }

  group(key: string): TokenGroup | undefined {
    return this.#groups.get(key);
  }

  async refresh(): Promise<void> {
    const { version, groups } = await this.#store.groups();
    this.#version = version;
    this.#groups = new Map(groups.map((group) => [group.key, group]));
    this.#split = undefined;
  }

  /** `byToken` splits the groups whose tokens have their own ids, which takes time by the number of tokens. */
  async fit(wanted: Wanted, byToken: boolean, wantedKey = keyOf(wanted)): Promise<Fit> {
    const key = byToken ? `by token ${wantedKey}` : wantedKey;
    const known = this.#fits.get(key);
    if (known?.version === this.#version) return known;
    const [version, groups] = [this.#version, await this.#all(byToken)];
    for (const { selectionPattern } of Object.values(wanted.criteria)) await matcherFor(selectionPattern);
    const byScore: string[][] = [];
    for (const group of groups) {
      const points = await score(wanted, group);
      if (points !== undefined) (byScore[points] ??= []).push(group.key);
    }
    const fit = { version, tiers: Object.values(byScore).reverse() };
    if (this.#fits.size >= MAX_REMEMBERED) this.#fits.clear();
    this.#fits.set(key, fit);
    return fit;
  }

  /** Says at which criterion the last agent drops out, such as "3 agents have os=linux, none has browser=firefox". */
  async explainNoMatch({ criteria, attributes }: Wanted): Promise<string> {
    let groups = await this.#all(asksForIds({ criteria, attributes }));
    if (groups.length === 0) {
      const { tokens } = await this.#store.list();
      return tokens.length === 0 ? 'no agent is connected' : 'every agent is drained or in error';
    }
    const met: Wanted['criteria'] = {};
    const those = async () => {
      const count = await this.#store.countAgents(groups.map(({ key }) => key));
      const [agents, have, are] = count === 1 ? ['1 agent', 'has', 'is'] : [`${count} agents`, 'have', 'are'];
      return Object.keys(met).length > 0 ? `${agents} ${have} ${describeCriteria(met)}` : `${agents} ${are} in service`;
    };
    for (const [name, criterion] of Object.entries(criteria).filter(([, { must }]) => must)) {
      const scores = await Promise.all(groups.map((group) => scoreOneWay({ [name]: criterion }, group.attributes)));
      const left = groups.filter((_, index) => scores[index] !== undefined);
      if (left.length === 0) return `${await those()}, none has ${describeCriteria({ [name]: criterion })}`;
      groups = left;
      met[name] = criterion;
    }
    const patterns = groups[0]?.patterns ?? {};
    if ((await scoreOneWay(patterns, attributes)) !== undefined) return `${await those()}, but joined too late`;
    return `${await those()}, but their selectionPatterns (${describeCriteria(patterns)}) are not met. Those test the attributes of a request, not a plan's routing`;
  }

  async #all(byToken: boolean): Promise<TokenGroup[]> {
    const groups = this.#groups;
    if (!byToken) return [...groups.values()];
    const split = async () => {
      const own = (await this.#store.list()).tokens.filter(isInService).flatMap((token) => {
        const group = groups.get(token.groupKey);
        return group ? groupOfToken(token, group) : [];
      });
      return [...new Set(own)];
    };
    return (this.#split ??= split()).catch((error: unknown) => {
      this.#split = undefined;
      throw error;
    });
  }
}
