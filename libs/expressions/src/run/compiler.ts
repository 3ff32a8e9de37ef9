import { describeError } from '@stride/protocol';
import { ExpressionError } from '../errors.ts';
import { classNamed } from '../library/classes.ts';
import { convert, OTHER_TYPES } from '../library/types.ts';
import type { Declared, Node, Statement, TypeName } from '../syntax/tree.ts';
import type { Closure } from '../values/closure.ts';
import type { Value, Variables } from '../values/value.ts';

/** What one evaluation shares with the closures that it makes. */
export interface Run {
  variables: Variables;
  /** Names assigned without `def`. They hide the plan's variables, and never change them. */
  assigned: Map<string, Value> | undefined;
  functions: Map<string, Closure> | undefined;
  /** The offset of the operation under way, for errors. */
  at: number;
}

/** One call of the script or of a closure. Each local variable is a cell, which closures can share. */
export interface Frame {
  run: Run;
  cells: { value: Value }[];
  jump: 'return' | 'break' | 'continue' | undefined;
}

export type Code = (frame: Frame) => Value;
export type Store = (frame: Frame, value: Value) => Value;

interface Local {
  read: Code;
  write: Store;
}

/** Operators in a row nest to the left without any bracket, so the tree may be deeper than the text looks. */
const DEEPEST_TREE = 1000;

/** Knows the names in scope while a syntax tree is turned into closures. */
export class Compiler {
  readonly source: string;
  readonly variableNames = new Set<string>();
  readonly assignedNames = new Set<string>();
  readonly functionNames = new Set<string>();
  readonly methodCalls: { name: string; at: number }[] = [];
  /** The jumps that have somewhere to go. */
  jumps: string[] = [];
  readonly #compileNode: (node: Node, compiler: Compiler) => Code;
  readonly #compileStatement: (statement: Statement, compiler: Compiler) => Code;
  #scopes: Map<string, Local>[] = [new Map()];
  #cellCount = 0;
  #depth = 0;

  constructor(
    source: string,
    compileNode: (node: Node, compiler: Compiler) => Code,
    compileStatement: (statement: Statement, compiler: Compiler) => Code,
  ) {
    this.source = source;
    this.#compileNode = compileNode;
    this.#compileStatement = compileStatement;
  }

  node(node: Node): Code {
    if (++this.#depth > DEEPEST_TREE)
      this.fail(`The expression has more than ${DEEPEST_TREE} operations in a row.`, node.at);
    const code = this.#compileNode(node, this);
    this.#depth--;
    return code;
  }

  /** Gives the value of the last statement that ran. */
  block(statements: Statement[]): Code {
    const steps = this.scoped(() => statements.map((statement) => this.statement(statement)));
    if (steps.length === 1 && steps[0]) return steps[0];
    return (frame) => {
      let value: Value = null;
      for (const step of steps) {
        const result = step(frame);
        if (frame.jump) return frame.jump === 'return' ? result : value;
        value = result;
      }
      return value;
    };
  }

  statement(statement: Statement): Code {
    return this.#compileStatement(statement, this);
  }

  /** A method of the script, unlike a closure, is `isApart` from the local variables around it. */
  scoped<Result>(compile: () => Result, jumps = this.jumps, isApart = false): Result {
    const outer = [this.#scopes, this.jumps] as const;
    [this.#scopes, this.jumps] = [[new Map(), ...(isApart ? [] : this.#scopes)], jumps];
    const result = compile();
    [this.#scopes, this.jumps] = outer;
    return result;
  }

  /** Gives the code that makes a fresh variable with a value. */
  declare({ name, type }: Pick<Declared, 'name' | 'type'>): Store {
    const index = this.#cellCount++;
    const cast = this.caster(type);
    this.#scopes[0]?.set(name, {
      read: (frame) => frame.cells[index]?.value ?? null,
      write: (frame, value) => ((frame.cells[index] ??= { value }).value = cast(value)),
    });
    return (frame, value) => (frame.cells[index] = { value: cast(value) }).value;
  }

  local(name: string): Local | undefined {
    return this.#scopes.find((scope) => scope.has(name))?.get(name);
  }

  caster(type: TypeName | undefined): (value: Value) => Value {
    const name = type && this.typeName(type);
    return name ? (value) => convert(value, name, 'cast') : (value) => value;
  }

  typeName({ name, at }: TypeName): string {
    return classNamed(name)?.typeName ?? (OTHER_TYPES.has(name) ? name : this.refuse(`The class '${name}'`, at));
  }

  tryOut(at: number, operation: () => void): void {
    try {
      operation();
    } catch (error) {
      this.fail(describeError(error), at);
    }
  }

  fail(problem: string, at: number): never {
    throw new ExpressionError('BAD_EXPRESSION', problem, this.source, at);
  }

  refuse(what: string, at: number, hint = ''): never {
    throw new ExpressionError('UNSUPPORTED_EXPRESSION', `${what} is not supported. ${hint}`.trim(), this.source, at);
  }
}
