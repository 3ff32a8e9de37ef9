import { checkLength } from '../limits.ts';
import { checkIndex, checkSpan, javaArray } from '../values/collections.ts';
import { int, Methods, optional, rest, text, textOrNull } from '../values/methods.ts';
import { concat, joinTexts } from '../values/text.ts';
import { format } from './format.ts';
import { reverseText } from './subscripts.ts';
import { isNumberType, NUMBER_TYPES, parseNumber, readNumber } from './types.ts';

/** Java's `trim` takes control characters, and leaves no-break spaces. */
const isTrimmed = (character: string) => character <= ' ';
// oxlint-disable-next-line no-control-regex -- Java counts these separators as white space.
const isSpace = (character: string) => /[\x1c-\x1f]|[^\S\xa0\u2007\u202f\ufeff]/.test(character);

function strip(
  subject: string,
  isCut: (character: string) => boolean,
  ends: 'both' | 'start' | 'end' = 'both',
): string {
  let [from, to] = [0, subject.length];
  while (ends !== 'end' && from < to && isCut(subject.charAt(from))) from++;
  while (ends !== 'start' && from < to && isCut(subject.charAt(to - 1))) to--;
  return subject.slice(from, to);
}

function padding(length: number, fill: string): string {
  checkLength(length);
  return ''.padEnd(length, fill);
}

function tokenize(subject: string, separators = ' \t\n\r\f'): string[] {
  let parts = [subject];
  for (const separator of new Set(separators)) parts = parts.flatMap((part) => part.split(separator));
  return parts.filter((part) => part !== '');
}

function lines(subject: string): string[] {
  const all = subject.split(/\r\n|[\r\n]/);
  return all.at(-1) === '' ? all.slice(0, -1) : all;
}

function count(subject: string, part: string): number {
  let found = 0;
  for (let at = subject.indexOf(part); at >= 0; at = at < subject.length ? subject.indexOf(part, at + 1) : -1) found++;
  return found;
}

/** Java's `compareTo`, which tells by how much they differ. */
function compareTexts(left: string, right: string): number {
  let index = 0;
  while (index < left.length && left[index] === right[index]) index++;
  return left.charCodeAt(index) - right.charCodeAt(index) || left.length - right.length;
}

export const STRING_METHODS = new Methods<string>((define) => {
  define('length size', [], (subject) => subject.length);
  define('isEmpty', [], (subject) => subject === '');
  define('isBlank isAllWhitespace', [], (subject) => strip(subject, isSpace) === '');
  define('equalsIgnoreCase', [textOrNull], (subject, other) => subject.toLowerCase() === other?.toLowerCase());
  define('compareTo', [text], compareTexts);
  define('compareToIgnoreCase', [text], (subject, other) => compareTexts(subject.toLowerCase(), other.toLowerCase()));
  define('contains', [text], (subject, part) => subject.includes(part));
  define('containsIgnoreCase', [text], (subject, part) =>
    part !== '' && subject.toLowerCase().includes(part.toLowerCase()));
  define('startsWith', [text], (subject, part) => subject.startsWith(part));
  define('endsWith', [text], (subject, part) => subject.endsWith(part));
  define('indexOf', [text, optional(int)], (subject, part, from) => subject.indexOf(part, from));
  define('lastIndexOf', [text, optional(int)], (subject, part, from = Infinity) =>
    from < 0 ? -1 : subject.lastIndexOf(part, from));
  define('count', [text], count);

  define('charAt', [int], (subject, index) => subject.charAt(checkIndex(index, subject.length)));
  define('substring', [int, optional(int)], (subject, from, to = subject.length) =>
    subject.slice(...checkSpan(from, to, subject.length)));
  define('take', [int], (subject, length) => subject.substring(0, length));
  define('drop', [int], (subject, length) => subject.substring(length));
  define('takeRight', [int], (subject, length) => subject.substring(subject.length - length));
  define('dropRight', [int], (subject, length) => subject.substring(0, subject.length - length));
  define('takeBefore', [text], (subject, part) => subject.substring(0, subject.indexOf(part)));
  define('takeAfter', [text], (subject, part) =>
    part && subject.includes(part) ? subject.slice(subject.indexOf(part) + part.length) : '');
  define('trim', [], (subject) => strip(subject, isTrimmed));
  define('strip', [], (subject) => strip(subject, isSpace));
  define('stripLeading', [], (subject) => strip(subject, isSpace, 'start'));
  define('stripTrailing', [], (subject) => strip(subject, isSpace, 'end'));
  define('stripMargin', [], (subject) =>
    lines(subject)
      .map((line) => line.replace(/^\s*\|/, ''))
      .join('\n') + (/[\r\n]$/.test(subject) ? '\n' : ''));

  define('toUpperCase', [], (subject) => subject.toUpperCase());
  define('toLowerCase', [], (subject) => subject.toLowerCase());
  define('capitalize', [], (subject) => subject.charAt(0).toUpperCase() + subject.slice(1));
  define('uncapitalize', [], (subject) => subject.charAt(0).toLowerCase() + subject.slice(1));
  define('reverse', [], reverseText);
  define('concat', [text], concat);
  define('formatted', [rest], format);
  define('replace', [text, text], (subject, part, by) =>
    joinTexts(part ? subject.split(part) : ['', ...subject.split(''), ''], String, by));
  define('padLeft', [int, optional(text)], (subject, length, fill = ' ') =>
    padding(length - subject.length, fill) + subject);
  define('padRight', [int, optional(text)], (subject, length, fill = ' ') =>
    subject + padding(length - subject.length, fill));
  define('center', [int, optional(text)], (subject, length, fill = ' ') => {
    const half = (length - subject.length) / 2;
    return padding(Math.floor(half), fill) + subject + padding(Math.ceil(half), fill);
  });
  define('repeat', [int], (subject, times) => padding(subject.length * checkIndex(times, Infinity), subject));

  define('split', [], (subject) => javaArray(tokenize(subject)));
  define('tokenize', [optional(text)], (subject, separators) => tokenize(subject, separators));
  define('readLines', [], lines);
  define('toList toCharArray', [], (subject) => subject.split(''));

  define('toBoolean', [], (subject) => /^(true|y|1)$/i.test(strip(subject, isTrimmed)));
  define('isNumber', [], (subject) => readNumber(strip(subject, isTrimmed), 'BigDecimal') !== undefined);
  for (const type of Object.keys(NUMBER_TYPES).filter(isNumberType)) {
    define(`to${type}`, [], (subject) => parseNumber(strip(subject, isTrimmed), type));
    define(`is${type}`, [], (subject) => readNumber(strip(subject, isTrimmed), type) !== undefined);
  }
});
