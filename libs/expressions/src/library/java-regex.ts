import { CLASSES, describeError, LINE_ENDS, literal, matchInTime, tookTooLong } from '@stride/protocol';
import { Fault, refusal } from '../errors.ts';
import { checkCount, spend } from '../limits.ts';

const compiled = new Map<string, JavaRegex>();
const MOST_KEPT = 1000;

export function regexOf(pattern: string): JavaRegex {
  if (compiled.size > MOST_KEPT) compiled.clear();
  const regex = compiled.get(pattern) ?? new JavaRegex(pattern);
  compiled.set(pattern, regex);
  return regex;
}

/** One of Java's regular expressions, run by JavaScript's engine under a time limit. */
export class JavaRegex {
  readonly pattern: string;
  readonly #search: RegExp;
  readonly #whole: RegExp;
  /** Up to this length of text, even the worst backtracking is quick. */
  readonly #safeLength: number;

  constructor(pattern: string) {
    this.pattern = pattern;
    const [prefix = '', flags = ''] = /^\(\?([imsu]+)\)/.exec(pattern) ?? [];
    const source = translate(pattern, prefix.length, flags);
    const common = flags.includes('i') ? 'iu' : 'u';
    try {
      this.#search = new RegExp(source, `${common}g`);
      this.#whole = new RegExp(`(?:${source})(?![^])`, `${common}y`);
    } catch (error) {
      throw new Fault(
        `The pattern '${pattern}' is not valid: ${describeError(error).split(': ').at(-1)}.`,
        'PatternSyntaxException',
      );
    }
    const count = (sign: RegExp) => pattern.match(sign)?.length ?? 0;
    const steps = 2e7 / pattern.length / 2 ** count(/[|?]/g);
    this.#safeLength = /\)[*+{]|\\[1-9k]/.test(pattern) ? -1 : steps ** (1 / (1 + count(/[*+{]/g))) - 1;
  }

  matchWhole(text: string): RegExpExecArray | null {
    this.#whole.lastIndex = 0;
    return this.#limited(text, () => this.#whole.exec(text));
  }

  find(text: string, from = 0): RegExpExecArray | null {
    this.#search.lastIndex = from;
    return this.#limited(text, () => this.#search.exec(text));
  }

  findAll(text: string): RegExpExecArray[] {
    this.#search.lastIndex = 0;
    return this.#limited(text, () => {
      const matches: RegExpExecArray[] = [];
      for (const match of text.matchAll(this.#search)) checkCount(matches.push(match));
      return matches;
    });
  }

  #limited<Result>(text: string, match: () => Result): Result {
    spend(text.length <= this.#safeLength ? 100 : Infinity);
    if (text.length <= this.#safeLength) return match();
    const outcome = matchInTime(match);
    if (outcome) return outcome[0];
    throw refusal(tookTooLong(this.pattern));
  }
}

const LAST_LINE_END = `(?=(?:\\r\\n|[${LINE_ENDS}])?(?![^]))(?<!\\r(?=\\n))`;
const ANCHORS = new Map([
  ['\\A', '(?<![^])'],
  ['\\z', '(?![^])'],
  ['\\Z', LAST_LINE_END],
  ['$', LAST_LINE_END],
  ['\\R', `(?:\\r\\n|[\\v\\f${LINE_ENDS}])`],
  ['.', `[^${LINE_ENDS}]`],
  ['\\S', '[^ \\t-\\r]'],
]);
const PARTS =
  /\\Q(.*?)(?:\\E|$)|\\[pP]\{\w+\}|\\[dwsDWSh]-?|\\.|\{\d+(?:,\d*)?\}\+?|[*+?]\+|\(\?[>a-zA-Z-]|&&|\[\^?\]?|[^]/gs;

/** Rewrites what Java reads differently, and refuses what JavaScript cannot do. */
function translate(pattern: string, start: number, flags: string): string {
  let inClass = false;
  const refuse = (what: string) => refusal(`The pattern '${pattern}' has ${what}, which is not supported.`);
  return pattern.slice(start).replace(PARTS, (written, quoted?: string) => {
    if (quoted !== undefined) return literal(quoted);
    // After a class such as \w, a hyphen is itself and starts no range.
    const hyphen = /^\\\w-$/.test(written) ? literal('-') : '';
    const part = hyphen ? written.slice(0, -1) : written;
    const [, sign = '', name = ''] = /^\\(?:([pP])\{)?(\w+)\}?$/.exec(part) ?? [];
    const members = CLASSES.get(name);
    if (members && sign === 'P' && inClass) throw refuse(`${part} inside brackets`);
    if (members) return (inClass ? members : `[${sign === 'P' ? '^' : ''}${members}]`) + hyphen;
    if (/^\\[^a-zA-Z0-9]$/.test(part)) return literal(part.slice(1));
    if (inClass) {
      if (part.startsWith('[') || part === '&&') throw refuse('a character class inside another');
      inClass = part !== ']';
      return (part === '\\S' ? '\\x00-\\x08\\x0e-\\x1f\\x21-\\u{10ffff}' : part) + hyphen;
    }
    if (part.startsWith('[')) {
      inClass = true;
      return part.replace(']', '\\]');
    }
    if (part === '(?>' || /^[*+?{].*\+$/.test(part)) throw refuse('an atomic group or possessive repeat');
    if (part.startsWith('(?')) throw refuse('flags other than (?i), (?m) or (?s) at its start');
    if (part === ']' || part === '}') return literal(part);
    if (part === '.' && flags.includes('s')) return '[^]';
    if (part === '^' && flags.includes('m')) return `(?:(?<![^${LINE_ENDS}])(?<!\\r(?=\\n))(?=[^]))`;
    if (part === '$' && flags.includes('m')) return `(?:(?![^${LINE_ENDS}])(?<!\\r(?=\\n)))`;
    return (ANCHORS.get(part) ?? part) + hyphen;
  });
}
