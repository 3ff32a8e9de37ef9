import { Fault, refusal } from '../errors.ts';
import { MOST_DIGITS } from '../limits.ts';

export const ROUNDINGS = [
  'UP',
  'DOWN',
  'CEILING',
  'FLOOR',
  'HALF_UP',
  'HALF_DOWN',
  'HALF_EVEN',
  'UNNECESSARY',
] as const;
export type Rounding = (typeof ROUNDINGS)[number];

/** Java's BigDecimal. Libraries drop trailing zeros, but here `1.50` must stay `1.50`, as keywords get it as text. */
export class Decimal {
  readonly unscaled: bigint;
  /** The value is `unscaled / 10 ** scale`. */
  readonly scale: number;

  constructor(unscaled: bigint, scale = 0) {
    checkScale(scale);
    this.unscaled = checkDigits(unscaled);
    this.scale = scale || 0;
  }

  static parse(text: string): Decimal | undefined {
    const [, sign, whole = '', fraction = '', exponent = '0'] =
      /^([-+]?)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?$/.exec(text) ?? [];
    if (whole + fraction === '') return undefined;
    checkScale(whole.length);
    return new Decimal(BigInt(`${sign}${whole}${fraction}`), fraction.length - Number(exponent));
  }

  get precision(): number {
    return String(abs(this.unscaled)).length;
  }

  plus(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    return new Decimal(this.#at(scale) + other.#at(scale), scale);
  }

  negate(): Decimal {
    return new Decimal(-this.unscaled, this.scale);
  }

  times(other: Decimal): Decimal {
    return new Decimal(this.unscaled * other.unscaled, this.scale + other.scale);
  }

  /** Groovy's `/`: exact if it can be, else to ten decimals or as many as an operand has. */
  divide(other: Decimal): Decimal {
    const exact = this.divideExactly(other);
    if (exact) return exact;
    const precision = Math.max(this.precision, other.precision) + 10;
    const rounded = this.divideToPrecision(other, precision);
    const scale = Math.max(this.scale, other.scale, 10);
    return rounded.scale > scale ? rounded.withScale(scale, 'HALF_UP') : rounded;
  }

  divideExactly(other: Decimal): Decimal | undefined {
    checkDivisor(other.unscaled);
    // A divisor has fewer factors of two or five than it has bits.
    const extra = other.unscaled.toString(2).length;
    const dividend = this.unscaled * tenTo(extra);
    if (dividend % other.unscaled !== 0n) return undefined;
    const preferred = this.scale - other.scale;
    return stripped(dividend / other.unscaled, preferred + extra, preferred);
  }

  divideToScale(other: Decimal, scale: number, rounding: Rounding): Decimal {
    checkDivisor(other.unscaled);
    checkScale(scale);
    const shift = scale - this.scale + other.scale;
    const [dividend, divisor] = [this.unscaled * tenTo(shift), other.unscaled * tenTo(-shift)];
    return new Decimal(roundedQuotient(dividend, divisor, rounding), scale);
  }

  divideToPrecision(other: Decimal, precision: number): Decimal {
    const scale = precision - (this.precision - this.scale) + (other.precision - other.scale);
    const isLonger = this.divideToScale(other, scale, 'DOWN').precision > precision;
    const result = this.divideToScale(other, isLonger ? scale - 1 : scale, 'HALF_UP');
    return result.precision > precision ? result.withScale(result.scale - 1, 'DOWN') : result;
  }

  remainder(other: Decimal): Decimal {
    const whole = this.divideToScale(other, 0, 'DOWN').unscaled;
    const preferred = this.scale - other.scale;
    const quotient = preferred >= 0 ? new Decimal(whole * tenTo(preferred), preferred) : stripped(whole, 0, preferred);
    return this.plus(quotient.times(other).negate());
  }

  withScale(scale: number, rounding: Rounding): Decimal {
    return this.divideToScale(new Decimal(1n), scale, rounding);
  }

  withoutTrailingZeros(): Decimal {
    return this.unscaled === 0n ? new Decimal(0n) : stripped(this.unscaled, this.scale, -Infinity);
  }

  compare(other: Decimal): number {
    const scale = Math.max(this.scale, other.scale);
    const difference = this.#at(scale) - other.#at(scale);
    return difference === 0n ? 0 : difference < 0n ? -1 : 1;
  }

  toPlainString(): string {
    if (this.scale <= 0) return String(this.#at(0));
    const digits = String(abs(this.unscaled)).padStart(this.scale + 1, '0');
    return `${this.unscaled < 0n ? '-' : ''}${digits.slice(0, -this.scale)}.${digits.slice(-this.scale)}`;
  }

  toString(): string {
    const exponent = this.precision - 1 - this.scale;
    if (this.scale >= 0 && exponent >= -6) return this.toPlainString();
    return `${new Decimal(this.unscaled, this.precision - 1).toPlainString()}E${exponent < 0 ? '' : '+'}${exponent}`;
  }

  #at(scale: number): bigint {
    return scale === this.scale ? this.unscaled : this.unscaled * tenTo(scale - this.scale);
  }
}

export const abs = (value: bigint): bigint => (value < 0n ? -value : value);

const tenTo = (exponent: number) => (exponent > 0 ? 10n ** BigInt(exponent) : 1n);
const TOO_LARGE = tenTo(MOST_DIGITS);
const TOO_SMALL = -TOO_LARGE;

export const tooManyDigits = (): Fault => refusal(`A number may have at most ${MOST_DIGITS} digits.`);

export function checkDigits(value: bigint): bigint {
  if (value >= TOO_LARGE || value <= TOO_SMALL) throw tooManyDigits();
  return value;
}

function checkScale(scale: number): void {
  if (Math.abs(scale) > MOST_DIGITS) throw tooManyDigits();
}

export function checkDivisor(divisor: bigint): bigint {
  if (divisor === 0n) throw new Fault('Division by zero.', 'ArithmeticException');
  return divisor;
}

function stripped(unscaled: bigint, scale: number, leastScale: number): Decimal {
  for (; scale > leastScale && unscaled % 10n === 0n; scale--) unscaled /= 10n;
  return new Decimal(unscaled, scale);
}

function roundedQuotient(dividend: bigint, divisor: bigint, rounding: Rounding): bigint {
  const quotient = dividend / divisor;
  const rest = abs(dividend % divisor);
  if (rest === 0n) return quotient;
  if (rounding === 'UNNECESSARY')
    throw new Fault('The number needs rounding: name a RoundingMode.', 'ArithmeticException');
  const isNegative = dividend < 0n !== divisor < 0n;
  const pastHalf = rest * 2n - abs(divisor);
  const goesAway = {
    UP: true,
    DOWN: false,
    CEILING: !isNegative,
    FLOOR: isNegative,
    HALF_UP: pastHalf >= 0n,
    HALF_DOWN: pastHalf > 0n,
    HALF_EVEN: pastHalf > 0n || (pastHalf === 0n && quotient % 2n !== 0n),
  }[rounding];
  return goesAway ? quotient + (isNegative ? -1n : 1n) : quotient;
}
