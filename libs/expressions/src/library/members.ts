import { nearest } from '@stride/protocol';
import { Fault, refusal } from '../errors.ts';
import { checkCount, spend } from '../limits.ts';
import { closure } from '../values/closure.ts';
import { collectionItems, isJavaArray, itemsOf } from '../values/collections.ts';
import { areEqual, areSame, isTrue, plain } from '../values/compare.ts';
import { Decimal } from '../values/decimal.ts';
import { any, instance, Methods } from '../values/methods.ts';
import { isNumeric, isWhole } from '../values/numbers.ts';
import { show, typeName } from '../values/text.ts';
import { Double, HostObject } from '../values/value.ts';
import type { Value } from '../values/value.ts';
import { STRING_ENCODING_METHODS } from './bytes.ts';
import { ITERATION_METHODS } from './iteration.ts';
import { JavaClass } from './java-class.ts';
import { CHANGING_LIST_METHODS, LIST_METHODS, QUICK_LIST_METHODS, SET_METHODS } from './lists.ts';
import { CHANGING_MAP_METHODS, MAP_METHODS } from './maps.ts';
import { DECIMAL_METHODS, DOUBLE_METHODS, NUMBER_METHODS, WHOLE_METHODS } from './number-methods.ts';
import { OPERATORS } from './operators.ts';
import { STRING_PATTERN_METHODS } from './patterns.ts';
import { STRING_METHODS } from './strings.ts';
import { getAt, putAt } from './subscripts.ts';
import { convert } from './types.ts';

/** `target.name(args)`. */
export function callMethod(target: Value, name: string, args: Value[]): Value {
  const result = tryMethod(target, name, args);
  if (result !== undefined) return result;
  if (target === null) throw onNull(`${name}() cannot be called`);
  const known: string[] = [];
  search(target, (methods) => void known.push(...methods.names()));
  const similar = known.includes(name) ? undefined : nearest(name, known);
  const hint = similar ? ` Did you mean '${similar}'?` : '';
  // Whether Groovy has it is not known here, so no script may catch this and go on.
  throw refusal(`The method ${name}(${args.map(typeName).join(', ')}) is not supported on ${typeName(target)}.${hint}`);
}

function tryMethod(target: Value, name: string, args: Value[]): Value | undefined {
  const own = target instanceof HostObject ? target.call(name, args) : undefined;
  if (own !== undefined) return own;
  const stored = target instanceof Map ? target.get(name) : undefined;
  const result = search(target, (methods, self) => methods.call(self, name, args));
  return result === undefined && stored instanceof HostObject ? stored.call('call', args) : result;
}

type Visit = <Self>(methods: Methods<Self>, self: Self) => Value | undefined;

/** Visits the tables of methods that apply to the value, until one gives a result. */
function search(target: Value, visit: Visit): Value | undefined {
  let result: Value | undefined;
  const found = <Self>(methods: Methods<Self>, self: Self) => (result = visit(methods, self)) !== undefined;
  if (typeof target === 'string') {
    spend(1 + (target.length >> 4));
    if (found(STRING_METHODS, target) || found(STRING_PATTERN_METHODS, target)) return result;
    if (found(STRING_ENCODING_METHODS, target) || found(TEXT_ITERATION_METHODS, target)) return result;
  } else if (isNumeric(target)) {
    if (found(NUMBER_METHODS, target) || (isWhole(target) && found(WHOLE_METHODS, target))) return result;
    if (target instanceof Double && found(DOUBLE_METHODS, target)) return result;
    if (target instanceof Decimal && found(DECIMAL_METHODS, target)) return result;
  } else if (
    target instanceof Map ? found(CHANGING_MAP_METHODS, target) : target instanceof Set && found(SET_METHODS, target)
  ) {
    return result;
  } else if (Array.isArray(target) && found(CHANGING_LIST_METHODS, target)) return result;
  if (found(OBJECT_METHODS, target)) return result;

  const content = plain(target);
  const items = collectionItems(content);
  if (content instanceof Map ? found(MAP_METHODS, content) : items && found(QUICK_LIST_METHODS, items)) return result;
  spend(items?.length ?? (content instanceof Map ? content.size : 0));
  if (items && found(LIST_METHODS, items)) return result;
  return items || content instanceof Map || target === null ? visit(ITERATION_METHODS, target) : undefined;
}

const OBJECT_METHODS = new Methods<Value>((define) => {
  const operators = { plus: '+', minus: '-', multiply: '*', div: '/', power: '**', leftShift: '<<', compareTo: '<=>' };
  for (const [name, sign] of Object.entries(operators))
    define(name, [any], (self, other) => OPERATORS.get(sign)?.(self, other) ?? null);
  define('toString', [], show);
  define('equals', [any], (self, other) =>
    (Array.isArray(self) || self instanceof Map || self instanceof Set ? areEqual : areSame)(self, other));
  define('asBoolean', [], isTrue);
  define('asType', [instance(JavaClass)], (self, type) => convert(self, type.typeName, 'as'));
  define('getAt', [any], getItem);
  define('putAt', [any, any], (self, index, value) => putAt(self, index, value) ?? null);
});

const TEXT_ITERATION_METHODS = new Methods<string>((define) => {
  for (const name of ['each', 'eachWithIndex', 'collect', 'find', 'findAll', 'any', 'every']) {
    define(name, [closure], (self, body) => ITERATION_METHODS.call(self, name, [body]) ?? null);
  }
});

/** `target.name`. */
export function getProperty(target: Value, name: string): Value {
  if (target instanceof Map) return target.get(name) ?? null;
  if (target === null) throw onNull(`'${name}' cannot be read`);
  const own = target instanceof HostObject ? target.get(name) : undefined;
  if (own !== undefined) return own;
  if (name === 'length' && (isJavaArray(target) || typeName(target) === 'byte[]')) return itemsOf(target).length;
  if (name === 'class') throw refusal("'class' is not supported. Test a type with instanceof.");
  const capitalized = name.charAt(0).toUpperCase() + name.slice(1);
  // A list's own `first` and `last` must not hide those of its items.
  const getter = Array.isArray(target) ? undefined : tryMethod(target, `get${capitalized}`, []);
  const viaGetter = getter === undefined ? tryMethod(target, `is${capitalized}`, []) : getter;
  if (viaGetter !== undefined) return viaGetter;
  const items = collectionItems(target);
  spend(items?.length);
  if (items) return items.filter((item) => item !== null).map((item) => getProperty(item, name));
  const hint = Methods.isKnown(name) ? ` If you mean the method, write ${name}().` : '';
  throw new Fault(`${typeName(target)} has no property '${name}'.${hint}`, 'MissingPropertyException');
}

/** `target[index]`. */
export function getItem(target: Value, index: Value): Value {
  if (target === null) throw onNull(`[${show(index)}] cannot be read`);
  const item = getAt(target, index);
  if (item !== undefined) return item;
  if (typeof index === 'string') return getProperty(target, index);
  throw new Fault(`${typeName(target)} takes no subscript of type ${typeName(index)}.`);
}

/** `target*.name`. */
export function spread(target: Value, read: (item: Value) => Value): Value {
  const items = itemsOf(target);
  checkCount(items.length);
  spend(items.length);
  return target === null ? null : items.map((item) => (item === null ? null : read(item)));
}

function onNull(what: string): Fault {
  return new Fault(`${what}, because the value before it is null.`, 'NullPointerException');
}
