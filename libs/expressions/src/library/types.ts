import { Fault } from '../errors.ts';
import { collectionItems, isJavaArray, itemsOf, javaArray, setOf } from '../values/collections.ts';
import { asCode, isTrue, plain } from '../values/compare.ts';
import { Decimal } from '../values/decimal.ts';
import { isNumeric, notANumber, toDecimal, toDigits, toDouble, toInt, toLong } from '../values/numbers.ts';
import { show, typeName } from '../values/text.ts';
import { BigInteger, Double } from '../values/value.ts';
import type { Numeric, Value } from '../values/value.ts';

export const NUMBER_TYPES = {
  Integer: toInt,
  Long: toLong,
  Double: (value: Numeric) => new Double(toDouble(value)),
  Float: (value: Numeric) => new Double(toDouble(value), true),
  BigDecimal: toDecimal,
  BigInteger: (value: Numeric) => new BigInteger(toDigits(value)),
};
export type NumberType = keyof typeof NUMBER_TYPES;

export function isNumberType(name: string): name is NumberType {
  return Object.hasOwn(NUMBER_TYPES, name);
}

/** Undefined if Java would not read the text as that type. */
export function readNumber(text: string, type: NumberType): Numeric | undefined {
  if (type === 'BigDecimal') return Decimal.parse(text);
  if (type === 'Double' || type === 'Float') {
    const digits = /^([-+]?(?:NaN|Infinity))$|^([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)[dDfF]?$/.exec(
      text.trim(),
    );
    return digits ? new Double(Number(digits[1] ?? digits[2]), type === 'Float') : undefined;
  }
  const whole = /^[-+]?\d+$/.test(text) ? Decimal.parse(text) : undefined;
  const value = whole && NUMBER_TYPES[type](whole);
  return value !== undefined && toDigits(value) === whole?.unscaled ? value : undefined;
}

export function parseNumber(text: string, type: NumberType): Numeric {
  return readNumber(text, type) ?? notANumber(text, type);
}

const SYNONYMS = new Map(
  Object.entries({
    int: 'Integer',
    long: 'Long',
    double: 'Double',
    float: 'Float',
    boolean: 'Boolean',
    GString: 'String',
    CharSequence: 'String',
    ArrayList: 'List',
    LinkedList: 'List',
    HashMap: 'Map',
    LinkedHashMap: 'Map',
    HashSet: 'Set',
    LinkedHashSet: 'Set',
  }),
);

const TESTS = new Map<string, (value: Value) => boolean>([
  ['Object', () => true],
  ['Number', isNumeric],
  ['List', (value) => Array.isArray(plain(value)) && !isJavaArray(value)],
  ['Map', (value) => plain(value) instanceof Map],
  ['Collection', (value) => collectionItems(value) !== undefined && !isJavaArray(value)],
  ['String[]', isJavaArray],
]);

/** Types that have no class with static members, and can still be named in declarations. */
export const OTHER_TYPES = new Set([
  ...SYNONYMS.keys(),
  ...TESTS.keys(),
  'Set',
  'Closure',
  'Range',
  'Map.Entry',
  'byte[]',
  'void',
]);

export function isInstance(value: Value, name: string): boolean {
  const type = SYNONYMS.get(name) ?? name;
  return value !== null && (TESTS.get(type)?.(value) ?? typeName(value) === type);
}

/** `value as Type` reads numbers from text. A cast, or an assignment to a typed variable, does not. */
export function convert(value: Value, name: string, how: 'as' | 'cast'): Value {
  const type = SYNONYMS.get(name) ?? name;
  if (value === null && name !== 'boolean' && !(isNumberType(type) && /^[a-z]/.test(name))) return null;
  if (type === 'Boolean') return isTrue(value);
  if (type === 'String') return show(value);
  if (type === 'void') return null;
  if (isNumberType(type)) {
    if (how === 'as' && typeof value === 'string') return parseNumber(value.trim(), type);
    const number = asCode(value);
    if (isNumeric(number)) return NUMBER_TYPES[type](number);
  }
  if (isInstance(value, type)) return value;
  if (collectionItems(value) || (how === 'as' && typeof value === 'string')) {
    if (type === 'List' || type === 'Collection') return [...itemsOf(value)];
    if (type === 'Set') return setOf(itemsOf(value));
    if (type === 'String[]') return javaArray(itemsOf(value).map((item) => (item === null ? null : show(item))));
  }
  const hint = typeof value === 'string' && isNumberType(type) ? ` Use to${type}().` : '';
  throw new Fault(`${typeName(value)} cannot be converted to ${name}.${hint}`, 'ClassCastException');
}
