import { Fault, refusal } from '../errors.ts';
import { classNamed } from '../library/classes.ts';
import { format } from '../library/format.ts';
import { callMethod, getItem, getProperty, spread } from '../library/members.ts';
import { spend } from '../limits.ts';
import type { Access, Declared, Node, NodeOf, Statement } from '../syntax/tree.ts';
import { Closure } from '../values/closure.ts';
import { append, collectionItems } from '../values/collections.ts';
import { Methods, rest, text } from '../values/methods.ts';
import { show, typeName } from '../values/text.ts';
import type { Value } from '../values/value.ts';
import type { Code, Compiler, Frame } from './compiler.ts';
import { checkStaticMethod, classAt, compileName } from './names.ts';

/** Arguments or the items of a list, among which `*list` is spread out. */
export function compileItems(nodes: Node[], compiler: Compiler): (frame: Frame) => Value[] {
  const codes = nodes.map((node) => compiler.node(node.kind === 'spread' ? node.operand : node));
  if (nodes.every((node) => node.kind !== 'spread')) return (frame) => codes.map((code) => code(frame));
  return (frame) => {
    const all: Value[] = [];
    for (const [index, code] of codes.entries()) {
      const value = code(frame);
      const items = nodes[index]?.kind === 'spread' ? collectionItems(value) : [value];
      if (!items) throw new Fault(`${typeName(value)} cannot be spread with *.`);
      append(all, items);
    }
    return all;
  };
}

function compileAccess(access: Access, target: Code, apply: (frame: Frame, value: Value) => Value): Code {
  if (access === '.') return (frame) => apply(frame, target(frame));
  if (access === '*.') return (frame) => spread(target(frame), (item) => apply(frame, item));
  return (frame) => {
    const value = target(frame);
    return value === null ? null : apply(frame, value);
  };
}

const nameOf = (node: Node) => (node.kind === 'literal' ? show(node.value) : undefined);

export function compileProperty(node: NodeOf<'property'>, compiler: Compiler): Code {
  const { at } = node;
  const named = classAt(node, compiler);
  if (named) return () => named;
  const [javaClass, fixedName, name] = [classAt(node.target, compiler), nameOf(node.name), compiler.node(node.name)];
  if (javaClass && fixedName && /^[A-Z_]+$/.test(fixedName) && !javaClass.fields.has(fixedName)) {
    compiler.refuse(`${javaClass.typeName}.${fixedName}`, at);
  }
  return compileAccess(node.access, compiler.node(node.target), (frame, value) => {
    const key = fixedName ?? show(name(frame));
    frame.run.at = at;
    return getProperty(value, key);
  });
}

export function compileIndex(node: NodeOf<'index'>, compiler: Compiler): Code {
  const [target, index] = [compiler.node(node.target), compiler.node(node.index)];
  return compileAccess(node.access, target, (frame, value) => {
    const key = index(frame);
    frame.run.at = node.at;
    return getItem(value, key);
  });
}

export function compileMethodCall(node: NodeOf<'method'>, compiler: Compiler): Code {
  const { at } = node;
  const [javaClass, fixedName] = [classAt(node.target, compiler), nameOf(node.name)];
  if (javaClass && fixedName) checkStaticMethod(javaClass, fixedName, at, compiler);
  const target = javaClass ? () => javaClass : compiler.node(node.target);
  if (fixedName && !javaClass) compiler.methodCalls.push({ name: fixedName, at });
  const [name, args] = [compiler.node(node.name), compileItems(node.args, compiler)];
  return compileAccess(node.access, target, (frame, value) => {
    const [method, values] = [fixedName ?? show(name(frame)), args(frame)];
    frame.run.at = at;
    return callMethod(value, method, values);
  });
}

export function compileNew({ type, at, args }: NodeOf<'new'>, compiler: Compiler): Code {
  const javaClass = classNamed(type.name) ?? compiler.refuse(`The class '${type.name}'`, at);
  checkStaticMethod(javaClass, 'new', at, compiler);
  return compileCall(at, compileItems(args, compiler), `new ${type.name}`, (values) => javaClass.call('new', values));
}

const FUNCTIONS = new Methods<null>((define) => {
  define('sprintf', [text, rest], (_, template, args) =>
    format(template, args.length === 1 && Array.isArray(args[0]) ? args[0] : args));
  // Step prints these to its server's console, which is no part of a run's result.
  define('print println printf', [rest], () => null);
});

export function compileFunctionCall({ name, at, args }: NodeOf<'function'>, compiler: Compiler): Code {
  const isVariable = compiler.local(name) !== undefined || compiler.assignedNames.has(name);
  if (!isVariable && !compiler.functionNames.has(name) && !FUNCTIONS.has(name)) {
    compiler.refuse(`The function '${name}'`, at, name === 'sleep' ? "Use the control 'sleep'." : '');
  }
  const variable = isVariable ? compileName({ kind: 'name', at, name }, compiler) : undefined;
  return compileCall(at, compileItems(args, compiler), name, (values, frame) => {
    const callee = variable ? variable(frame) : frame.run.functions?.get(name);
    return callee === undefined ? FUNCTIONS.call(null, name, values) : callMethod(callee, 'call', values);
  });
}

function compileCall(
  at: number,
  args: (frame: Frame) => Value[],
  name: string,
  call: (values: Value[], frame: Frame) => Value | undefined,
): Code {
  return (frame) => {
    const values = args(frame);
    frame.run.at = at;
    const result = call(values, frame);
    if (result === undefined) throw refusal(`${name}(${values.map(typeName).join(', ')}) is not supported.`);
    return result;
  };
}

const IMPLICIT: Declared = { at: 0, name: 'it', type: undefined, initial: { kind: 'literal', at: 0, value: null } };

export function compileClosure(
  { parameters = [IMPLICIT], body }: { parameters: Declared[] | undefined; body: Statement[] },
  compiler: Compiler,
  method?: { cast: (value: Value) => Value },
): (frame: Frame) => Closure {
  const { stores, code } = compiler.scoped(
    () => ({
      stores: parameters.map((parameter) => ({
        initial: parameter.initial && compiler.node(parameter.initial),
        store: compiler.declare(parameter),
      })),
      code: compiler.block(body),
    }),
    [],
    method !== undefined,
  );
  const most = parameters.length;
  const least = most === 1 ? 0 : parameters.filter((parameter) => !parameter.initial).length;
  return ({ run, cells }) => {
    const captured = cells.slice();
    return new Closure(most, (...given) => {
      const args = given.length === 1 && least > 1 && Array.isArray(given[0]) ? given[0] : given;
      if (args.length < least || args.length > most)
        throw new Fault(`The closure takes ${most} values, but got ${args.length}.`);
      spend();
      const frame: Frame = { run, cells: captured.slice(), jump: undefined };
      const { at } = run;
      stores.forEach(({ store, initial }, index) =>
        store(frame, (index < args.length ? args[index] : initial?.(frame)) ?? null),
      );
      const result = code(frame);
      run.at = at;
      return method ? method.cast(result) : result;
    });
  };
}
