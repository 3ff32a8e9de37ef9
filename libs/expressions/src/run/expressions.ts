import { Fault } from '../errors.ts';
import { JavaException, isKindOf } from '../library/exceptions.ts';
import { getItem, getProperty } from '../library/members.ts';
import { OPERATORS, UNARY_OPERATORS } from '../library/operators.ts';
import { putAt } from '../library/subscripts.ts';
import { convert, isInstance } from '../library/types.ts';
import type { Node, NodeOf } from '../syntax/tree.ts';
import { put } from '../values/collections.ts';
import { isTrue, plain } from '../values/compare.ts';
import { Range } from '../values/range.ts';
import { concat, show, typeName } from '../values/text.ts';
import type { Value } from '../values/value.ts';
import {
  compileClosure,
  compileFunctionCall,
  compileIndex,
  compileItems,
  compileMethodCall,
  compileNew,
  compileProperty,
} from './calls.ts';
import type { Code, Compiler, Frame } from './compiler.ts';
import { assign, compileName } from './names.ts';

export function compileNode(node: Node, compiler: Compiler): Code {
  switch (node.kind) {
    case 'literal':
      return () => node.value;
    case 'template': {
      const parts = node.parts.map((part) => compiler.node(part));
      const insert = (text: string, value: Value) =>
        concat(text, show(value instanceof Range ? value.contents() : value));
      return (frame) => parts.reduce((text, part) => insert(text, part(frame)), '');
    }
    case 'name':
      return compileName(node, compiler);
    case 'list':
      return compileItems(node.items, compiler);
    case 'map':
      return compileMap(node, compiler);
    case 'spread':
      return compiler.fail('* spreads a list only among arguments or items.', node.at);
    case 'closure':
      return compileClosure(node, compiler);
    case 'unary':
      return compileOperation(node.at, compiler.node(node.operand), unaryOperator(node, compiler));
    case 'increment':
      return compileIncrement(node, compiler);
    case 'binary':
      return compileBinary(node, compiler);
    case 'typed':
      return compileTyped(node, compiler);
    case 'conditional':
      return compileConditional(node, compiler);
    case 'assign':
      return compileAssignment(node, compiler);
    case 'property':
      return compileProperty(node, compiler);
    case 'index':
      return compileIndex(node, compiler);
    case 'method':
      return compileMethodCall(node, compiler);
    case 'function':
      return compileFunctionCall(node, compiler);
    case 'new':
      return compileNew(node, compiler);
  }
}

export function compileOperation(at: number, operand: Code, operate: (value: Value, frame: Frame) => Value): Code {
  return (frame) => {
    const value = operand(frame);
    frame.run.at = at;
    return operate(value, frame);
  };
}

type WithOperator = { operator: string; at: number };
const unaryOperator = ({ operator, at }: WithOperator, compiler: Compiler) =>
  UNARY_OPERATORS.get(operator) ?? compiler.refuse(`The operator '${operator}'`, at);
const binaryOperator = ({ operator, at }: WithOperator, compiler: Compiler) =>
  OPERATORS.get(operator) ??
  compiler.refuse(`The operator '${operator}'`, at, `Compare values with ${operator.slice(0, 2)}.`);

function compileMap({ entries, at }: NodeOf<'map'>, compiler: Compiler): Code {
  const codes = entries.map(({ key, value }) => ({ key: key && compiler.node(key), value: compiler.node(value) }));
  return (frame) => {
    const map = new Map<Value, Value>();
    for (const { key, value } of codes) {
      if (key) put(map, key(frame), value(frame));
      else {
        const other = plain(value(frame));
        frame.run.at = at;
        if (!(other instanceof Map)) throw new Fault(`${typeName(other)} cannot be spread into a map.`);
        other.forEach((item, name) => put(map, name, item));
      }
    }
    return map;
  };
}

function compileBinary(node: NodeOf<'binary'>, compiler: Compiler): Code {
  const { operator, at } = node;
  const [left, right] = [compiler.node(node.left), compiler.node(node.right)];
  if (operator === '&&') return (frame) => isTrue(left(frame)) && isTrue(right(frame));
  if (operator === '||') return (frame) => isTrue(left(frame)) || isTrue(right(frame));
  const operate = binaryOperator(node, compiler);
  const pattern = operator.endsWith('=~') && node.right.kind === 'literal' ? node.right.value : undefined;
  // Tried once now, so that a bad pattern is found without running the plan.
  if (typeof pattern === 'string') compiler.tryOut(node.right.at, () => operate('', pattern));
  return (frame) => {
    const one = left(frame);
    const other = right(frame);
    frame.run.at = at;
    return operate(one, other);
  };
}

function compileTyped({ operator, operand, type, at }: NodeOf<'typed'>, compiler: Compiler): Code {
  const [code, name] = [compiler.node(operand), compiler.typeName(type)];
  if (operator === 'as' || operator === 'cast')
    return compileOperation(at, code, (value) => convert(value, name, operator));
  return compileOperation(at, code, (value) => {
    const fits = isInstance(value, name) || (value instanceof JavaException && isKindOf(value.typeName, name));
    return fits === (operator === 'instanceof');
  });
}

function compileConditional(node: NodeOf<'conditional'>, compiler: Compiler): Code {
  const [condition, whenTrue, whenFalse] = [
    compiler.node(node.condition),
    node.whenTrue && compiler.node(node.whenTrue),
    compiler.node(node.whenFalse),
  ];
  return (frame) => {
    const value = condition(frame);
    return !isTrue(value) ? whenFalse(frame) : whenTrue ? whenTrue(frame) : value;
  };
}

/** `change` gets a way to read the old value, and gives the new one. The target's own parts are evaluated once. */
type Update = (frame: Frame, change: (read: () => Value) => Value) => Value;

function compileUpdate(target: Node, compiler: Compiler, readsFirst: boolean): Update {
  if (target.kind === 'name') {
    const { name, at } = target;
    const local = compiler.local(name);
    if (!local && !readsFirst) compiler.assignedNames.add(name);
    const read = compileName(target, compiler);
    return (frame, change) => {
      const value = change(() => read(frame));
      frame.run.at = at;
      return local ? local.write(frame, value) : assign(frame.run, name, value);
    };
  }
  if (target.kind !== 'property' && target.kind !== 'index')
    return compiler.fail('This cannot be assigned to.', target.at);
  const [holder, index] = [
    compiler.node(target.target),
    compiler.node(target.kind === 'index' ? target.index : target.name),
  ];
  return (frame, change) => {
    const object = holder(frame);
    if (object === null && target.access === '?.') return null;
    const key = index(frame);
    frame.run.at = target.at;
    const value = change(() => (target.kind === 'index' ? getItem(object, key) : getProperty(object, show(key))));
    frame.run.at = target.at;
    putAt(object, key, value);
    return value;
  };
}

function compileAssignment(node: NodeOf<'assign'>, compiler: Compiler): Code {
  const { operator, at } = node;
  const value = compiler.node(node.value);
  const update = compileUpdate(node.target, compiler, operator !== '');
  if (operator === '') return (frame) => update(frame, () => value(frame));
  const operate = operator === '?' ? undefined : binaryOperator(node, compiler);
  return (frame) =>
    update(frame, (read) => {
      const old = read();
      if (!operate) return isTrue(old) ? old : value(frame);
      const other = value(frame);
      frame.run.at = at;
      return operate(old, other);
    });
}

function compileIncrement(node: NodeOf<'increment'>, compiler: Compiler): Code {
  const [update, operate] = [compileUpdate(node.target, compiler, true), unaryOperator(node, compiler)];
  return (frame) => {
    let old: Value = null;
    const updated = update(frame, (read) => operate((old = read())));
    return node.isPrefix ? updated : old;
  };
}
