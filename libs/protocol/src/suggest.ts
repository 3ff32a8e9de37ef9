import { distance } from 'fastest-levenshtein';

/** The known name that `name` is most likely a misspelling of, if any is close. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let limit = name.length < 4 ? 1 : Math.max(2, Math.floor(name.length / 4));
  for (const candidate of known) {
    const edits = distance(name.toLowerCase(), candidate.toLowerCase());
    if (edits > limit) continue;
    best = candidate;
    limit = edits - 1;
  }
  return best;
}

/** A sentence that offers the nearest name, or else lists the known ones, such as "The plans are: a, b." */
export function suggest(name: string, known: readonly string[], plural: string): string {
  const match = nearest(name, known);
  if (match !== undefined) return `Did you mean '${match}'?`;
  if (known.length === 0) return `There are no ${plural}.`;
  const more = known.length > MOST_LISTED ? ` and ${known.length - MOST_LISTED} more` : '';
  return `The ${plural} are: ${known.slice(0, MOST_LISTED).join(', ')}${more}.`;
}

const MOST_LISTED = 25;
