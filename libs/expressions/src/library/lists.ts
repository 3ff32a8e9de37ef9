import { randomInt } from 'node:crypto';
import { Fault } from '../errors.ts';
import { checkCount, spend } from '../limits.ts';
import { closure } from '../values/closure.ts';
import type { Closure } from '../values/closure.ts';
import {
  append,
  checkIndex,
  checkSpan,
  collectionItems,
  items,
  itemsOf,
  javaArray,
  setOf,
} from '../values/collections.ts';
import { areSame, isTrue, keyIn } from '../values/compare.ts';
import { any, flag, int, Methods, optional, parameter, text } from '../values/methods.ts';
import { divide, isNumeric } from '../values/numbers.ts';
import { joinTexts, show } from '../values/text.ts';
import type { Value } from '../values/value.ts';
import { comparator, nonEmpty } from './iteration.ts';
import { contains, LooseSet, plus } from './operators.ts';

function flatten(list: Value[], flat: Value[] = []): Value[] {
  for (const item of list) {
    const inner = collectionItems(item);
    spend();
    if (inner) flatten(inner, flat);
    else append(flat, [item]);
  }
  return flat;
}

function unique(list: Value[], by?: Closure): Value[] {
  const seen = new LooseSet();
  if (by?.arity !== 2) return list.filter((item) => seen.add(by ? by.invoke(item) : item));
  const order = comparator(by);
  return list.filter((item, index) => list.findIndex((other) => order(item, other) === 0) === index);
}

export function shuffle(list: Value[]): Value[] {
  for (let index = list.length - 1; index > 0; index--) {
    const other = randomInt(index + 1);
    [list[index], list[other]] = [list[other] ?? null, list[index] ?? null];
  }
  return list;
}

const atLeastZero = (count: number) => Math.max(0, count);
const positive = parameter((value) => (typeof value === 'number' && value > 0 ? value : undefined));

/** Methods that take the same time on a list of any length. */
export const QUICK_LIST_METHODS = new Methods<Value[]>((define) => {
  define('size', [], (list) => list.length);
  define('isEmpty', [], (list) => list.length === 0);
  define('get', [int], (list, index) => list[checkIndex(index, list.length)] ?? null);
  define('first head getFirst', [], (list) => nonEmpty(list)[0] ?? null);
  define('last getLast', [], (list) => nonEmpty(list).at(-1) ?? null);
});

/** For lists, sets, ranges and JSON arrays. They leave the collection as it is. */
export const LIST_METHODS = new Methods<Value[]>((define) => {
  define('contains', [any], contains);
  define('containsAll', [items], (list, others) => others.every((other) => contains(list, other)));
  define('indexOf', [any], (list, wanted) => list.findIndex((item) => areSame(item, wanted)));
  define('lastIndexOf', [any], (list, wanted) => list.findLastIndex((item) => areSame(item, wanted)));
  define('join', [optional(text)], (list, separator = '') => joinTexts(list, show, separator));
  define('toList asList clone', [], (list) => [...list]);
  define('toArray', [], (list) => javaArray([...list]));
  define('toSet', [], setOf);
  define('tail', [], (list) => nonEmpty(list).slice(1));
  define('init', [], (list) => nonEmpty(list).slice(0, -1));
  define('take', [int], (list, count) => list.slice(0, atLeastZero(count)));
  define('drop', [int], (list, count) => list.slice(atLeastZero(count)));
  define('takeRight', [int], (list, count) => list.slice(atLeastZero(list.length - count)));
  define('dropRight', [int], (list, count) => list.slice(0, atLeastZero(list.length - count)));
  define('subList', [int, int], (list, from, to) => list.slice(...checkSpan(from, to, list.length)));
  const lengthWhile = (list: Value[], test: Closure) =>
    [...list, null].findIndex((item, index) => index === list.length || !isTrue(test.invoke(item)));
  define('takeWhile', [closure], (list, test) => list.slice(0, lengthWhile(list, test)));
  define('dropWhile', [closure], (list, test) => list.slice(lengthWhile(list, test)));
  define('reverse reversed', [], (list) => list.toReversed());
  define('flatten', [], (list) => flatten(list));
  define('shuffled', [], (list) => shuffle([...list]));
  define('sort toSorted', [optional(closure)], (list, by) => list.toSorted(comparator(by)));
  define('sort', [flag, optional(closure)], (list, _, by) => list.toSorted(comparator(by)));
  define('unique toUnique', [optional(closure)], (list, by) => unique(list, by));
  define('unique', [flag, optional(closure)], (list, _, by) => unique(list, by));
  define('withIndex', [], (list) => list.map((item, index) => [item, index]));
  define('step', [positive], (list, step) => list.filter((_, index) => index % step === 0));
  define('collate', [positive], (list, size) =>
    Array.from({ length: Math.ceil(list.length / size) }, (_, index) => list.slice(index * size, (index + 1) * size)));
  define('intersect', [items], (list, others) => {
    const wanted = new LooseSet(others);
    return list.filter((item) => wanted.has(item));
  });
  define('transpose', [], (list) => {
    const rows = list.map(itemsOf);
    const length = rows.reduce((least, row) => Math.min(least, row.length), rows[0]?.length ?? 0);
    checkCount(length * rows.length);
    return Array.from({ length }, (_, index) => rows.map((row) => row[index] ?? null));
  });
  define('average', [], (list) => {
    const sum = nonEmpty(list).reduce(plus);
    if (isNumeric(sum)) return divide(sum, list.length);
    throw new Fault('Only numbers have an average.');
  });
});

/** Tells whether the list's length changed. */
function replaceItems(list: Value[], newItems: Value[]): boolean {
  const { length } = list.splice(0);
  return append(list, newItems).length !== length;
}

export const CHANGING_LIST_METHODS = new Methods<Value[]>((define) => {
  const removeAt = (list: Value[], index: number) => {
    spend(list.length - index);
    return list.splice(checkIndex(index, list.length), 1)[0] ?? null;
  };
  const insert = (list: Value[], index: number, item: Value) => {
    checkCount(list.length + 1);
    spend(list.length - index);
    list.splice(checkIndex(index, list.length, list.length), 0, item);
  };
  const keep = (list: Value[], test: (item: Value) => boolean) => {
    spend(list.length);
    return replaceItems(list, list.filter(test));
  };
  const sort = (list: Value[], by?: Closure) => list.sort(comparator(by));
  const makeUnique = (list: Value[], by?: Closure) => (replaceItems(list, unique(list, by)), list);
  const yes = parameter((value) => (value === true ? value : undefined));
  const index = parameter((value) => (typeof value === 'number' ? value : undefined));

  define('add', [any], (list, item) => Boolean(append(list, [item])));
  define('add', [int, any], (list, at, item) => insert(list, at, item) ?? null);
  define('push', [any], (list, item) => insert(list, 0, item) ?? true);
  define('addAll', [items], (list, others) => append(list, others).length > 0 && others.length > 0);
  define('set', [int, any], (list, at, item) => list.splice(checkIndex(at, list.length), 1, item)[0] ?? null);
  define('remove removeAt', [index], removeAt);
  define('remove removeElement', [any], (list, wanted) => {
    const at = list.findIndex((item) => areSame(item, wanted));
    return at >= 0 && removeAt(list, at) !== undefined;
  });
  define('pop removeFirst', [], (list) => removeAt(nonEmpty(list), 0));
  define('removeLast', [], (list) => removeAt(nonEmpty(list), list.length - 1));
  define('removeAll removeIf', [closure], (list, test) => keep(list, (item) => !isTrue(test.invoke(item))));
  define('removeAll', [items], (list, others) => keep(list, (item) => !contains(others, item)));
  define('retainAll', [closure], (list, test) => keep(list, (item) => isTrue(test.invoke(item))));
  define('retainAll', [items], (list, others) => keep(list, (item) => contains(others, item)));
  define('clear', [], (list) => list.splice(0) && null);
  define('sort', [optional(closure)], (list, by) => sort(list, by));
  define('sort', [yes, optional(closure)], (list, _, by) => sort(list, by));
  define('unique', [optional(closure)], (list, by) => makeUnique(list, by));
  define('unique', [yes, optional(closure)], (list, _, by) => makeUnique(list, by));
  define('shuffle', [], (list) => shuffle(list) && null);
});

export const SET_METHODS = new Methods<Set<Value>>((define) => {
  const addAll = (set: Set<Value>, added: Value[]) => {
    const { size } = set;
    for (const item of added) checkCount(set.add(keyIn(set, item)).size);
    return set.size > size;
  };
  define('size', [], (set) => set.size);
  define('contains', [any], contains);
  define('add', [any], (set, item) => addAll(set, [item]));
  define('addAll', [items], addAll);
  define('remove', [any], (set, item) => set.delete(keyIn(set, item)));
  define('clear', [], (set) => set.clear() ?? null);
});
