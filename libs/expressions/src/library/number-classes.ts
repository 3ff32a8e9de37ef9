import { Decimal, ROUNDINGS } from '../values/decimal.ts';
import { double, instance, Methods, numeric, parameter, text, whole } from '../values/methods.ts';
import * as numbers from '../values/numbers.ts';
import { compareNumbers, exactly, isWhole, toDecimal, toDigits, toDouble, toInt, toLong } from '../values/numbers.ts';
import { toText } from '../values/text.ts';
import { BigInteger, Double } from '../values/value.ts';
import type { Numeric, Value } from '../values/value.ts';
import { decimalFormatter, unsignedText } from './format.ts';
import { JavaClass, JavaObject } from './java-class.ts';
import { floorMod, roundHalfUp } from './number-methods.ts';
import { NUMBER_TYPES, parseNumber } from './types.ts';
import type { NumberType } from './types.ts';

const radix = parameter((value) => (typeof value === 'number' && value >= 2 && value <= 36 ? value : undefined));

/** The type that Java's overloads of `Math.max` and the like would choose. */
function primitive(value: Numeric, other: Numeric = value): Numeric {
  if (typeof value !== 'object' && typeof other !== 'object') return numbers.asWiderOf(value, other, toDigits(value));
  const isNarrow = (each: Numeric) => typeof each !== 'object' || (each instanceof Double && each.isFloat);
  const isFloat =
    [value, other].some(isNarrow) && [value, other].every((each) => isNarrow(each) || each instanceof Decimal);
  return new Double(toDouble(value), isFloat);
}

const math = () =>
  new JavaClass(
    'java.lang.Math',
    (define) => {
      const { floor, ceil, sqrt, cbrt, exp, log, log10, sin, cos, tan, sign: signum } = Math;
      for (const [name, compute] of Object.entries({
        floor,
        ceil,
        sqrt,
        cbrt,
        exp,
        log,
        log10,
        sin,
        cos,
        tan,
        signum,
      })) {
        define(name, [double], (_, value) => new Double(compute(value)));
      }
      define('pow', [double, double], (_, base, exponent) => new Double(base ** exponent));
      define('random', [], () => new Double(Math.random()));
      define('abs', [numeric], (_, value) => numbers.absolute(primitive(value)));
      define('max', [numeric, numeric], (_, a, b) => (compareNumbers(a, b) >= 0 ? primitive(a, b) : primitive(b, a)));
      define('min', [numeric, numeric], (_, a, b) => (compareNumbers(a, b) <= 0 ? primitive(a, b) : primitive(b, a)));
      define('round', [numeric], (_, value) => {
        const isFloat = typeof value !== 'object' || (value instanceof Double && value.isFloat);
        return (isFloat ? toInt : toLong)(roundHalfUp(isFloat ? Math.fround(toDouble(value)) : toDouble(value)));
      });
      define('floorMod', [whole, whole], (_, left, right) => floorMod(left, right));
      define('floorDiv', [whole, whole], (_, left, right) =>
        numbers.asWiderOf(left, right, (toDigits(left) - toDigits(floorMod(left, right))) / toDigits(right)));
    },
    { PI: new Double(Math.PI), E: new Double(Math.E) },
  );

function boxed(type: NumberType, parser: string, fields: Record<string, Value>): JavaClass {
  return new JavaClass(
    `java.lang.${type}`,
    (define) => {
      define(`new valueOf ${parser}`, [text], (_, digits) => parseNumber(digits, type));
      define('new valueOf', [numeric], (_, value) => NUMBER_TYPES[type](value));
      define('toString', [numeric], (_, value) => toText(NUMBER_TYPES[type](value)));
      if (type !== 'Integer' && type !== 'Long') return;
      define(`valueOf ${parser}`, [text, radix], (_, digits, base) => {
        const values = Array.from(digits.replace(/^[-+]/, ''), (digit) => parseInt(digit, base));
        if (values.length === 0 || values.length > 99 || values.some(Number.isNaN)) numbers.notANumber(digits, type);
        const size = values.reduce((sum, digit) => sum * BigInt(base) + BigInt(digit), 0n);
        return parseNumber(`${digits.startsWith('-') ? '-' : ''}${size}`, type);
      });
      define('toString', [whole, radix], (_, value, base) => toDigits(value).toString(base));
      define('toHexString', [whole], (_, value) => unsignedText(NUMBER_TYPES[type](value), 16));
      define('toBinaryString', [whole], (_, value) => unsignedText(NUMBER_TYPES[type](value), 2));
    },
    fields,
  );
}

const FORMAT_METHODS = new Methods<(value: Numeric) => string>((define) =>
  define('format', [numeric], (format, value) => format(value)),
);

export function numberClasses(): JavaClass[] {
  const legacyRoundings = Object.fromEntries(ROUNDINGS.map((name, index) => [`ROUND_${name}`, index]));
  return [
    math(),
    boxed('Integer', 'parseInt', { MAX_VALUE: 2 ** 31 - 1, MIN_VALUE: -(2 ** 31) }),
    boxed('Long', 'parseLong', { MAX_VALUE: 2n ** 63n - 1n, MIN_VALUE: -(2n ** 63n) }),
    boxed('Double', 'parseDouble', { MAX_VALUE: new Double(Number.MAX_VALUE), NaN: new Double(NaN) }),
    boxed('Float', 'parseFloat', {}),
    new JavaClass(
      'java.math.BigDecimal',
      (define) => {
        define('new', [text], (_, digits) => parseNumber(digits, 'BigDecimal'));
        define('new', [instance(Decimal)], (_, value) => exactly(toDouble(value)));
        define('new', [instance(Double)], (_, { value }) => exactly(value));
        define('new valueOf', [numeric], (_, value) => toDecimal(isWhole(value) ? value : NUMBER_TYPES.Double(value)));
      },
      { ZERO: new Decimal(0n), ONE: new Decimal(1n), TEN: new Decimal(10n), ...legacyRoundings },
    ),
    new JavaClass('java.math.BigInteger', (define) => {
      define('new', [text], (_, digits) => parseNumber(digits, 'BigInteger'));
      define('valueOf', [whole], (_, value) => new BigInteger(toDigits(value)));
    }),
    new JavaClass('java.math.RoundingMode', () => {}, Object.fromEntries(ROUNDINGS.map((name) => [name, name]))),
    new JavaClass('java.text.DecimalFormat', (define) =>
      define('new', [text], (_, pattern) => new JavaObject('DecimalFormat', FORMAT_METHODS, decimalFormatter(pattern))),
    ),
  ];
}
