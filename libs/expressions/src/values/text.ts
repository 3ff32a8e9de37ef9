import { checkLength, spend } from '../limits.ts';
import { Decimal } from './decimal.ts';
import { doubleText } from './numbers.ts';
import { BigInteger, Double, HostObject } from './value.ts';
import type { Value } from './value.ts';

/** As Java prints it: `{a=1, b=x}`. Step hands values to keywords and reports that way. */
export function toText(value: Value): string {
  return typeof value === 'string' ? value : print(value, true, []);
}

/** As Groovy prints it inside an expression: `[a:1, b:x]`. */
export function show(value: Value): string {
  return typeof value === 'string' ? value : print(value, false, []);
}

function print(value: Value, isJava: boolean, outer: Value[]): string {
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Double) return doubleText(value);
  if (value instanceof BigInteger) return String(value.digits);
  if (value instanceof Decimal || value instanceof HostObject) return value.toString();
  if (outer.includes(value)) return value instanceof Map ? '(this Map)' : '(this Collection)';
  const path = [...outer, value];
  const inner = (item: Value) => print(item, isJava, path);
  if (!(value instanceof Map)) return `[${joinTexts(value, inner, ', ')}]`;
  const entries = joinTexts(value, ([key, item]) => `${inner(key)}${isJava ? '=' : ':'}${inner(item)}`, ', ');
  return isJava ? `{${entries}}` : `[${value.size > 0 ? entries : ':'}]`;
}

/** Checks the length as it goes, since a list that holds another list many times is small and its text is not. */
export function joinTexts<Item>(items: Iterable<Item>, textOf: (item: Item) => string, separator: string): string {
  let joined: string | undefined;
  for (const item of items) {
    joined = joined === undefined ? textOf(item) : joined + separator + textOf(item);
    checkLength(joined.length);
  }
  return joined ?? '';
}

export function concat(left: string, right: string): string {
  checkLength(left.length + right.length);
  spend();
  return left + right;
}

export function typeName(value: Value): string {
  if (value === null) return 'null';
  if (typeof value === 'string') return 'String';
  if (typeof value === 'boolean') return 'Boolean';
  if (typeof value === 'number') return 'Integer';
  if (typeof value === 'bigint') return 'Long';
  if (value instanceof HostObject) return value.typeName;
  if (value instanceof Double) return value.isFloat ? 'Float' : 'Double';
  if (value instanceof Decimal) return 'BigDecimal';
  if (value instanceof BigInteger) return 'BigInteger';
  return Array.isArray(value) ? 'List' : value instanceof Map ? 'Map' : 'Set';
}
