import { isObject } from '@stride/protocol';
import { isAlias, isMap, isNode, isScalar, isSeq } from 'yaml';
import type { Document, LineCounter } from 'yaml';
import { parseYaml } from './parse-yaml.ts';
import type { ScalarRule } from './parse-yaml.ts';
import { throwIfAny } from './problems.ts';
import type { Position } from './problems.ts';
import { Source } from './source.ts';
import type { Path } from './source.ts';

const MAX_DEPTH = 300;
const MAX_VALUES = 2_000_000;

/** A parsed YAML or JSON file that knows where each value was written, and collects what is wrong with it. */
export class YamlSource extends Source {
  readonly data: unknown;
  readonly #file: string;
  readonly #lines: LineCounter;
  readonly #document: Document;

  /** Throws if the text is not YAML. Errors never quote the text, which may hold secrets. */
  constructor(file: string, content: string, rules: readonly ScalarRule[] = []) {
    super();
    this.#file = file;
    const { document, lines, error } = parseYaml(content, rules);
    this.#document = document;
    this.#lines = lines;
    if (error) throwIfAny([{ ...this.#positionAt(error.offset), message: error.message }]);
    try {
      this.data = this.#document.toJS({ maxAliasCount: MAX_VALUES });
      checkSize(this.data, 0, { values: 0 });
    } catch (cause) {
      if (!(cause instanceof Error)) throw cause;
      throwIfAny([{ ...this.#positionAt(0), message: `${cause.message}.` }]);
    }
  }

  /** Where the key or item at `path` starts, or else the nearest one around it. */
  positionOf(path: Path): Position {
    return this.#positionAt(this.#find(path, false).offset);
  }

  /** The value found at `path`, with each number and boolean in it as it was typed, such as `1.10`, `007` or `no`. */
  asTyped(value: unknown, path: Path): unknown {
    if (Array.isArray(value)) return value.map((item, index) => this.asTyped(item, [...path, index]));
    if (isObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.asTyped(item, [...path, key])]));
    }
    const { node } = typeof value === 'number' || typeof value === 'boolean' ? this.#find(path, true) : {};
    return isScalar(node) ? node.source : value;
  }

  #find(path: Path, followAliases: boolean): { node: unknown; offset: number } {
    let node: unknown = this.#document.contents;
    let offset = startOf(node) ?? 0;
    for (const step of path) {
      if (isSeq(node) && typeof step === 'number') {
        node = node.items[step];
        offset = startOf(node) ?? offset;
      } else {
        const pair = isMap(node)
          ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step)
          : undefined;
        node = pair?.value;
        offset = startOf(pair?.key) ?? offset;
      }
      if (followAliases && isAlias(node)) node = node.resolve(this.#document);
    }
    return { node, offset };
  }

  #positionAt(offset: number): Position {
    const { line, col } = this.#lines.linePos(offset);
    return { file: this.#file, line: Math.max(line, 1), column: col };
  }
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}

/** Aliases can make a small file expand without end. */
function checkSize(value: unknown, depth: number, seen: { values: number }): void {
  if (depth > MAX_DEPTH) throw new Error(`The file is nested more than ${MAX_DEPTH} levels deep`);
  if (++seen.values > MAX_VALUES) throw new Error(`The file holds more than ${MAX_VALUES} values`);
  if (typeof value !== 'object' || value === null) return;
  for (const member of Object.values(value)) checkSize(member, depth + 1, seen);
}
