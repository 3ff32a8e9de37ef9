/** More groups than this are offered to the store in turns, and the least loaded agent is found within a turn. */
const GROUPS_PER_CLAIM = 64;

/** The lists of groups to claim from, in order. There is one at least, so that a stale version is always noticed. */
export function* turnsOf(tiers: string[][], exhausted: Set<string>, rotation: number): Generator<string[]> {
  let isEmpty = true;
  for (const tier of tiers) {
    const turns = Math.ceil(tier.length / GROUPS_PER_CLAIM);
    for (let turn = 0; turn < turns; turn++) {
      const start = ((rotation + turn) % turns) * GROUPS_PER_CLAIM;
      const groupKeys = tier.slice(start, start + GROUPS_PER_CLAIM).filter((key) => !exhausted.has(key));
      isEmpty &&= groupKeys.length === 0;
      if (groupKeys.length > 0) yield groupKeys;
    }
  }
  if (isEmpty) yield [];
}
