import { InputError } from '@stride/protocol';

/** What an operation on values throws. It does not know its place; the interpreter adds that. */
export class Fault extends Error {
  /** The Java exception that a `catch` in a script sees. Empty for a limit or a refusal, which no script may catch. */
  readonly javaClass: string;

  constructor(message: string, javaClass = 'IllegalArgumentException') {
    super(message);
    this.javaClass = javaClass;
  }
}

/** Groovy would go on here, and Stride does not. */
export function refusal(message: string): Fault {
  return new Fault(message, '');
}

/** Variables that Step binds only on a server that is set to. */
export const SERVER_OBJECTS = new Set(['context', 'variables', 'resourceManager', 'controllerSettings']);

type Code = 'BAD_EXPRESSION' | 'UNSUPPORTED_EXPRESSION' | 'EXPRESSION_FAILED';

/** A fault at a place in an expression. The message says both, and quotes that line. */
export class ExpressionError extends InputError {
  /** The message without the place. */
  readonly problem: string;
  /** Into the expression's text, from 0. */
  readonly offset: number;

  constructor(code: Code, problem: string, source: string, offset: number, cause?: unknown) {
    super(code, `${problem} (${describePlace(source, offset)})`, { cause });
    this.problem = problem;
    this.offset = offset;
  }
}

const LONGEST_QUOTE = 200;

function describePlace(source: string, offset: number): string {
  const before = source.slice(0, offset).split('\n');
  const column = (before.at(-1) ?? '').length;
  const line = source.split('\n')[before.length - 1] ?? '';
  const from = Math.max(0, column - LONGEST_QUOTE);
  const to = column + LONGEST_QUOTE;
  const quote = `${from > 0 ? '...' : ''}${line.slice(from, to).trimEnd()}${to < line.length ? '...' : ''}`;
  return `at ${source.trimEnd().includes('\n') ? `line ${before.length}, ` : ''}column ${column + 1} of: ${quote}`;
}
