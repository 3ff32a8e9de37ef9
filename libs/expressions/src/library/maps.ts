import { spend } from '../limits.ts';
import { closure } from '../values/closure.ts';
import { items, itemsOf, lookUp, mapOf, put } from '../values/collections.ts';
import { compare, isTrue, keyIn } from '../values/compare.ts';
import { any, map, Methods, optional } from '../values/methods.ts';
import type { Value } from '../values/value.ts';
import { comparator, sameKind } from './iteration.ts';
import { contains } from './operators.ts';

type GroovyMap = Map<Value, Value>;

const has = (self: GroovyMap, key: Value) => self.has(keyIn(self, key));

/** For maps, rows and JSON objects. They leave the map as it is. */
export const MAP_METHODS = new Methods<GroovyMap>((define) => {
  const copying = (copy: (self: GroovyMap) => Value) => (self: GroovyMap) => {
    spend(self.size);
    return copy(self);
  };
  define('size', [], (self) => self.size);
  define('isEmpty', [], (self) => self.size === 0);
  define('containsKey', [any], has);
  define('containsValue', [any], (self, value) => contains([...self.values()], value));
  define('get', [any], lookUp);
  define('get getOrDefault', [any, any], (self, key, fallback) => (has(self, key) ? lookUp(self, key) : fallback));
  define('keySet', [], copying((self) => new Set(self.keys())));
  define('values', [], copying((self) => [...self.values()]));
  define('entrySet', [], copying(itemsOf));
  define('clone', [], copying((self) => new Map(self)));
  define('subMap', [items], (self, keys) =>
    mapOf(keys.filter((key) => has(self, key)).map((key) => [key, lookUp(self, key)])));
  define('sort', [optional(closure)], (self, by) =>
    by
      ? sameKind(self, itemsOf(self).sort(comparator(by)))
      : new Map([...self].sort(([left], [right]) => compare(left, right))));
});

export const CHANGING_MAP_METHODS = new Methods<GroovyMap>((define) => {
  define('put', [any, any], put);
  define('putAll', [map], (self, other) => other.forEach((value, key) => put(self, key, value)) ?? null);
  define('putIfAbsent', [any, any], (self, key, value) => lookUp(self, key) ?? put(self, key, value));
  define('get', [any, any], (self, key, fallback) =>
    has(self, key) ? lookUp(self, key) : (put(self, key, fallback) ?? fallback));
  define('computeIfAbsent', [any, closure], (self, key, make) =>
    lookUp(self, key) ?? put(self, key, make.invoke(key)) ?? lookUp(self, key));
  define('remove', [any], (self, key) => {
    const removed = lookUp(self, key);
    self.delete(keyIn(self, key));
    return removed;
  });
  define('removeAll', [closure], (self, test) => {
    const { size } = self;
    const entries = itemsOf(self);
    const doomed = [...self].filter((entry, index) =>
      isTrue(test.arity === 2 ? test.invoke(...entry) : test.invoke(entries[index] ?? null)),
    );
    for (const [key] of doomed) self.delete(key);
    return self.size < size;
  });
  define('clear', [], (self) => self.clear() ?? null);
});
