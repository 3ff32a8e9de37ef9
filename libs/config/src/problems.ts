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

/** By file, in the order that the files first appear, and then by place. */
export function sortProblems<One extends Problem>(problems: readonly One[]): One[] {
  const files = new Map([...new Set(problems.map(({ file }) => file))].map((file, index) => [file, index]));
  const rank = ({ file }: Problem) => files.get(file) ?? 0;
  return problems.toSorted((a, b) => rank(a) - rank(b) || a.line - b.line || a.column - b.column);
}

const MOST_SHOWN = 50;

export class ProblemsError extends InputError {
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    const lines = sortProblems(problems).slice(0, MOST_SHOWN).map(formatProblem);
    if (problems.length > MOST_SHOWN) lines.push(`... and ${problems.length - MOST_SHOWN} more.`);
    super('INVALID_FILE', lines.join('\n'));
    this.problems = problems;
  }
}

/** Reports all problems at once. */
export function throwIfAny(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new ProblemsError(problems);
}
