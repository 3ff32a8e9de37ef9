/** How a view narrows a list, and which page of it is wanted. */
export interface ListQuery {
  skip: number;
  state: string | undefined;
  proxy: string | undefined;
  /** Whether the texts hold every word that was typed, in any letter case. Undefined if none was. */
  finds: ((texts: (string | undefined)[]) => boolean) | undefined;
}

/** As in the console's pager. */
export const PAGE_SIZE = 50;

export function readListQuery(query: unknown): ListQuery {
  const text = (name: string) => {
    const value: unknown = Object(query)[name];
    return typeof value === 'string' && value ? value : undefined;
  };
  const words = text('find')?.toLowerCase().match(/\S+/g)?.slice(0, 20);
  const finds = (texts: (string | undefined)[]) => {
    const all = texts.join(' ').toLowerCase();
    return words?.every((word) => all.includes(word)) ?? true;
  };
  const skip = Math.max(0, Math.floor(Number(text('skip'))) || 0);
  return { skip, state: text('state'), proxy: text('proxy'), finds: words && finds };
}

/** A page past the end is the last one. */
export function pageOf<Item>(items: readonly Item[], { skip }: ListQuery): Item[] {
  const start = Math.min(skip, Math.max(0, Math.floor((items.length - 1) / PAGE_SIZE) * PAGE_SIZE));
  return items.slice(start, start + PAGE_SIZE);
}
