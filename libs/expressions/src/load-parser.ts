import type { Expression } from './values/value.ts';

/** The parser and its library take milliseconds to load, which a package without expressions should not pay. */
export async function loadParser(): Promise<(source: string) => Expression> {
  return (await import('./expression.ts')).parseExpression;
}
