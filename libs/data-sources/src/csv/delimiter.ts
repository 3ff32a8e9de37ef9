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
  const unquoted = lines.map((line) => line.replace(/"[^"]*"/g, ''));
  const scores = USUAL.map((delimiter) => {
    const [width = 1, ...others] = unquoted.map((line) => line.split(delimiter).length);
    return { delimiter, width, agreeing: width > 1 ? others.filter((other) => other === width).length : -1 };
  });
  return scores.sort((one, other) => other.agreeing - one.agreeing || other.width - one.width)[0]?.delimiter ?? ',';
}
