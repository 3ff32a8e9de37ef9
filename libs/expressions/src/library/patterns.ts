import { Fault } from '../errors.ts';
import { closure } from '../values/closure.ts';
import type { Closure } from '../values/closure.ts';
import { checkIndex, javaArray } from '../values/collections.ts';
import { int, Methods, optional, parameter, text } from '../values/methods.ts';
import { concat, show } from '../values/text.ts';
import { HostObject } from '../values/value.ts';
import type { Value } from '../values/value.ts';
import { regexOf } from './java-regex.ts';
import type { JavaRegex } from './java-regex.ts';

export class Pattern extends HostObject {
  readonly typeName = 'Pattern';
  readonly regex: JavaRegex;

  constructor(pattern: string) {
    super();
    this.regex = regexOf(pattern);
  }

  override call(name: string, args: Value[]): Value | undefined {
    return PATTERN_METHODS.call(this.regex, name, args);
  }

  override toString(): string {
    return this.regex.pattern;
  }
}

const PATTERN_METHODS = new Methods<JavaRegex>((define) => {
  define('matcher', [text], (regex, subject) => new Matcher(regex, subject));
  define('pattern', [], (regex) => regex.pattern);
});

/** What `=~` gives. */
export class Matcher extends HostObject {
  readonly typeName = 'Matcher';
  readonly regex: JavaRegex;
  readonly subject: string;
  #last: RegExpExecArray | null = null;
  #from = 0;

  constructor(regex: JavaRegex, subject: string) {
    super();
    this.regex = regex;
    this.subject = subject;
  }

  get match(): RegExpExecArray {
    if (this.#last) return this.#last;
    throw new Fault(
      `There is no match of '${this.regex.pattern}'. Call find() first, and test its result.`,
      'IllegalStateException',
    );
  }

  moveTo(match: RegExpExecArray | null): boolean {
    this.#last = match;
    if (match) this.#from = match.index + (match[0].length || 1);
    return match !== null;
  }

  find(): boolean {
    return this.moveTo(this.regex.find(this.subject, this.#from));
  }

  override call(name: string, args: Value[]): Value | undefined {
    return MATCHER_METHODS.call(this, name, args);
  }

  override contents(): Value[] {
    return this.regex.findAll(this.subject).map(matchValue);
  }

  override isTrue(): boolean {
    return this.moveTo(this.regex.find(this.subject));
  }
}

const MATCHER_METHODS = new Methods<Matcher>((define) => {
  define('find', [], (matcher) => matcher.find());
  define('matches', [], (matcher) => matcher.moveTo(matcher.regex.matchWhole(matcher.subject)));
  define('group', [optional(int)], ({ match }, group = 0) => match[checkIndex(group, match.length)] ?? null);
  define('group', [text], ({ match }, name) => namedGroup(match, name) ?? null);
  define('start', [], ({ match }) => match.index);
  define('end', [], ({ match }) => match.index + match[0].length);
  define('getCount', [], (matcher) => matcher.contents().length);
  define('size', [], (matcher) => BigInt(matcher.contents().length));
  define('getAt', [int], (matcher, index) => {
    const match = matcher.regex.findAll(matcher.subject).at(index);
    if (match && matcher.moveTo(match)) return matchValue(match);
    throw new Fault(`There is no match ${index} of '${matcher.regex.pattern}'.`, 'IndexOutOfBoundsException');
  });
  define('replaceAll', [text], ({ regex, subject }, by) => replace(subject, regex.findAll(subject), by));
});

function namedGroup({ groups }: RegExpExecArray, name: string): string | undefined {
  if (groups && Object.hasOwn(groups, name)) return groups[name];
  throw new Fault(`The pattern has no group named '${name}'.`);
}

/** The text, or with groups a list of the text and its groups. */
function matchValue(match: RegExpExecArray): Value {
  return match.length === 1 ? match[0] : [...match].map((group: string | undefined) => group ?? null);
}

function replace(subject: string, matches: RegExpExecArray[], by: string | Closure): string {
  let [result, position] = ['', 0];
  for (const match of matches) {
    const replacement = typeof by === 'string' ? expand(by, match) : show(by.invoke(matchValue(match)));
    result = concat(result, subject.slice(position, match.index) + replacement);
    position = match.index + match[0].length;
  }
  return concat(result, subject.slice(position));
}

function expand(template: string, match: RegExpExecArray): string {
  return template.replace(
    /\\([^])|\$(\d)(\d?)|\$\{(\w+)\}|[\\$]/g,
    (sign, escaped?: string, tens?: string, ones?: string, name?: string) => {
      if (escaped !== undefined) return escaped;
      if (name !== undefined) return namedGroup(match, name) ?? '';
      if (tens === undefined)
        throw new Fault(`In the replacement '${template}', write \\${sign} for the sign ${sign}.`);
      const group = Number(tens + ones);
      return group < match.length ? (match[group] ?? '') : (match[checkIndex(Number(tens), match.length)] ?? '') + ones;
    },
  );
}

function split(subject: string, regex: JavaRegex, limit: number): Value[] {
  const parts: string[] = [];
  let position = 0;
  for (const match of regex.findAll(subject)) {
    if (parts.length === limit - 1) break;
    if (match.index + match[0].length > 0) parts.push(subject.slice(position, match.index));
    position = match.index + match[0].length;
  }
  parts.push(subject.slice(position));
  while (limit === 0 && subject !== '' && parts.at(-1) === '') parts.pop();
  return javaArray(parts);
}

export function regexIn(value: Value): JavaRegex {
  return value instanceof Pattern ? value.regex : regexOf(show(value));
}

/** The methods of a string that take a regular expression. */
export const STRING_PATTERN_METHODS = new Methods<string>((define) => {
  const pattern = parameter((value) =>
    typeof value === 'string' || value instanceof Pattern ? regexIn(value) : undefined,
  );
  const first = (subject: string, regex: JavaRegex) => [regex.find(subject)].filter((match) => match !== null);
  const result = (match: RegExpExecArray, convert?: Closure) =>
    convert ? convert.invoke(matchValue(match)) : match[0];
  define('matches', [pattern], (subject, regex) => regex.matchWhole(subject) !== null);
  define('replaceAll', [pattern, text], (subject, regex, by) => replace(subject, regex.findAll(subject), by));
  define('replaceAll', [pattern, closure], (subject, regex, by) => replace(subject, regex.findAll(subject), by));
  define('replaceFirst', [pattern, text], (subject, regex, by) => replace(subject, first(subject, regex), by));
  define('replaceFirst', [pattern, closure], (subject, regex, by) => replace(subject, first(subject, regex), by));
  define('minus', [parameter((value) => (value instanceof Pattern ? value : undefined))], (subject, { regex }) =>
    replace(subject, first(subject, regex), ''));
  define('split', [text, optional(int)], (subject, separator, limit = 0) => split(subject, regexOf(separator), limit));
  define('findAll', [pattern, optional(closure)], (subject, regex, convert) =>
    regex.findAll(subject).map((match) => result(match, convert)));
  define('find', [pattern, optional(closure)], (subject, regex, convert) =>
    first(subject, regex).map((match) => result(match, convert))[0] ?? null);
});
