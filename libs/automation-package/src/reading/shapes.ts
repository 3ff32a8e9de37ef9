import type { Path, Source } from '@stride/config';
import { isObject, nearest } from '@stride/protocol';

/** The items of a list, which may be left out or empty. */
export function itemsOf(source: Source, value: unknown, path: Path): [item: unknown, path: Path][] {
  if (Array.isArray(value)) return value.map((item, index) => [item, [...path, index]]);
  if (value !== undefined && value !== null) {
    source.report(path, `'${String(path.at(-1))}' must be a list. Start each of its items with '- '.`);
  }
  return [];
}

/** Reads a map with one key that names a kind, as nodes and keywords are written. */
export function soleEntry(
  source: Source,
  value: unknown,
  path: Path,
  { what, example }: { what: string; example: string },
): [kind: string, fields: Record<string, unknown>] | undefined {
  const [first, second] = isObject(value) ? Object.entries(value) : [];
  if (!first) {
    source.report(path, `A ${what} is needed here, written as in '${example}'.`);
  } else if (second) {
    const remedy = `Indent it further if it is a field of '${first[0]}', or make it a list item of its own.`;
    source.report([...path, second[0]], `'${second[0]}' stands beside '${first[0]}'. ${remedy}`);
  } else if (first[1] === null || isObject(first[1])) {
    return [first[0], first[1] ?? {}];
  } else {
    source.report([...path, first[0]], `'${first[0]}' must hold a map of fields, as in '${example}'.`);
  }
  return undefined;
}

/**
 * Step ignores unknown keys in some places, and real files carry stray ones. But one that is a misspelling, or that
 * `hidesContent`, would silently change what is tested, so it is an error.
 */
export function checkStrayKeys(
  source: Source,
  fields: Record<string, unknown>,
  path: Path,
  known: readonly string[],
  hidesContent: (key: string) => boolean,
): void {
  for (const key in fields) {
    if (known.includes(key) || fields[key] === null) continue;
    const match = nearest(key, known);
    if (match) source.report([...path, key], `Unknown key '${key}'. Did you mean '${match}'?`);
    else if (hidesContent(key))
      source.report([...path, key], `Unknown key '${key}'. The valid keys are: ${known.join(', ')}.`);
    else source.warn([...path, key], `The unknown key '${key}' is ignored.`);
  }
}

/**
 * A map's fields without the empty ones. Those of `textKeys` are as they were typed: `value: 1.10` means the text
 * 1.10, and a plan named `No` is not named false.
 */
export function fieldsOf(source: Source, value: unknown, path: Path, textKeys: readonly string[]): unknown {
  if (!isObject(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(
    entries.map(([key, item]) => [key, textKeys.includes(key) ? source.asTyped(item, [...path, key]) : item]),
  );
}

export function isExpression(value: unknown): value is { expression: unknown } {
  return isObject(value) && 'expression' in value;
}
