import { Fault } from '../errors.ts';
import { isKindOf, JavaException } from '../library/exceptions.ts';
import { getItem } from '../library/members.ts';
import { isCase } from '../library/operators.ts';
import { spend } from '../limits.ts';
import type { Statement, StatementOf } from '../syntax/tree.ts';
import { itemsOf } from '../values/collections.ts';
import { isTrue } from '../values/compare.ts';
import { Range } from '../values/range.ts';
import { show, typeName } from '../values/text.ts';
import type { Value } from '../values/value.ts';
import { compileClosure } from './calls.ts';
import type { Code, Compiler, Frame } from './compiler.ts';
import { compileOperation } from './expressions.ts';

const nothing = () => null;

/** Methods can be called from above their definition, so they are made first. */
export function compileScript(statements: Statement[], compiler: Compiler): Code {
  const methods = statements.filter((statement) => statement.kind === 'define');
  for (const { name, at } of methods) {
    if (compiler.functionNames.has(name)) compiler.refuse(`A second method named '${name}'`, at);
    compiler.functionNames.add(name);
  }
  const makers = methods.map(
    (method) => [method.name, compileClosure(method, compiler, { cast: compiler.caster(method.type) })] as const,
  );
  const body = compiler.block(statements.filter((statement) => statement.kind !== 'define'));
  if (methods.length === 0) return body;
  return (frame) => {
    frame.run.functions = new Map(makers.map(([name, make]) => [name, make(frame)]));
    return body(frame);
  };
}

export function compileStatement(statement: Statement, compiler: Compiler): Code {
  const { at } = statement;
  switch (statement.kind) {
    case 'expression':
      return compiler.node(statement.value);
    case 'declare':
      return compileDeclaration(statement, compiler);
    case 'unpack': {
      const value = compiler.node(statement.value);
      const stores = statement.variables.map((variable) => compiler.declare(variable));
      return compileOperation(at, value, (list, frame) =>
        stores.map((store, index) => store(frame, getItem(list, index))),
      );
    }
    case 'define':
      return compiler.fail('A method can be defined only at the top of a script.', at);
    case 'import':
      if (!statement.name.endsWith('*')) compiler.typeName(statement);
      return nothing;
    case 'if': {
      const [condition, whenTrue, whenFalse] = [
        compiler.node(statement.condition),
        compiler.block(statement.whenTrue),
        compiler.block(statement.whenFalse),
      ];
      return (frame) => (isTrue(condition(frame)) ? whenTrue : whenFalse)(frame);
    }
    case 'loop':
      return compiler.scoped(() => compileLoop(statement, compiler), ['break', 'continue']);
    case 'for-in':
      return compiler.scoped(() => compileForIn(statement, compiler), ['break', 'continue']);
    case 'switch':
      return compiler.scoped(() => compileSwitch(statement, compiler), [...compiler.jumps, 'break']);
    case 'try':
      return compileTry(statement, compiler);
    case 'assert': {
      const message = statement.message && compiler.node(statement.message);
      return compileOperation(at, compiler.node(statement.condition), (value, frame) => {
        if (isTrue(value)) return null;
        throw new Fault(message ? show(message(frame)) : `The assertion failed: ${statement.text}`, 'AssertionError');
      });
    }
    case 'throw':
      return compileOperation(at, compiler.node(statement.value), (value) => {
        throw value instanceof JavaException
          ? value.fault
          : new Fault(`${typeName(value)} cannot be thrown. Write throw new Exception(...).`);
      });
    case 'return':
    case 'break':
    case 'continue': {
      const { kind } = statement;
      if (kind !== 'return' && !compiler.jumps.includes(kind)) compiler.fail(`'${kind}' works only inside a loop.`, at);
      const value = statement.kind === 'return' && statement.value ? compiler.node(statement.value) : nothing;
      return compileOperation(at, value, (result, frame) => (frame.jump = kind) && result);
    }
  }
}

const ZEROS = /^(?:int|long|double|float|boolean)$/;

function compileDeclaration({ variables }: StatementOf<'declare'>, compiler: Compiler): Code {
  const steps = variables.map((variable) => {
    const initial = variable.initial
      ? compiler.node(variable.initial)
      : () => (ZEROS.test(variable.type?.name ?? '') ? 0 : null);
    const store = compiler.declare(variable);
    return compileOperation(variable.at, initial, (value, frame) => store(frame, value));
  });
  return (frame) => steps.reduce<Value>((_, step) => step(frame), null);
}

/** Runs a loop's body once. Gives the loop's value if that ends the loop. */
function turn(body: Code, frame: Frame, at: number): Value | undefined {
  frame.run.at = at;
  spend();
  const value = body(frame);
  const { jump } = frame;
  if (jump === 'return') return value;
  frame.jump = undefined;
  return jump === 'break' ? null : undefined;
}

function compileLoop(loop: StatementOf<'loop'>, compiler: Compiler): Code {
  const start = loop.start.map((statement) => compiler.statement(statement));
  const condition = loop.condition ? compiler.node(loop.condition) : () => true;
  const [steps, body] = [loop.step.map((step) => compiler.node(step)), compiler.block(loop.body)];
  return (frame) => {
    for (const step of start) step(frame);
    for (let tests = loop.testsFirst; !tests || isTrue(condition(frame)); tests = true) {
      const value = turn(body, frame, loop.at);
      if (value !== undefined) return value;
      for (const step of steps) step(frame);
    }
    return null;
  };
}

function compileForIn(loop: StatementOf<'for-in'>, compiler: Compiler): Code {
  const [source, store, body] = [
    compiler.node(loop.source),
    compiler.declare(loop.variable),
    compiler.block(loop.body),
  ];
  return compileOperation(loop.at, source, (collection, frame) => {
    const items = collection instanceof Range ? collection : itemsOf(collection);
    for (let index = 0; index < (items instanceof Range ? items.size : items.length); index++) {
      store(frame, items.at(index) ?? null);
      const value = turn(body, frame, loop.at);
      if (value !== undefined) return value;
    }
    return null;
  });
}

function compileSwitch({ subject, cases, at }: StatementOf<'switch'>, compiler: Compiler): Code {
  const branches = cases.map(({ test, body }) => ({ test: test && compiler.node(test), body: compiler.block(body) }));
  return compileOperation(at, compiler.node(subject), (value, frame) => {
    const matching = branches.findIndex(({ test }) => test && isCase(test(frame), value));
    const first = matching >= 0 ? matching : branches.findIndex(({ test }) => !test);
    let result: Value = null;
    for (const { body } of first < 0 ? [] : branches.slice(first)) {
      result = body(frame);
      if (frame.jump) break;
    }
    if (frame.jump === 'break') frame.jump = undefined;
    return result;
  });
}

function compileTry(statement: StatementOf<'try'>, compiler: Compiler): Code {
  const [body, cleanUp] = [compiler.block(statement.body), compiler.block(statement.cleanUp)];
  const handlers = statement.catches.map(({ types, variable, body: handler }) =>
    compiler.scoped(() => ({
      types: types.length > 0 ? types.map((type) => compiler.typeName(type)) : ['Exception'],
      store: compiler.declare(variable),
      code: compiler.block(handler),
    })),
  );
  const finish = (frame: Frame, outcome: () => Value) => {
    const [{ jump }, { at }] = [frame, frame.run];
    frame.jump = undefined;
    const value = cleanUp(frame);
    if (frame.jump) return value;
    [frame.jump, frame.run.at] = [jump, at];
    return outcome();
  };
  const attempt = (frame: Frame) => {
    try {
      return body(frame);
    } catch (error) {
      const handler =
        error instanceof Fault && handlers.find(({ types }) => types.some((type) => isKindOf(error.javaClass, type)));
      if (!handler) throw error;
      handler.store(frame, new JavaException(error));
      return handler.code(frame);
    }
  };
  return (frame) => {
    let value: Value;
    try {
      value = attempt(frame);
    } catch (error) {
      // A limit or a refusal ends the evaluation at once.
      if (!(error instanceof Fault && error.javaClass)) throw error;
      return finish(frame, () => {
        throw error;
      });
    }
    return finish(frame, () => value);
  };
}
