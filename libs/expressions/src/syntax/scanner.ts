import { ExpressionError } from '../errors.ts';
import { DEEPEST_NESTING } from '../limits.ts';
import type { Statement } from './tree.ts';

/** By ranges, since a pattern with \p{L} takes a large part of a millisecond to load. */
export const LETTER = 'a-zA-Z_\\xb5\\xc0-\\xd6\\xd8-\\xf6\\xf8-\\u1fff\\u3040-\\ud7ff';
export const NAME = new RegExp(`[${LETTER}$][${LETTER}\\d$]*`, 'y');
const OPERATOR =
  />>>=?|<\.\.<?|\?\?\.|<=>|==[~=]|[!=]==|\*\*=?|<<=?|>>=?|\.\.<?|!in(?:stanceof)?(?![\w$])|\?\.(?!\d)|\?[:=[]|\*\.(?!\d)|\.[&@]|=~|->|::|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=|[^]/y;

/**
 * Reads tokens on demand, because what a slash or a line break means depends on where the parser is.
 * The position is always before the space that precedes the next token.
 */
export class Scanner {
  readonly source: string;
  /** Closures hold statements and statements hold expressions. This closes the circle. */
  readonly statements: (scanner: Scanner) => Statement[];
  position = 0;
  /** Inside parentheses and brackets, a line break ends nothing. */
  isBracketed = false;
  #depth = 0;
  #scannedFrom = -1;
  #start = 0;
  #token = '';
  #isOnNewLine = false;

  constructor(source: string, statements: (scanner: Scanner) => Statement[]) {
    this.source = source;
    this.statements = statements;
  }

  /** The next name or operator, or else the next character. Empty at the end. */
  get token(): string {
    this.#scan();
    return this.#token;
  }

  /** Where the next token starts. */
  get at(): number {
    this.#scan();
    return this.#start;
  }

  get isOnNewLine(): boolean {
    this.#scan();
    return this.#isOnNewLine && !this.isBracketed;
  }

  take(): string {
    const { token } = this;
    this.position = this.#start + token.length;
    return token;
  }

  accept(token: string): boolean {
    return this.token === token && Boolean(this.take());
  }

  expect(token: string): void {
    if (!this.accept(token)) this.unexpected(`'${token}'`);
  }

  /** What the sticky pattern matches at the next token. */
  sees(pattern: RegExp, at = this.at): string | undefined {
    pattern.lastIndex = at;
    return pattern.exec(this.source)?.[0];
  }

  match(pattern: RegExp, at = this.at): string | undefined {
    const found = this.sees(pattern, at);
    if (found !== undefined) this.position = at + found.length;
    return found;
  }

  name(): string {
    return this.match(NAME) ?? this.unexpected('a name');
  }

  nested<Result>(read: () => Result, isBracketed = this.isBracketed): Result {
    if (++this.#depth > DEEPEST_NESTING) this.fail(`The expression is nested more than ${DEEPEST_NESTING} deep.`);
    const outer = this.isBracketed;
    this.isBracketed = isBracketed;
    const result = read();
    this.isBracketed = outer;
    this.#depth--;
    return result;
  }

  /** Reads items between commas, up to and including the closing token. */
  list<Item>(close: string, read: () => Item): Item[] {
    return this.nested(() => {
      const items: Item[] = [];
      while (!this.accept(close)) {
        items.push(read());
        if (this.token !== close && !this.accept(',')) this.unexpected(`',' or '${close}'`);
      }
      return items;
    }, true);
  }

  unexpected(wanted: string): never {
    const hint = /[‘’“”]/.test(this.token) ? ' Use straight quotes.' : '';
    this.fail(`Expected ${wanted}, but ${this.token ? `found '${this.token}'` : 'the expression ends'}.${hint}`);
  }

  fail(problem: string, at = this.at): never {
    throw new ExpressionError('BAD_EXPRESSION', problem, this.source, at);
  }

  refuse(what: string, at = this.at, hint = ''): never {
    throw new ExpressionError('UNSUPPORTED_EXPRESSION', `${what} is not supported. ${hint}`.trim(), this.source, at);
  }

  #scan(): void {
    if (this.#scannedFrom === this.position) return;
    let start = this.position;
    this.#isOnNewLine = false;
    for (let gap; (gap = this.sees(GAP, start)); start += gap.length) {
      if (gap.startsWith('/*') && !/.{2}\*\/$/s.test(gap)) this.fail('This comment is never closed.', start);
      this.#isOnNewLine ||= !gap.startsWith('\\') && /[\r\n]/.test(gap);
    }
    this.#scannedFrom = this.position;
    this.#start = start;
    this.#token = this.sees(NAME, start) ?? this.sees(OPERATOR, start) ?? '';
  }
}

const GAP = /\s+|\\\r?\n|\/\/.*|\/\*[^]*?(?:\*\/|$)/y;
