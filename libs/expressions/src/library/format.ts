import { Fault, refusal } from '../errors.ts';
import { checkLength } from '../limits.ts';
import { abs } from '../values/decimal.ts';
import type { Decimal } from '../values/decimal.ts';
import {
  compareNumbers,
  exactly,
  isNumeric,
  isWhole,
  multiply,
  toDecimal,
  toDigits,
  toDouble,
} from '../values/numbers.ts';
import { toText, typeName } from '../values/text.ts';
import { Double } from '../values/value.ts';
import type { Numeric, Value } from '../values/value.ts';

/** `String.format` in an English locale. */
export function format(template: string, args: Value[]): string {
  let next = 0;
  let length = 0;
  const specifier = /%(?:(\d+)\$)?([-+ 0,]*)(\d*)(?:\.(\d+))?([^]?)/g;
  return template.replace(
    specifier,
    (
      written,
      index: string | undefined,
      flags: string,
      width: string,
      precision: string | undefined,
      letter: string,
    ) => {
      if (letter === '%' || letter === 'n') return letter === 'n' ? '\n' : '%';
      if (!/[sSdfxXob]/.test(letter))
        throw refusal(`The format '${written}' is not supported. Use %s, %d, %f, %x, %o or %b.`);
      const value = args[index ? Number(index) - 1 : next++];
      if (value === undefined) throw new Fault(`The format '${template}' has no value for '${written}'.`);
      const converted = convert(
        value,
        letter.toLowerCase(),
        flags,
        precision === undefined ? undefined : Number(precision),
      );
      if (converted === undefined) throw new Fault(`The format '${written}' does not take ${typeName(value)}.`);
      const text = /[A-Z]/.test(letter) ? converted.toUpperCase() : converted;
      checkLength((length += Math.max(Number(width), text.length)));
      if (flags.includes('-')) return text.padEnd(Number(width));
      if (!flags.includes('0') || !isNumeric(value)) return text.padStart(Number(width));
      const sign = /^[-+ ]?/.exec(text)?.[0] ?? '';
      return sign + text.slice(sign.length).padStart(Number(width) - sign.length, '0');
    },
  );
}

function convert(value: Value, letter: string, flags: string, precision: number | undefined): string | undefined {
  if (letter === 'b') return String(value !== null && value !== false);
  if (letter === 's' || value === null)
    return letter === 's' && /[+ 0,]/.test(flags) ? undefined : toText(value).slice(0, precision);
  if (!isNumeric(value) || isWhole(value) === (letter === 'f') || (letter !== 'f' && precision !== undefined))
    return undefined;
  if (letter === 'x' || letter === 'o') return unsignedText(value, letter === 'x' ? 16 : 8);
  if (value instanceof Double && !Number.isFinite(value.value)) return toText(value);
  const exact = toDecimal(value instanceof Double ? new Double(value.value) : value);
  const digits = unsignedDigits(exact.withScale(letter === 'f' ? (precision ?? 6) : 0, 'HALF_UP'));
  const sign = compareNumbers(value, 0) < 0 ? '-' : (/[+ ]/.exec(flags)?.[0] ?? '');
  return sign + (flags.includes(',') ? grouped(digits) : digits);
}

/** A negative Integer or Long is shown as its bits. */
export function unsignedText(value: Numeric, radix: number): string {
  const digits = toDigits(value);
  return (typeof value === 'object' ? digits : BigInt.asUintN(typeof value === 'number' ? 32 : 64, digits)).toString(
    radix,
  );
}

const unsignedDigits = (value: Decimal) =>
  (value.unscaled === abs(value.unscaled) ? value : value.negate()).toPlainString();
const grouped = (digits: string) => digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(?:\d{3})+$)/g, ','));

/** The patterns of `DecimalFormat` that have digits, groups of three and a percent sign. */
export function decimalFormatter(pattern: string): (value: Numeric) => string {
  const parts = /^([^#0,.;'%]*)((?:[#0]*,(?=[#0]{3}(?![#0])))*#*(0*))(?:\.(0*)(#*))?([^#0,.;'E]*)$/.exec(pattern);
  if (!parts) throw refusal(`The number pattern '${pattern}' is not supported. Use one such as '#,##0.00'.`);
  const [, prefix = '', whole = '', , always = '', ifNeeded = '', suffix = ''] = parts;
  const leastWhole = whole.replace(/[#,]/g, '').length || (always || !whole ? 0 : 1);
  return (number) => {
    const value = suffix.includes('%') ? multiply(number, 100) : number;
    // Ties are decided on the exact binary value.
    const exact = value instanceof Double && Math.abs(value.value) < 1e15 ? exactly(value.value) : toDecimal(value);
    const [before = '', after = ''] = unsignedDigits(
      exact.withScale(always.length + ifNeeded.length, 'HALF_EVEN'),
    ).split('.');
    const fraction = after.replace(/0+$/, '').padEnd(always.length, '0');
    const digits = `${before.replace(/^0/, '').padStart(leastWhole, '0')}${fraction && `.${fraction}`}` || '0';
    return `${toDouble(value) < 0 ? '-' : ''}${prefix}${whole.includes(',') ? grouped(digits) : digits}${suffix}`;
  };
}
