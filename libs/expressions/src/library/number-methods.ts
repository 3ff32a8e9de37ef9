import { Fault } from '../errors.ts';
import { closure } from '../values/closure.ts';
import { checkDivisor, ROUNDINGS } from '../values/decimal.ts';
import type { Decimal } from '../values/decimal.ts';
import { int, Methods, numeric, optional, parameter, whole } from '../values/methods.ts';
import * as numbers from '../values/numbers.ts';
import { compareNumbers, toDecimal, toDigits, toInt, toLong } from '../values/numbers.ts';
import { Range } from '../values/range.ts';
import { toText } from '../values/text.ts';
import { Double } from '../values/value.ts';
import type { Numeric, Value } from '../values/value.ts';
import { isNumberType, NUMBER_TYPES } from './types.ts';

const rounding = parameter((value) => ROUNDINGS.find((name, index) => value === name || value === index));
export const roundHalfUp = (value: number) => new Double(Math.round(value));

export const NUMBER_METHODS = new Methods<Numeric>((define) => {
  for (const type of Object.keys(NUMBER_TYPES).filter(isNumberType)) define(`to${type}`, [], NUMBER_TYPES[type]);
  define('intValue', [], toInt);
  define('longValue', [], toLong);
  define('doubleValue', [], NUMBER_TYPES.Double);
  define('floatValue', [], NUMBER_TYPES.Float);
  define('abs', [], numbers.absolute);
  const loop = (range: Range, body: (item: Value) => Value) => {
    for (let index = 0; index < range.size; index++) body(range.at(index));
    return null;
  };
  define('times', [closure], (count, { invoke }) => loop(new Range(0, Math.max(0, toInt(count)), true), invoke));
  for (const [name, direction] of [
    ['upto', 1],
    ['downto', -1],
  ] as const) {
    define(name, [numeric, closure], (from, to, { invoke }) => {
      if (compareNumbers(from, to) === direction)
        throw new Fault(`${name}() cannot get from ${toText(from)} to ${toText(to)}.`);
      return loop(new Range(from, to, false), invoke);
    });
  }
});

export const WHOLE_METHODS = new Methods<numbers.Whole>((define) => {
  define('intdiv', [whole], (left, right) =>
    numbers.asWiderOf(left, right, toDigits(left) / checkDivisor(toDigits(right))));
  define('mod', [whole], (left, right) => {
    if (toDigits(right) <= 0n) throw new Fault('The modulus must be positive.', 'ArithmeticException');
    return floorMod(left, right);
  });
});

export function floorMod(left: numbers.Whole, right: numbers.Whole): Numeric {
  const divisor = checkDivisor(toDigits(right));
  return numbers.asWiderOf(left, right, ((toDigits(left) % divisor) + divisor) % divisor);
}

export const DOUBLE_METHODS = new Methods<Double>((define) => {
  define('round', [], ({ value, isFloat }) => (isFloat ? toInt : toLong)(roundHalfUp(value)));
  define('round', [int], ({ value, isFloat }, digits) =>
    new Double(Math.floor(value * 10 ** digits + 0.5) / 10 ** digits, isFloat));
  define('trunc', [optional(int)], ({ value, isFloat }, digits = 0) =>
    new Double(Math.trunc(value * 10 ** digits) / 10 ** digits, isFloat));
  define('isNaN', [], ({ value }) => Number.isNaN(value));
});

export const DECIMAL_METHODS = new Methods<Decimal>((define) => {
  define('round', [optional(int)], (value, digits = 0) => value.withScale(digits, 'HALF_UP'));
  define('trunc', [optional(int)], (value, digits = 0) => value.withScale(digits, 'DOWN'));
  define('setScale', [int, optional(rounding)], (value, scale, mode = 'UNNECESSARY') => value.withScale(scale, mode));
  define('scale', [], (value) => value.scale);
  define('signum', [], (value) => compareNumbers(value, 0));
  define('negate', [], (value) => value.negate());
  define('stripTrailingZeros', [], (value) => value.withoutTrailingZeros());
  define('toPlainString', [], (value) => value.toPlainString());
  define('add', [numeric], (value, other) => value.plus(toDecimal(other)));
  define('subtract', [numeric], (value, other) => value.plus(toDecimal(other).negate()));
  define('divide', [numeric, int, rounding], (value, other, scale, mode) =>
    value.divideToScale(toDecimal(other), scale, mode));
  define('divide', [numeric, rounding], (value, other, mode) =>
    value.divideToScale(toDecimal(other), value.scale, mode));
  define('divide', [numeric], (value, other) => {
    const quotient = value.divideExactly(toDecimal(other));
    if (quotient) return quotient;
    throw new Fault('The quotient has no end. Give divide() a scale and a RoundingMode.', 'ArithmeticException');
  });
});
