import { MOST_DIGITS } from '../limits.ts';
import { Decimal } from '../values/decimal.ts';
import { wholeNumberValue } from '../values/numbers.ts';
import { BigInteger, Double } from '../values/value.ts';
import type { Numeric } from '../values/value.ts';
import { LETTER } from './scanner.ts';
import type { Scanner } from './scanner.ts';
import type { Node } from './tree.ts';

export const NUMBER =
  /0[xX][\da-fA-F_]+[lLiIgG]?|0[bB][01_]+[lLiIgG]?|(?:\d[\d_]*(?:\.\d[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?[lLiIgGdDfF]?/y;

/** The sign belongs to the literal, so that -2147483648 is an Integer. */
export function readNumber(scanner: Scanner, sign: '' | '-' = ''): Node {
  const { at } = scanner;
  const written = scanner.match(NUMBER) ?? '';
  const isGlued = scanner.sees(/[\w$]/y, scanner.position) !== undefined;
  const exponent = /^[\d_.]+e[-+]?(\d+)/i.exec(written)?.[1] ?? 0;
  if (written.length + Number(exponent) > MOST_DIGITS)
    scanner.fail(`A number may have at most ${MOST_DIGITS} digits.`, at);
  const value =
    isGlued || /_(?![\da-fA-F_])|[xb]_/.test(written)
      ? undefined
      : numberOf(written.replaceAll('_', '').toLowerCase(), sign);
  return { kind: 'literal', at, value: value ?? scanner.fail('This is not a valid number.', at) };
}

function numberOf(written: string, sign: string): Numeric | undefined {
  const isHex = written.startsWith('0x');
  const suffix = (isHex ? /[lig]$/ : /[ligdf]$/).exec(written)?.[0] ?? '';
  const digits = written.slice(0, written.length - suffix.length);
  if (suffix === 'd' || suffix === 'f') return new Double(Number(sign + digits), suffix === 'f');
  if (!isHex && /[.e]/.test(digits)) return suffix === 'l' || suffix === 'i' ? undefined : Decimal.parse(sign + digits);
  if (/^0\d*[89]/.test(digits)) return undefined;
  const whole = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign ? -1n : 1n);
  if (suffix === 'l') return BigInt.asIntN(64, whole);
  if (suffix === 'i') return Number(BigInt.asIntN(32, whole));
  return suffix === 'g' ? new BigInteger(whole) : wholeNumberValue(whole);
}

export const QUOTE = /'''|"""|['"/]/y;
const ESCAPES = new Map(Object.entries({ b: '\b', t: '\t', n: '\n', f: '\f', r: '\r', s: ' ', '\n': '', '\r\n': '' }));
const PATH_PART = new RegExp(`[${LETTER}][${LETTER}\\d]*`, 'y');

/** Any of Groovy's strings, with what is interpolated into it. */
export function readString(scanner: Scanner): Node {
  const { at, source } = scanner;
  const quote = scanner.match(QUOTE) ?? '';
  const parts: Node[] = [];
  let text = '';
  while (!source.startsWith(quote, scanner.position)) {
    const { position } = scanner;
    const character = source[position];
    if (character === undefined || (character === '\n' && (quote === '"' || quote === "'"))) {
      scanner.fail(`This text is never closed with ${quote}.`, at);
    }
    const inserted = character === '$' && !quote.startsWith("'") ? readInterpolation(scanner, quote) : undefined;
    if (inserted) {
      parts.push({ kind: 'literal', at, value: text }, inserted);
      text = '';
    } else if (character === '\\') text += readEscape(scanner, quote);
    else text += scanner.match(/\r\n|[^][^'"/\\$\r\n]*/y, position)?.replace('\r\n', '\n');
  }
  scanner.position += quote.length;
  const last: Node = { kind: 'literal', at, value: text };
  return parts.length > 0 ? { kind: 'template', at, parts: [...parts, last] } : last;
}

function readEscape(scanner: Scanner, quote: string): string {
  const { position } = scanner;
  const escape =
    scanner
      .match(
        quote === '/' ? /\\(?:u[\da-fA-F]{4}|\/|)/y : /\\(?:u[\da-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|\r\n|[^]|$)/y,
        position,
      )
      ?.slice(1) ?? '';
  if (/^u./.test(escape)) return String.fromCharCode(parseInt(escape.slice(1), 16));
  if (quote === '/') return escape || '\\';
  if (/^[0-7]/.test(escape)) return String.fromCharCode(parseInt(escape, 8));
  if (/['"\\$]/.test(escape)) return escape;
  return (
    ESCAPES.get(escape) ??
    scanner.fail(`'\\${escape}' is no escape. Write \\\\${escape}, or use a /slashy string/.`, position)
  );
}

function readInterpolation(scanner: Scanner, quote: string): Node | undefined {
  const at = scanner.position + 1;
  if (scanner.match(/\{/y, at)) {
    if (scanner.token === '->') scanner.refuse('A lazy ${-> ...}');
    const body = scanner.nested(() => scanner.statements(scanner), false);
    scanner.expect('}');
    const [first] = body;
    if (body.length === 1 && first?.kind === 'expression') return first.value;
    const target: Node = { kind: 'closure', at, parameters: [], body };
    return { kind: 'method', at, access: '.', target, name: { kind: 'literal', at, value: 'call' }, args: [] };
  }
  const name = scanner.match(PATH_PART, at);
  if (name === undefined) {
    return quote === '/'
      ? undefined
      : scanner.fail("A '$' must start a ${value}. Write \\$ for the sign itself.", at - 1);
  }
  let path: Node = { kind: 'name', at, name };
  while (scanner.source[scanner.position] === '.') {
    const start = scanner.position + 1;
    const value = scanner.match(PATH_PART, start);
    if (value === undefined) break;
    path = { kind: 'property', at: start, access: '.', target: path, name: { kind: 'literal', at: start, value } };
  }
  return path;
}
