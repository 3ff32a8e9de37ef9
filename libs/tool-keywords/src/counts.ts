/** Names such as URLs with ids can be as many as the samples. */
export const MAX_NAMES = 1_000;
export const OTHER_NAMES = '(others)';
const MAX_LISTED = 20;

/** How often each of some things went wrong. */
export class Counts {
  total = 0;
  readonly #byName = new Map<string, number>();

  add(name: string, count = 1): void {
    const key = this.#byName.has(name) || this.#byName.size < MAX_LISTED ? name : OTHER_NAMES;
    this.#byName.set(key, (this.#byName.get(key) ?? 0) + count);
    this.total += count;
  }

  /** A sentence such as "Checks failed: paid (2), shipped (1)", unless nothing was counted. */
  describe(start: string): string | undefined {
    if (this.total === 0) return undefined;
    return `${start}: ${[...this.#byName].map(([name, count]) => `${name} (${count})`).join(', ')}`;
  }
}
