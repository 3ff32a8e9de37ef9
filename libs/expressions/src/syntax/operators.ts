import { NUMBER, readNumber } from './literals.ts';
import { readOperand } from './operands.ts';
import type { Scanner } from './scanner.ts';
import type { Node } from './tree.ts';
import { CAST, readType } from './types.ts';

/** From the loosest to the tightest. */
const LEVELS = [
  '||',
  '&&',
  '|',
  '^',
  '&',
  '=~ ==~',
  '== != <=> === !==',
  '< <= > >= in !in',
  'as instanceof !instanceof',
  '<< >> >>> .. ..< <.. <..<',
  '+ -',
  '* / %',
  '**',
];
const PRECEDENCE = new Map(
  LEVELS.flatMap((operators, level) => operators.split(' ').map((name) => [name, level] as const)),
);
const POWER = LEVELS.length - 1;
const ASSIGNMENT = /^(?:[-+*/%&|^?]|\*\*|<<|>>>?)?=$/;

export function readExpression(scanner: Scanner): Node {
  const left = readBinary(scanner, 0);
  const { token, at } = scanner;
  const readRight = () => scanner.nested(() => readExpression(scanner));
  if (scanner.accept('?:'))
    return { kind: 'conditional', at, condition: left, whenTrue: undefined, whenFalse: readRight() };
  if (scanner.match(/\?(?!=)/y)) {
    const whenTrue = scanner.token === ':' ? undefined : readRight();
    scanner.expect(':');
    return { kind: 'conditional', at, condition: left, whenTrue, whenFalse: readRight() };
  }
  if (!ASSIGNMENT.test(token)) return left;
  const target = assignable(scanner, left);
  scanner.take();
  return { kind: 'assign', at, operator: token.slice(0, -1), target, value: readRight() };
}

function readBinary(scanner: Scanner, loosest: number): Node {
  let left = readUnary(scanner);
  for (;;) {
    const { token: operator, at } = scanner;
    const level = PRECEDENCE.get(operator);
    // A sign at the start of a line starts a new statement.
    if (level === undefined || level < loosest || (scanner.isOnNewLine && (operator === '+' || operator === '-')))
      return left;
    if (operator.startsWith('<..')) scanner.refuse(`The operator '${operator}'`);
    scanner.take();
    left =
      operator === 'as' || operator === 'instanceof' || operator === '!instanceof'
        ? { kind: 'typed', at, operator, operand: left, type: readType(scanner) }
        : { kind: 'binary', at, operator, left, right: readBinary(scanner, level + 1) };
  }
}

function readUnary(scanner: Scanner): Node {
  const { token: operator, at } = scanner;
  const readTight = () => scanner.nested(() => readUnary(scanner));
  if (scanner.accept('!') || scanner.accept('~')) return { kind: 'unary', at, operator, operand: readTight() };
  if (scanner.accept('++') || scanner.accept('--')) {
    return { kind: 'increment', at, operator, isPrefix: true, target: assignable(scanner, readTight()) };
  }
  if (scanner.accept('-') || scanner.accept('+')) {
    const number = scanner.sees(NUMBER);
    const isAlone = number && !scanner.sees(/\s*(?:\*\*|\??\.(?!\.))/y, scanner.at + number.length);
    if (isAlone && operator === '-') return readNumber(scanner, '-');
    return { kind: 'unary', at, operator, operand: scanner.nested(() => readBinary(scanner, POWER)) };
  }
  if (scanner.sees(CAST)) {
    scanner.take();
    const type = readType(scanner);
    scanner.expect(')');
    return { kind: 'typed', at, operator: 'cast', type, operand: readTight() };
  }
  const operand = readOperand(scanner, readExpression);
  if (scanner.isOnNewLine || (scanner.token !== '++' && scanner.token !== '--')) return operand;
  return {
    kind: 'increment',
    at: scanner.at,
    isPrefix: false,
    target: assignable(scanner, operand),
    operator: scanner.take(),
  };
}

function assignable(scanner: Scanner, node: Node): Node {
  if (node.kind === 'name' || ((node.kind === 'property' || node.kind === 'index') && node.access !== '*.'))
    return node;
  return scanner.fail('Only a variable, property or item can be assigned to. To compare, write ==.');
}
