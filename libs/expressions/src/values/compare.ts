import { Fault } from '../errors.ts';
import { spend } from '../limits.ts';
import { compareNumbers, isNumeric, toDouble } from './numbers.ts';
import { show, typeName } from './text.ts';
import { Double, HostObject } from './value.ts';
import type { Value } from './value.ts';

/** Groovy truth. */
export function isTrue(value: Value): boolean {
  if (typeof value !== 'object' || value === null) return Boolean(value);
  if (value instanceof HostObject) return value.isTrue();
  if (isNumeric(value)) return value instanceof Double ? value.value !== 0 : compareNumbers(value, 0) !== 0;
  return (Array.isArray(value) ? value.length : value.size) > 0;
}

/** Groovy's `==`. */
export function areEqual(left: Value, right: Value): boolean {
  if (left === right) return true;
  if (left === null || right === null || (typeof left === 'string' && typeof right === 'string')) return false;
  const order = tryCompare(left, right);
  return order === undefined ? haveSameItems(left, right, areEqual) : order === 0;
}

/** Java's `equals`, which sets, keys and `contains` go by: 1, 1L and 1.0 all differ. */
export function areSame(left: Value, right: Value): boolean {
  if (left === right) return true;
  if (typeof left !== 'object' || typeof right !== 'object') return false;
  if (isNumeric(left)) return typeName(left) === typeName(right) && show(left) === show(right);
  return (left instanceof HostObject && left.compareTo(right) === 0) || haveSameItems(left, right, areSame);
}

function haveSameItems(one: Value, other: Value, match: (left: Value, right: Value) => boolean): boolean {
  const [left, right] = [plain(one), plain(other)];
  spend();
  if (Array.isArray(left) && Array.isArray(right)) {
    spend(left.length);
    return left.length === right.length && left.every((item, index) => match(item, right[index] ?? null));
  }
  if (left instanceof Set && right instanceof Set) {
    return (
      left.size === right.size && [...left].every((item) => right.has(item) || [...right].some((it) => match(item, it)))
    );
  }
  if (!(left instanceof Map && right instanceof Map) || left.size !== right.size) return false;
  return [...left].every(([key, item]) => {
    const counterpart = right.get(keyIn(right, key));
    return counterpart !== undefined && match(item, counterpart);
  });
}

/** The collection that a host object stands for, or else the value itself. */
export function plain(value: Value): Value {
  return (value instanceof HostObject && value.contents()) || value;
}

/** The key that the collection already has for this one. JavaScript itself would tell two equal lists apart. */
export function keyIn(collection: Map<Value, Value> | Set<Value>, key: Value): Value {
  if (typeof key !== 'object' || key === null || collection.has(key)) return key;
  const index = indexOf(collection);
  const group = roughKey(key);
  const candidates = (index.get(group) ?? []).filter((known) => collection.has(known));
  spend(1 + candidates.length);
  const found = candidates.find((known) => areSame(known, key));
  // The caller may be about to add it.
  if (found === undefined) index.set(group, [...candidates, key]);
  return found ?? key;
}

type KeyIndex = Map<string | number, Value[]>;
const indexes = new WeakMap<object, KeyIndex>();

/** The keys that are objects, by `roughKey`. It may name some that the collection does not have. */
function indexOf(collection: Map<Value, Value> | Set<Value>): KeyIndex {
  let index = indexes.get(collection);
  if (index && index.size <= 2 * collection.size + 100) return index;
  indexes.set(collection, (index = new Map()));
  spend(collection.size);
  for (const key of collection.keys()) {
    if (typeof key !== 'object' || key === null) continue;
    const group = roughKey(key);
    if (!index.get(group)?.push(key)) index.set(group, [key]);
  }
  return index;
}

/** Groovy's `<=>`. */
export function compare(left: Value, right: Value): number {
  const order = tryCompare(left, right);
  if (order !== undefined) return order;
  const hint = [left, right].some(isNumeric) && [left, right].some((value) => typeof value === 'string');
  throw new Fault(
    `${typeName(left)} cannot be compared with ${typeName(right)}.${hint ? ' Convert the text with toInteger() or toBigDecimal().' : ''}`,
  );
}

function tryCompare(left: Value, right: Value): number | undefined {
  if (left === right) return 0;
  if (left === null || right === null) return left === null ? -1 : 1;
  if (typeof left === 'string' && typeof right === 'string') return left < right ? -1 : 1;
  if (typeof left === 'boolean' && typeof right === 'boolean') return left ? 1 : -1;
  if (left instanceof HostObject) return left.compareTo(right);
  const [a, b] = [asCode(left), asCode(right)];
  return isNumeric(a) && isNumeric(b) ? compareNumbers(a, b) : undefined;
}

/** Beside a number, a text of one character counts as its code. */
export function asCode(value: Value): Value {
  return typeof value === 'string' && value.length === 1 ? value.charCodeAt(0) : value;
}

/** Groups what `==` could take as equal, so that `unique` and `-` need not compare every pair. */
export function roughKey(value: Value): string | number {
  const content = asCode(plain(value));
  if (isNumeric(content)) return toDouble(content);
  if (Array.isArray(content)) return (spend(content.length), content.map(roughKey).join());
  if (content instanceof Map)
    return [...content.values()]
      .map((item) => String(roughKey(item)))
      .sort()
      .join();
  return typeof content === 'string' ? content : typeName(content);
}
