import { Fault } from '../errors.ts';
import { spend } from '../limits.ts';
import { closure } from '../values/closure.ts';
import type { Closure } from '../values/closure.ts';
import { append, collectionItems, Entry, itemsOf, lookUp, mapOf, put, setOf } from '../values/collections.ts';
import { areEqual, compare, isTrue, plain } from '../values/compare.ts';
import { any, Methods, optional } from '../values/methods.ts';
import { add, isNumeric, toInt } from '../values/numbers.ts';
import { typeName } from '../values/text.ts';
import type { Value } from '../values/value.ts';
import { isCase, plus } from './operators.ts';

/** Calls the closure with an item. A closure with a parameter to spare gets a map's entry as key and value. */
function apply(body: Closure | undefined, item: Value, before: Value[] = [], after: Value[] = []): Value {
  if (!body) return item;
  const isSplit = item instanceof Entry && body.arity === before.length + after.length + 2;
  return isSplit ? body.invoke(...before, item.key, item.value, ...after) : body.invoke(...before, item, ...after);
}

const test = (body: Closure | undefined) => (item: Value) => isTrue(apply(body, item));

/** Some of a collection's items, in a collection of its kind. */
export function sameKind(model: Value, items: Value[]): Value {
  if (plain(model) instanceof Map) return mapOf(items.flatMap(entriesIn));
  return model instanceof Set ? setOf(items) : items;
}

function entriesIn(value: Value): [Value, Value][] {
  const content = plain(value);
  if (content instanceof Entry) return [[content.key, content.value]];
  if (content instanceof Map) return [...content];
  if (Array.isArray(content)) return [[content[0] ?? null, content[1] ?? null]];
  throw new Fault(`Expected a map or a [key, value] pair, but got ${typeName(value)}.`);
}

/** A closure with two parameters compares, and one with a single parameter gives what to compare. */
export function comparator(body: Closure | undefined): (left: Value, right: Value) => number {
  return (left, right) => {
    spend();
    if (body?.arity !== 2) return compare(apply(body, left), apply(body, right));
    const order = body.invoke(left, right);
    if (isNumeric(order)) return toInt(order);
    throw new Fault(`A comparison must give a number, as <=> does, and not ${typeName(order)}.`);
  };
}

function extreme(items: Value[], body: Closure | undefined, direction: number): Value {
  const order = comparator(body);
  const candidates = items.filter((item) => body || item !== null);
  return candidates.length === 0
    ? null
    : candidates.reduce((best, item) => (order(item, best) * direction > 0 ? item : best));
}

const total = (items: Value[]) => (items.length === 0 ? null : items.reduce(plus));

/** What Groovy lets every collection and map do. */
export const ITERATION_METHODS = new Methods<Value>((define) => {
  const each = (self: Value, body: Closure | undefined) => itemsOf(self).map((item) => apply(body, item));
  define('each forEach', [closure], (self, body) => {
    for (const item of itemsOf(self)) apply(body, item);
    return self;
  });
  define('eachWithIndex', [closure], (self, body) => {
    itemsOf(self).forEach((item, index) => apply(body, item, [], [index]));
    return self;
  });
  define('collect', [optional(closure)], (self, body) => each(self, body));
  define('collectMany', [closure], (self, body) =>
    each(self, body).reduce<Value[]>((all, part) => append(all, collectionItems(part) ?? [part]), []));
  define('collectEntries', [optional(closure)], (self, body) => mapOf(each(self, body).flatMap(entriesIn)));
  define('find', [optional(closure)], (self, body) => itemsOf(self).find(test(body)) ?? null);
  define('findAll', [optional(closure)], (self, body) => sameKind(self, itemsOf(self).filter(test(body))));
  define('findResults', [closure], (self, body) => each(self, body).filter((result) => result !== null));
  define('findResult', [closure], (self, body) => {
    let result: Value = null;
    itemsOf(self).some((item) => (result = apply(body, item)) !== null);
    return result;
  });
  define('findIndexOf', [closure], (self, body) => itemsOf(self).findIndex(test(body)));
  define('grep', [optional(any)], (self, filter) =>
    itemsOf(self).filter((item) => (filter === undefined ? isTrue(item) : isCase(filter, item))));
  define('any', [optional(closure)], (self, body) => itemsOf(self).some(test(body)));
  define('every', [optional(closure)], (self, body) => itemsOf(self).every(test(body)));
  define('count', [closure], (self, body) => itemsOf(self).filter(test(body)).length);
  define('count', [any], (self, wanted) => itemsOf(self).filter((item) => areEqual(item, wanted)).length);
  define('min', [optional(closure)], (self, body) => extreme(itemsOf(self), body, -1));
  define('max', [optional(closure)], (self, body) => extreme(itemsOf(self), body, 1));
  define('sum', [optional(closure)], (self, body) => total(each(self, body)));
  define('sum', [any, optional(closure)], (self, start, body) => total([start, ...each(self, body)]));
  define('inject', [any, closure], (self, start, body) =>
    itemsOf(self).reduce((sum, item) => apply(body, item, [sum]), start));
  define('inject', [closure], (self, body) => nonEmpty(itemsOf(self)).reduce((sum, item) => body.invoke(sum, item)));
  define('countBy', [closure], (self, body) => {
    const counts = new Map<Value, Value>();
    for (const key of each(self, body)) {
      const count = lookUp(counts, key);
      put(counts, key, isNumeric(count) ? add(count, 1) : 1);
    }
    return counts;
  });
  define('groupBy', [closure], (self, body) => {
    const groups = new Map<Value, Value>();
    for (const item of itemsOf(self)) {
      const key = apply(body, item);
      put(groups, key, append(itemsOf(lookUp(groups, key)), [item]));
    }
    return self instanceof Set
      ? groups
      : mapOf([...groups].map(([key, group]) => [key, sameKind(self, itemsOf(group))]));
  });
});

export function nonEmpty(items: Value[]): Value[] {
  if (items.length > 0) return items;
  throw new Fault('The collection is empty.', 'NoSuchElementException');
}
