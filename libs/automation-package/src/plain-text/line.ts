import { suggest } from '@stride/protocol';

/** What is wrong with one line. */
export class LineProblem extends Error {}

/** A Groovy string, whose `${...}` may hold quotes of its own. */
const STRING = /"(?:\\.|\$\{[^{}]*\}|\$(?!\{[^{}]*\})|[^"\\$])*"/sy;
const CODE = /\|((?:\|\||[^|])*)\|/y;
const WORD = /[^\s="]+/y;

export type Argument = string | { expression: string };

/** A string with nothing to compute is a literal, which can be checked before the plan runs. */
export function argumentOf(code: string): Argument {
  return /^("[^"$\\]*"|'[^'\\]*')$/.test(code) ? code.slice(1, -1) : { expression: code };
}

/** One step of a plain-text plan, read from left to right. */
export class Line {
  #rest: string;

  constructor(text: string) {
    this.#rest = text.trim();
  }

  get isOver(): boolean {
    return this.#rest === '';
  }

  /** The match of a sticky pattern at this place, which is then passed. */
  take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = 0;
    const match = pattern.exec(this.#rest) ?? undefined;
    if (match) this.#rest = this.#rest.slice(match[0].length).trimStart();
    return match;
  }

  fail(wanted: string): never {
    const found = this.isOver ? 'at the end of this step' : `before '${this.#rest.split(/\s/, 1)[0]?.slice(0, 30)}'`;
    throw new LineProblem(`Expected ${wanted} ${found}.`);
  }

  end(): void {
    if (!this.isOver) this.fail('the end of the step');
  }

  /** All that is left. */
  code(): string {
    return this.take(/.+/sy)?.[0] ?? this.fail('an expression');
  }

  /** With its quotes. */
  string(): string | undefined {
    return this.take(STRING)?.[0];
  }

  /** A word, or text in quotes. */
  name(what: string, word = WORD): string {
    return this.string()?.slice(1, -1) ?? this.take(word)?.[0] ?? this.fail(what);
  }

  /** The `key=value` pairs that end the line, each value as Groovy. A keyword's must be in quotes. */
  pairs(values: 'quoted' | 'any'): Map<string, string> {
    const pairs = new Map<string, string>();
    while (!this.isOver) {
      const key = this.name('a name');
      if (!this.take(/=/y)) this.fail(`'=' after '${key}'`);
      const value = this.string() ?? (values === 'any' ? (this.take(CODE)?.[1] ?? this.take(WORD)?.[0]) : undefined);
      pairs.set(key, value ?? this.fail(`the value of '${key}'${values === 'any' ? '' : ' in double quotes'}`));
    }
    return pairs;
  }

  /** The pairs that end the line, under the names that `fields` gives them in a YAML plan. */
  fields(fields: Record<string, string>): Record<string, Argument> {
    return Object.fromEntries(
      [...this.pairs('any')].map(([key, code]) => {
        const field = Object.hasOwn(fields, key) ? fields[key] : undefined;
        if (field) return [field, argumentOf(code)];
        throw new LineProblem(`Unknown argument '${key}'. ${suggest(key, Object.keys(fields), 'arguments')}`);
      }),
    );
  }
}
