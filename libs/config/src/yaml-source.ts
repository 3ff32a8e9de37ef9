import { isObject, suggest } from '@stride/protocol';
import { isAlias, isMap, isNode, isScalar, isSeq } from 'yaml';
import type { Document, LineCounter } from 'yaml';
import * as z from 'zod';
import { parseYaml } from './parse-yaml.ts';
import type { ScalarRule } from './parse-yaml.ts';
import { throwIfAny } from './problems.ts';
import type { Position, Problem } from './problems.ts';

export type Path = readonly PropertyKey[];

const MAX_DEPTH = 300;
const MAX_VALUES = 2_000_000;

/** A parsed YAML or JSON file that knows where each value was written, and collects what is wrong with it. */
export class YamlSource {
  readonly data: unknown;
  readonly problems: Problem[] = [];
  readonly warnings: Problem[] = [];
  readonly #file: string;
  readonly #lines: LineCounter;
  readonly #document: Document;

  /** Throws if the text is not YAML. Errors never quote the text, which may hold secrets. */
  constructor(file: string, content: string, rules: readonly ScalarRule[] = []) {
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

  report(path: Path, message: string): void {
    this.problems.push({ ...this.positionOf(path), message });
  }

  warn(path: Path, message: string): void {
    this.warnings.push({ ...this.positionOf(path), message });
  }

  /** Validates the value found at `path`, and reports each mistake at its own line. */
  check<Schema extends z.ZodType>(schema: Schema, value: unknown, path: Path): z.output<Schema> | undefined {
    const result = schema.safeParse(value);
    if (result.success) return result.data;
    // Parsing with options is many times slower, so only a failure pays for the wording.
    for (const issue of schema.safeParse(value, { error: describeIssue }).error?.issues ?? []) {
      const at = [...path, ...issue.path];
      if (issue.code === 'unrecognized_keys') {
        const hints = issue.message.split('\n');
        issue.keys.forEach((key, index) => this.report([...at, key], `Unknown key '${key}'. ${hints[index]}`));
      } else {
        const key = at.findLast((step) => typeof step === 'string');
        this.report(
          at,
          `${key === undefined ? 'The file' : `'${key}'`} ${issue.message}${/[.?]$/.test(issue.message) ? '' : '.'}`,
        );
      }
    }
    return undefined;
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

const TYPE_NAMES: Record<string, string> = { object: 'a map', record: 'a map', array: 'a list', string: 'text' };

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    return issue.keys.map((key) => suggest(key, known, 'valid keys')).join('\n');
  }
  if (issue.input === undefined) return 'is missing';
  if (issue.code === 'invalid_type') return `must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}`;
  if (issue.code === 'invalid_value') {
    const given = typeof issue.input === 'string' ? issue.input : JSON.stringify(issue.input);
    return `cannot be '${given}'. ${suggest(given, issue.values.map(String), 'valid values')}`;
  }
  return undefined;
}
