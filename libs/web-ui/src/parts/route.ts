import { useEffect, useState } from 'preact/hooks';

type Query = Record<string, string | number | undefined>;

/** The part of the address after `#`. All that a view shows follows from it, so every view has a link. */
export interface Route {
  path: string[];
  query: Record<string, string | undefined>;
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  const [path = '', query] = hash.slice(1).split('?');
  return { path: path.split('/').filter(Boolean), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function queryText(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  return given.length > 0
    ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString()}`
    : '';
}

export function linkTo(path: string[], query: Query = {}): string {
  return `#/${path.join('/')}${queryText(query)}`;
}

/** The same view with other settings. */
export function linkWith({ path, query }: Route, changes: Query): string {
  return linkTo(path, { ...query, ...changes });
}

/** For changes too small to be worth a step of the Back button. */
export function adjust(route: Route, changes: Query): void {
  location.replace(linkWith(route, changes));
}

export function useTitle(title: string): void {
  useEffect(() => void (document.title = `${title} · Stride`), [title]);
}
