import { InputError } from '@stride/protocol';

export interface Position {
  file: string;
  line: number;
  column: number;
}

export interface Problem extends Position {
  message: string;
}

export function formatProblem({ file, line, column, message }: Problem): string {
  return `${file}:${line}:${column}: ${message}`;
}

const MOST_SHOWN = 50;

/** Reports all of a file's problems at once, in the order of the file. */
export function throwIfAny(problems: readonly Problem[]): void {
  if (problems.length === 0) return;
  const lines = problems
    .toSorted((a, b) => a.line - b.line || a.column - b.column)
    .slice(0, MOST_SHOWN)
    .map(formatProblem);
  if (problems.length > MOST_SHOWN) lines.push(`... and ${problems.length - MOST_SHOWN} more.`);
  throw new InputError('INVALID_FILE', lines.join('\n'));
}
