import fs from 'node:fs';
import { parseExpression } from '../src/expression.ts';
import { ExpressionError, fromJson, HostObject, isNumeric, toText, typeName } from '../src/index.ts';

/** The same variables as `groovy/record.groovy` binds. */
function usualVariables() {
  const json = { env: 'PROD', n: '4', blank: ' ', total: 7, price: 2.5, dry: false, none: null, tags: ['a', 'b'] };
  const row = { city: 'Bern', id: '17', 'unit price': '1.50' };
  const items = [
    { id: 1, name: 'pen' },
    { id: 2, name: 'ink' },
  ];
  return fromJson({ ...json, row, items }).set('count', 3);
}

export function evaluate(source, more = {}) {
  const all = new Map([...usualVariables(), ...Object.entries(more)]);
  return parseExpression(source).evaluate({ get: (name) => all.get(name), names: () => all.keys() });
}

const SUFFIXES = { Integer: '', Long: 'L', Double: 'D', Float: 'F', BigDecimal: 'M', BigInteger: 'G' };

/** A value with its types, in the notation of the tables. */
export function describeValue(value) {
  if (typeof value === 'string' || typeName(value) === 'StringBuilder') return `'${value}'`;
  if (isNumeric(value)) return toText(value) + SUFFIXES[typeName(value)];
  if (value instanceof Map) return `{${[...value].map((entry) => entry.map(describeValue).join(': ')).join(', ')}}`;
  if (Array.isArray(value) || value instanceof Set) return `[${[...value].map(describeValue).join(', ')}]`;
  if (['Range', 'byte[]'].includes(typeName(value))) return describeValue(value.contents());
  return value instanceof HostObject ? `<${value}>` : String(value);
}

/** An error counts only if it was foreseen: one of JavaScript's own is a fault of the interpreter. */
export function outcomeOf(source) {
  try {
    return describeValue(evaluate(source.replaceAll('⏎', '\n')))
      .replaceAll('\n', '⏎')
      .replaceAll('\r', '␍');
  } catch (error) {
    if (error instanceof ExpressionError && (!error.cause || 'javaClass' in error.cause)) return 'error';
    throw error;
  }
}

export function readTable(file) {
  const lines = fs.readFileSync(file, 'utf8').split('\n');
  return lines.filter((line) => line && !line.startsWith('#')).map((line) => line.split(' ⟹ '));
}
