import { Fault } from '../errors.ts';
import { checkCount, spend } from '../limits.ts';
import { areSame, keyIn, plain } from './compare.ts';
import { Methods, parameter } from './methods.ts';
import { toText } from './text.ts';
import { HostObject } from './value.ts';
import type { Value } from './value.ts';

export class Entry extends HostObject {
  readonly typeName = 'Map.Entry';
  readonly key: Value;
  readonly #map: Map<Value, Value>;

  constructor(map: Map<Value, Value>, key: Value) {
    super();
    this.key = key;
    this.#map = map;
  }

  get value(): Value {
    return this.#map.get(this.key) ?? null;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return ENTRY_METHODS.call(this, name, args);
  }

  override set(name: string, value: Value): boolean {
    return name === 'value' && Boolean(this.#map.set(this.key, value));
  }

  override compareTo(other: Value): number | undefined {
    return other instanceof Entry && areSame(this.key, other.key) && areSame(this.value, other.value) ? 0 : undefined;
  }

  override toString(): string {
    return `${toText(this.key)}=${toText(this.value)}`;
  }
}

const ENTRY_METHODS = new Methods<Entry>((define) => {
  define('getKey', [], (entry) => entry.key);
  define('getValue', [], (entry) => entry.value);
});

const javaArrays = new WeakSet<Value[]>();

/** Marks a list as one of Java's arrays, such as `split` gives: an index past its end is an error and not null. */
export function javaArray(items: Value[]): Value[] {
  javaArrays.add(items);
  return items;
}

export function isJavaArray(value: Value): value is Value[] {
  return Array.isArray(value) && javaArrays.has(value);
}

/** What a loop over the value goes through. */
export function itemsOf(value: Value): Value[] {
  const content = plain(value);
  if (Array.isArray(content)) return content;
  if (content === null) return [];
  if (content instanceof Set) return [...content];
  if (content instanceof Map) return [...content.keys()].map((key) => new Entry(content, key));
  if (typeof content !== 'string') return [content];
  checkCount(content.length);
  return content.split('');
}

/** The items of a list, set or range. */
export function collectionItems(value: Value): Value[] | undefined {
  const content = plain(value);
  return Array.isArray(content) ? content : content instanceof Set ? [...content] : undefined;
}

export const items = parameter(collectionItems);

export function setOf(items: Iterable<Value>): Set<Value> {
  const set = new Set<Value>();
  for (const item of items) set.add(keyIn(set, item));
  return set;
}

export function mapOf(entries: Iterable<readonly [Value, Value]>): Map<Value, Value> {
  const map = new Map<Value, Value>();
  for (const [key, value] of entries) put(map, key, value);
  return map;
}

export function lookUp(map: Map<Value, Value>, key: Value): Value {
  return map.get(keyIn(map, key)) ?? null;
}

/** Gives the value that it replaced. */
export function put(map: Map<Value, Value>, key: Value, value: Value): Value {
  const known = keyIn(map, key);
  const replaced = map.get(known) ?? null;
  checkCount(map.set(known, value).size);
  return replaced;
}

export function append(list: Value[], items: readonly Value[]): Value[] {
  const { length } = items;
  checkCount(list.length + length);
  spend(length);
  for (let index = 0; index < length; index++) list.push(items[index] ?? null);
  return list;
}

export function checkIndex(index: number, size: number, largest = size - 1): number {
  if (index >= 0 && index <= largest) return index;
  throw new Fault(`Index ${index} is out of range for length ${size}.`, 'IndexOutOfBoundsException');
}

export function checkSpan(from: number, to: number, size: number): [number, number] {
  if (from >= 0 && from <= to && to <= size) return [from, to];
  throw new Fault(`The range from ${from} to ${to} does not fit length ${size}.`, 'IndexOutOfBoundsException');
}
