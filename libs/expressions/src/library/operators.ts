import { Fault } from '../errors.ts';
import { checkCount, checkLength, MOST_DIGITS, spend } from '../limits.ts';
import { Closure } from '../values/closure.ts';
import { append, collectionItems, lookUp, mapOf, put, setOf } from '../values/collections.ts';
import { areEqual, areSame, compare, isTrue, keyIn, plain, roughKey } from '../values/compare.ts';
import { tooManyDigits } from '../values/decimal.ts';
import * as numbers from '../values/numbers.ts';
import { isNumeric, isWhole, toDigits, toInt } from '../values/numbers.ts';
import { Range } from '../values/range.ts';
import { concat, show, toText, typeName } from '../values/text.ts';
import { BigInteger, HostObject } from '../values/value.ts';
import type { Numeric, Value } from '../values/value.ts';
import { JavaClass } from './java-class.ts';
import { Matcher, Pattern, regexIn, STRING_PATTERN_METHODS } from './patterns.ts';
import { isInstance } from './types.ts';

export type Operator = (left: Value, right: Value) => Value;

/** Works on two numbers, then as `other` says, and then through the host object's method of that name. */
function operator(
  sign: string,
  method: string,
  onNumbers: (left: Numeric, right: Numeric) => Value | undefined,
  other?: (left: Value, right: Value) => Value | undefined,
): Operator {
  return (left, right) => {
    const result = isNumeric(left) && isNumeric(right) ? onNumbers(left, right) : other?.(left, right);
    if (result !== undefined) return result;
    const own = left instanceof HostObject ? left.call(method, [right]) : undefined;
    if (own !== undefined) return own;
    const hasText = typeof left === 'string' || typeof right === 'string';
    const hint = hasText ? ' Convert text with toInteger() or toBigDecimal().' : '';
    const javaClass = left === null ? 'NullPointerException' : undefined;
    throw new Fault(`'${sign}' does not work on ${typeName(left)} and ${typeName(right)}.${hint}`, javaClass);
  };
}

const like = (model: Value, items: Value[]) => (model instanceof Set ? setOf(items) : items);

export const plus = operator('+', 'plus', numbers.add, (left, right) => {
  if (typeof left === 'string') return concat(left, show(right));
  if (typeof right === 'string' && (left === null || isNumeric(left))) return concat(show(left), right);
  const [items, one, other] = [collectionItems(left), plain(left), plain(right)];
  if (items) return like(left, append(append([], items), collectionItems(right) ?? [right]));
  if (one instanceof Map && typeof right === 'string') return concat(show(left), right);
  return one instanceof Map && other instanceof Map ? mapOf([...one, ...other]) : undefined;
});

export const minus = operator('-', 'minus', numbers.subtract, (left, right) => {
  if (typeof left === 'string')
    return STRING_PATTERN_METHODS.call(left, 'minus', [right]) ?? left.replace(show(right), '');
  const [items, one, other] = [collectionItems(left), plain(left), plain(right)];
  if (items) {
    const unwanted = new LooseSet(collectionItems(right) ?? [right]);
    return like(
      left,
      items.filter((item) => !unwanted.has(item)),
    );
  }
  if (!(one instanceof Map && other instanceof Map)) return undefined;
  return mapOf(
    [...one].filter(([key, value]) => !other.has(keyIn(other, key)) || !areEqual(value, lookUp(other, key))),
  );
});

const times = operator('*', 'multiply', numbers.multiply, (left, right) => {
  if (!isNumeric(right) || toInt(right) < 0) return undefined;
  const count = toInt(right);
  if (typeof left === 'string') {
    checkLength(left.length * count);
    spend(left.length * count);
    return left.repeat(count);
  }
  const items = collectionItems(left);
  if (!items) return undefined;
  checkCount(items.length * count);
  spend(items.length * count);
  return Array.from({ length: items.length * count }, (_, index) => items[index % items.length] ?? null);
});

function bitwise(sign: string, method: string, combine: (left: bigint, right: bigint) => bigint): Operator {
  return operator(
    sign,
    method,
    (left, right) =>
      isWhole(left) && isWhole(right)
        ? numbers.asWiderOf(left, right, combine(toDigits(left), toDigits(right)))
        : undefined,
    (left, right) =>
      typeof left === 'boolean' && (typeof right === 'boolean' || right === null)
        ? combine(BigInt(left), BigInt(right ?? 0)) === 1n
        : undefined,
  );
}

function shift(move: (digits: bigint, distance: bigint, bits: number) => bigint) {
  return (left: Numeric, right: Numeric) => {
    if (!isWhole(left) || !isWhole(right)) return undefined;
    const bits = typeof left === 'number' ? 32 : 64;
    const distance = left instanceof BigInteger ? toInt(right) : toInt(right) & (bits - 1);
    if (Math.abs(distance) > MOST_DIGITS * 4) throw tooManyDigits();
    return numbers.asWiderOf(left, left, move(toDigits(left), BigInt(distance), bits));
  };
}

const leftShift = operator(
  '<<',
  'leftShift',
  shift((digits, distance) => digits << distance),
  (left, right) => {
    const added = plain(right);
    if (typeof left === 'string') return concat(left, toText(right));
    if (Array.isArray(left)) return append(left, [right]);
    if (left instanceof Set) checkCount(left.add(keyIn(left, right)).size);
    else if (left instanceof Map && added instanceof Map) added.forEach((value, key) => put(left, key, value));
    else return undefined;
    return left;
  },
);

/** Whether `case test:` takes the value, and whether `value in test`. */
export function isCase(test: Value, value: Value): boolean {
  if (typeof test === 'string') return value !== null && test === show(value);
  if (test instanceof Range) return test.includes(value);
  if (test instanceof Closure) return isTrue(test.invoke(value));
  if (test instanceof Pattern) return value !== null && test.regex.matchWhole(show(value)) !== null;
  if (test instanceof JavaClass) return isInstance(value, test.typeName);
  const content = plain(test);
  if (content instanceof Map) return isTrue(lookUp(content, value));
  if (content instanceof Set || Array.isArray(content)) return contains(content, value);
  return isNumeric(test) ? isNumeric(value) && areEqual(test, value) : areSame(test, value);
}

export function contains(collection: Value[] | Set<Value>, value: Value): boolean {
  if (collection instanceof Set) return collection.has(keyIn(collection, value));
  spend(collection.length);
  return collection.some((item) => areSame(item, value));
}

/** A set that goes by `==`, as Groovy's own collection methods do. */
export class LooseSet {
  readonly #groups = new Map<string | number, Value[]>();

  constructor(items: Value[] = []) {
    for (const item of items) this.add(item);
  }

  has(value: Value): boolean {
    spend();
    return this.#groups.get(roughKey(value))?.some((item) => areEqual(item, value)) ?? false;
  }

  /** False if it was there already. */
  add(value: Value): boolean {
    if (this.has(value)) return false;
    const key = roughKey(value);
    this.#groups.set(key, [...(this.#groups.get(key) ?? []), value]);
    return true;
  }
}

export const OPERATORS = new Map<string, Operator>([
  ['+', plus],
  ['-', minus],
  ['*', times],
  ['/', operator('/', 'div', numbers.divide)],
  ['%', operator('%', 'remainder', numbers.remainder)],
  ['**', operator('**', 'power', numbers.power)],
  ['&', bitwise('&', 'and', (left, right) => left & right)],
  ['|', bitwise('|', 'or', (left, right) => left | right)],
  ['^', bitwise('^', 'xor', (left, right) => left ^ right)],
  ['<<', leftShift],
  [
    '>>',
    operator(
      '>>',
      'rightShift',
      shift((digits, distance) => digits >> distance),
    ),
  ],
  [
    '>>>',
    operator(
      '>>>',
      'rightShiftUnsigned',
      shift((digits, distance, bits) => BigInt.asUintN(bits, digits) >> distance),
    ),
  ],
  ['==', areEqual],
  ['!=', (left, right) => !areEqual(left, right)],
  ['<', (left, right) => compare(left, right) < 0],
  ['<=', (left, right) => compare(left, right) <= 0],
  ['>', (left, right) => compare(left, right) > 0],
  ['>=', (left, right) => compare(left, right) >= 0],
  ['<=>', compare],
  ['in', (value, test) => isCase(test, value)],
  ['!in', (value, test) => !isCase(test, value)],
  ['..', (from, to) => new Range(from, to, false)],
  ['..<', (from, to) => new Range(from, to, true)],
  ['=~', (text, pattern) => new Matcher(regexIn(pattern), show(text))],
  ['==~', (text, pattern) => text !== null && pattern !== null && regexIn(pattern).matchWhole(show(text)) !== null],
]);

function numberFor(sign: string, value: Value, fits = isNumeric): Numeric {
  if (fits(value)) return value;
  throw new Fault(`'${sign}' does not work on ${typeName(value)}.`);
}

export const UNARY_OPERATORS = new Map<string, (value: Value) => Value>([
  ['!', (value) => !isTrue(value)],
  ['-', (value) => numbers.negate(numberFor('-', value))],
  ['+', (value) => numberFor('+', value)],
  [
    '~',
    (value) => (typeof value === 'string' ? new Pattern(value) : numbers.subtract(-1, numberFor('~', value, isWhole))),
  ],
  ['++', (value) => numbers.add(numberFor('++', value), 1)],
  ['--', (value) => numbers.subtract(numberFor('--', value), 1)],
]);
