import { isObject } from '@stride/protocol';
import { YamlComposer } from './compose-yaml.ts';
import type { Placed, ScalarRule } from './compose-yaml.ts';
import { parseYaml, YamlMistake } from './parse-yaml.ts';
import { ProblemsError } from './problems.ts';
import type { Position } from './problems.ts';
import { Source } from './source.ts';
import type { Path } from './source.ts';

/** A parsed YAML or JSON file. */
export class YamlSource extends Source {
  readonly data: unknown;
  readonly #file: string;
  readonly #lineStarts = [0];
  readonly #root: Placed;

  /** Throws if the text is not YAML. Errors never quote the text, which may hold secrets. */
  constructor(file: string, content: string, rules: readonly ScalarRule[] = []) {
    super();
    this.#file = file;
    const parsed = parseYaml(content);
    const { text } = parsed;
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) this.#lineStarts.push(at + 1);
    try {
      if ('mistake' in parsed) throw parsed.mistake;
      this.#root = new YamlComposer(text, parsed.events, rules).document();
    } catch (error) {
      if (!(error instanceof YamlMistake)) throw error;
      const { offset, message } = findSlip(text) ?? error;
      throw new ProblemsError([{ ...this.#positionAt(offset), message }]);
    }
    this.data = this.#root.value;
  }

  positionOf(path: Path): Position {
    return this.#positionAt(this.#find(path).nearest.offset);
  }

  asTyped(value: unknown, path: Path): unknown {
    if (Array.isArray(value)) return value.map((item, index) => this.asTyped(item, [...path, index]));
    if (isObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.asTyped(item, [...path, key])]));
    }
    if (typeof value !== 'number' && typeof value !== 'boolean') return value;
    const { nearest, isExact } = this.#find(path);
    return (isExact ? nearest.typed : undefined) ?? value;
  }

  #find(path: Path): { nearest: Placed; isExact: boolean } {
    let nearest = this.#root;
    for (const step of path) {
      const { members } = nearest;
      const member = Array.isArray(members) ? members[Number(step)] : members?.get(String(step));
      if (!member) return { nearest, isExact: false };
      nearest = member;
    }
    return { nearest, isExact: true };
  }

  #positionAt(offset: number): Position {
    const starts = this.#lineStarts;
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file: this.#file, line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  }
}

/** Text that was copied from elsewhere has these, and the parser's own complaint is then far from the cause. */
const SLIPS: [before: RegExp, message: string][] = [
  [/(?:^ *-?|\w:)(?=\u00a0)/m, 'This is a no-break space. YAML needs a plain one.'],
  [/^(?=```)/m, 'This is a code fence of Markdown. Remove its lines.'],
  [/^(?=\/\/)|(?<=[{,]\r?\n)[ \t]*(?=\/\/)/m, "A comment starts with '#', and not with '//'."],
];

function findSlip(text: string): YamlMistake | undefined {
  for (const [before, message] of SLIPS) {
    const match = before.exec(text);
    if (match) return new YamlMistake(match.index + match[0].length, message);
  }
  return undefined;
}
