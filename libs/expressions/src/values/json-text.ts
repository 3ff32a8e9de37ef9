import { describeError, isObject } from '@stride/protocol';
import { Fault } from '../errors.ts';
import { spend } from '../limits.ts';
import { plain } from './compare.ts';
import { Decimal } from './decimal.ts';
import { isNumeric, toDouble, wholeNumberValue } from './numbers.ts';
import { joinTexts, toText } from './text.ts';
import { Double, HostObject } from './value.ts';
import type { Value } from './value.ts';

/** Unlike `JSON.parse`, it keeps every digit of a number, and the order of keys that look like numbers. */
export function parseJson(json: string): Value {
  spend(json.length);
  try {
    JSON.parse(json);
  } catch (error) {
    throw new Fault(`The text is not JSON: ${describeError(error)}.`, 'JsonException');
  }
  // Numbers pass through the parser as strings, so every string gets a first letter that says what it was.
  const marked = json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    token.startsWith('"') ? `"s${token.slice(1)}` : `"n${token}"`,
  );
  return unmark(JSON.parse(marked));
}

function unmark(json: unknown): Value {
  if (Array.isArray(json)) return json.map(unmark);
  if (isObject(json)) return new Map(Object.entries(json).map(([key, member]) => [key.slice(1), unmark(member)]));
  if (typeof json !== 'string') return typeof json === 'boolean' ? json : null;
  if (json.startsWith('s')) return json.slice(1);
  const number = Decimal.parse(json.slice(1));
  return number && /^n-?\d+$/.test(json) ? wholeNumberValue(number.unscaled) : (number ?? null);
}

/** Compact, or with an indent one member on each line. */
export function printJson(value: Value, indent?: string): string {
  const content = plain(value);
  spend();
  if (content instanceof Double && !Number.isFinite(toDouble(content)))
    throw new Fault(`JSON cannot hold ${toText(content)}.`, 'JsonException');
  if (content === null || typeof content === 'boolean' || isNumeric(content)) return toText(content);
  const inner = indent === undefined ? undefined : `${indent}    `;
  const [open, close] = indent === undefined ? ['', ''] : [`\n${inner}`, `\n${indent}`];
  if (content instanceof Map) {
    const member = ([key, item]: [Value, Value]) =>
      `${JSON.stringify(toText(key))}:${open && ' '}${printJson(item, inner)}`;
    return `{${open}${joinTexts(content, member, `,${open}`)}${close}}`;
  }
  if (Array.isArray(content) || content instanceof Set) {
    return `[${open}${joinTexts(content, (item) => printJson(item, inner), `,${open}`)}${close}]`;
  }
  const time = content instanceof HostObject && content.typeName === 'Date' && content.call('getTime', []);
  const date = typeof time === 'bigint' && `${new Date(Number(time)).toISOString().slice(0, 19)}+0000`;
  return JSON.stringify(date || toText(content));
}
