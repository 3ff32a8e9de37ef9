import { InputError } from '@stride/protocol';

/** Characters, escapes and classes, each with an optional repeat. Without groups, no pattern can run away. */
const SIMPLE_PATTERN = /^(?:(?:\\[^a-zA-Z\d]|\\[st]|\[(?:\\.|[^\]\\])+\]|[^\\()[*+?{])(?:[*+?]|\{\d+,?\d*\})?){1,8}$/;

/** Step takes the delimiter for a regular expression, so plans write `\|` and `\t`. A single character is itself. */
export function delimiterOf(written: string): RegExp {
  const isLiteral = written.length === 1 || /^\|+$/.test(written);
  const source = isLiteral ? written.replace(/[^\w\s]/g, '\\$&') : written;
  const delimiter = SIMPLE_PATTERN.test(source) ? new RegExp(source, 'g') : undefined;
  if (delimiter && !delimiter.test('')) return delimiter;
  throw new InputError('BAD_DELIMITER', `The delimiter '${written}' is not supported.`, {
    hint: "Use a character, or a simple pattern such as '\\t' or '\\s*;\\s*'.",
  });
}

const USUAL = [',', ';', '\t', '|'];

/** Of those that the header has, the one that most lines agree on, and then the one that gives most columns. */
export function guessDelimiter(lines: string[]): string {
  return rank(lines)[0]?.delimiter ?? ',';
}

/** As `guessDelimiter`, but throws if two of them each split every line alike. */
export function onlyDelimiter(lines: string[], name: string): string {
  const filled = lines.filter((line) => line.trim() !== '');
  const [first, second] = rank(filled);
  if (!first || filled.length < 2 || second?.agreeing !== filled.length - 1) return guessDelimiter(lines);
  const both = [first, second].map(({ delimiter }) => JSON.stringify(delimiter)).join(' and ');
  throw new InputError('AMBIGUOUS_DELIMITER', `Both ${both} split the lines of ${name} into even columns.`, {
    hint: "Say which is meant with 'delimiter'.",
  });
}

function rank(lines: string[]): { delimiter: string; agreeing: number }[] {
  const unquoted = lines.map((line) => line.replace(/"[^"]*"/g, ''));
  const scores = USUAL.map((delimiter) => {
    const [width = 1, ...others] = unquoted.map((line) => line.split(delimiter).length);
    return { delimiter, width, agreeing: width > 1 ? others.filter((other) => other === width).length : -1 };
  });
  return scores.sort((one, other) => other.agreeing - one.agreeing || other.width - one.width);
}
