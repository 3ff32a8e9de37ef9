import { describeError, InputError, isObject } from '@stride/protocol';
import type { JsonObject, JsonValue } from '@stride/protocol';
import { query } from 'jsonpath-rfc9535';

const QUOTED = String.raw`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`;
/** A bracket with all inside it, or a name after a dot. */
const SEGMENT = new RegExp(String.raw`\[(?:${QUOTED}|\[[^\]]*\]|[^\]'"[])*\]|(\.\.?)([^.[*][^.[]*)`, 'g');
const DOT_BEFORE_BRACKET = new RegExp(String.raw`(${QUOTED})|(?<!\.)\.(?=\[)`, 'g');
const ALL_QUOTED = new RegExp(QUOTED, 'g');

/**
 * Reads a JSONPath in the dialect of Jayway, which Step uses. A path that can match several values gives a list,
 * however many it finds. Undefined means that the path leads nowhere.
 */
export function readPath(payload: JsonObject, path: string): JsonValue | undefined {
  const [, base = path, name] = /^(.*)\.(\w+)\(\)$/s.exec(path) ?? [];
  const value = select(payload, base, path);
  if (name === undefined || value === undefined) return value;
  const apply = FUNCTIONS.get(name);
  if (apply) return apply(value);
  throw new InputError('BAD_JSON_PATH', `The JSONPath function ${name}() is not supported.`, {
    hint: `These are: ${[...FUNCTIONS.keys()].join(', ')}.`,
  });
}

function select(payload: JsonObject, path: string, shown: string): JsonValue | undefined {
  // Jayway takes any name after a dot, and a dot before a bracket; the standard takes neither.
  const standard = path
    .replace(SEGMENT, (segment, dots?: string, name?: string) =>
      name ? `${dots === '..' ? dots : ''}[${JSON.stringify(name)}]` : segment,
    )
    .replace(DOT_BEFORE_BRACKET, '$1');
  try {
    const found = query(payload, standard);
    return /\.\.|[*?:,]/.test(standard.replace(ALL_QUOTED, '')) ? found : found[0];
  } catch (cause) {
    throw new InputError('BAD_JSON_PATH', `'${shown}' is not a valid JSONPath: ${describeError(cause)}`, { cause });
  }
}

function length(value: JsonValue): JsonValue {
  return Array.isArray(value) ? value.length : isObject(value) ? Object.keys(value).length : null;
}

function onNumbers(fold: (numbers: number[]) => number): (value: JsonValue) => JsonValue {
  return (value) => {
    const numbers = Array.isArray(value) ? value.filter((item) => typeof item === 'number') : [];
    return numbers.length > 0 ? fold(numbers) : null;
  };
}

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b);

const FUNCTIONS = new Map<string, (value: JsonValue) => JsonValue | undefined>([
  ['length', length],
  ['size', length],
  ['min', onNumbers((numbers) => numbers.reduce((a, b) => Math.min(a, b)))],
  ['max', onNumbers((numbers) => numbers.reduce((a, b) => Math.max(a, b)))],
  ['sum', onNumbers(sum)],
  ['avg', onNumbers((numbers) => sum(numbers) / numbers.length)],
  ['first', (value) => (Array.isArray(value) ? value.at(0) : null)],
  ['last', (value) => (Array.isArray(value) ? value.at(-1) : null)],
]);
