import { Fault } from '../errors.ts';
import { MOST_DIGITS, spend } from '../limits.ts';
import { abs, checkDigits, checkDivisor, Decimal, tooManyDigits } from './decimal.ts';
import { BigInteger, Double } from './value.ts';
import type { Numeric, Value } from './value.ts';

export type Whole = number | bigint | BigInteger;

export function isNumeric(value: Value | undefined): value is Numeric {
  return isWhole(value) || value instanceof Decimal || value instanceof Double;
}

export function isWhole(value: Value | undefined): value is Whole {
  return typeof value === 'number' || typeof value === 'bigint' || value instanceof BigInteger;
}

/** The narrowest of Integer, Long and BigInteger that holds it. */
export function wholeNumberValue(whole: number | bigint): Whole {
  if (whole >= -(2 ** 31) && whole < 2 ** 31) return Number(whole) | 0;
  return longOrLarger(BigInt(whole));
}

function longOrLarger(digits: bigint): bigint | BigInteger {
  return BigInt.asIntN(64, digits) === digits ? digits : new BigInteger(checkDigits(digits));
}

export function toDouble(value: Numeric): number {
  if (value instanceof Double) return value.value;
  return Number(value instanceof Decimal ? value.toString() : value instanceof BigInteger ? value.digits : value);
}

export function toDecimal(value: Numeric): Decimal {
  if (value instanceof Decimal) return value;
  if (!(value instanceof Double)) return new Decimal(toDigits(value));
  const text = doubleText(value);
  return Decimal.parse(text) ?? notANumber(text, 'BigDecimal');
}

/** Without its fraction. */
export function toDigits(value: Numeric): bigint {
  if (typeof value !== 'object') return BigInt(value);
  return value instanceof BigInteger ? value.digits : toDecimal(value).withScale(0, 'DOWN').unscaled;
}

/** As Java casts: whole numbers wrap around, and floating ones stop at the ends. */
export function toInt(value: Numeric): number {
  return typeof value === 'number' ? value : Number(toBits(value, 32));
}

export function toLong(value: Numeric): bigint {
  return toBits(value, 64);
}

function toBits(value: Numeric, bits: number): bigint {
  if (!(value instanceof Double)) return BigInt.asIntN(bits, toDigits(value));
  const end = 1n << BigInt(bits - 1);
  return value.value >= end ? end - 1n : value.value <= -end ? -end : BigInt(Math.trunc(value.value) || 0);
}

export function notANumber(text: string, type: string): never {
  throw new Fault(`'${text}' cannot be read as ${type === 'Integer' ? 'an' : 'a'} ${type}.`, 'NumberFormatException');
}

export function doubleText({ value, isFloat }: Double): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  let shortest = value;
  for (let digits = 9; isFloat && digits > 1; digits--) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) shortest = shorter;
  }
  const isPlain = Math.abs(shortest) >= 1e-3 && Math.abs(shortest) < 1e7;
  const text = isPlain ? String(shortest) : shortest.toExponential().replace(/e\+?/, 'E');
  return text.replace(/^-?\d+(?=E|$)/, '$&.0');
}

type Operation = (left: Numeric, right: Numeric) => Numeric;

/** Groovy computes in the wider of the two types. */
function arithmetic(
  onInts: (left: number, right: number) => number,
  onDigits: (left: bigint, right: bigint) => bigint,
  onDecimals: (left: Decimal, right: Decimal) => Decimal,
  onDoubles: (left: number, right: number) => number,
): Operation {
  return (left, right) => {
    if (typeof left === 'number' && typeof right === 'number') return onInts(left, right) | 0;
    if (left instanceof Double || right instanceof Double)
      return new Double(onDoubles(toDouble(left), toDouble(right)));
    if (left instanceof Decimal || right instanceof Decimal) return onDecimals(toDecimal(left), toDecimal(right));
    return asWiderOf(left, right, onDigits(toDigits(left), toDigits(right)));
  };
}

export function asWiderOf(left: Whole, right: Whole, digits: bigint): Whole {
  if (left instanceof BigInteger || right instanceof BigInteger) return new BigInteger(checkDigits(digits));
  const areInts = typeof left === 'number' && typeof right === 'number';
  return areInts ? Number(BigInt.asIntN(32, digits)) : BigInt.asIntN(64, digits);
}

export const add = arithmetic(
  (a, b) => a + b,
  (a, b) => a + b,
  (a, b) => a.plus(b),
  (a, b) => a + b,
);
export const subtract = arithmetic(
  (a, b) => a - b,
  (a, b) => a - b,
  (a, b) => a.plus(b.negate()),
  (a, b) => a - b,
);
export const multiply = arithmetic(
  Math.imul,
  (a, b) => a * b,
  (a, b) => a.times(b),
  (a, b) => a * b,
);
const usualRemainder = arithmetic(
  (a, b) => a % (b || Number(checkDivisor(0n))),
  (a, b) => a % checkDivisor(b),
  (a, b) => a.remainder(b),
  (a, b) => a % b,
);

export function remainder(left: Numeric, right: Numeric): Numeric {
  return usualRemainder(left, left instanceof Decimal && right instanceof Double ? exactly(right.value) : right);
}

export function divide(left: Numeric, right: Numeric): Numeric {
  if (left instanceof Double || right instanceof Double) return new Double(toDouble(left) / toDouble(right));
  spend(20);
  return toDecimal(left).divide(toDecimal(right));
}

export function power(base: Numeric, exponent: Numeric): Numeric {
  if (typeof exponent === 'number' && exponent >= 0 && !(base instanceof Double)) {
    const { unscaled, scale } = toDecimal(base);
    if ((abs(unscaled).toString(2).length - 1) * exponent > MOST_DIGITS * 4) throw tooManyDigits();
    const digits = checkDigits(unscaled ** BigInt(exponent));
    if (base instanceof Decimal) return new Decimal(digits, scale * exponent);
    if (typeof base === 'bigint') return longOrLarger(digits);
    return typeof base === 'number' && BigInt.asIntN(32, digits) === digits ? Number(digits) : new BigInteger(digits);
  }
  const result = new Double(toDouble(base) ** toDouble(exponent));
  return Number(toLong(result)) === result.value ? wholeNumberValue(toLong(result)) : result;
}

export function negate(value: Numeric): Numeric {
  if (value instanceof Double) return new Double(-value.value, value.isFloat);
  return value instanceof Decimal ? value.negate() : subtract(0, value);
}

export function absolute(value: Numeric): Numeric {
  return compareNumbers(value, 0) < 0 ? negate(value) : value;
}

export function compareNumbers(left: Numeric, right: Numeric): number {
  if (typeof left !== 'object' && typeof right !== 'object') return left < right ? -1 : left > right ? 1 : 0;
  if (!(left instanceof Double || right instanceof Double)) return toDecimal(left).compare(toDecimal(right));
  const [a, b] = [toDouble(left), toDouble(right)];
  // Java's order has -0.0 before 0.0, and NaN last.
  if (Object.is(a, b)) return 0;
  return a < b || Number.isNaN(b) || (a === b && Object.is(a, -0)) ? -1 : 1;
}

/** All the digits of a double, as `new BigDecimal(0.1d)` shows them. */
export function exactly(value: number): Decimal {
  let halvings = 0n;
  for (; Number.isFinite(value) && !Number.isInteger(value); halvings++) value *= 2;
  const whole = toDecimal(Number.isFinite(value) ? new BigInteger(BigInt(value)) : new Double(value));
  return whole.divide(toDecimal(new BigInteger(2n ** halvings)));
}
