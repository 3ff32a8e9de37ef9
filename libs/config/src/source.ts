import { suggest } from '@stride/protocol';
import * as z from 'zod';
import type { Position, Problem } from './problems.ts';

export type Path = readonly PropertyKey[];

/** A parsed file that knows where each value was written, and collects what is wrong with it. */
export abstract class Source {
  readonly problems: Problem[] = [];
  readonly warnings: Problem[] = [];

  /** Where the key or item at `path` starts, or else the nearest one around it. */
  abstract positionOf(path: Path): Position;

  /** The value found at `path`, with each number and boolean in it as it was typed, such as `1.10`, `007` or `no`. */
  abstract asTyped(value: unknown, path: Path): unknown;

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
