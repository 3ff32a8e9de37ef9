import { NUMBER, QUOTE, readNumber, readString } from './literals.ts';
import { NAME } from './scanner.ts';
import type { Scanner } from './scanner.ts';
import type { Access, Declared, MapEntry, Node } from './tree.ts';
import { DECLARATION, readType } from './types.ts';

type Read = (scanner: Scanner) => Node;

const CONSTANTS = new Map([
  ['true', true],
  ['false', false],
  ['null', null],
]);
const KEYWORDS = new Set(
  'assert break case catch continue def default do else finally for if import in instanceof new return throw try while'.split(
    ' ',
  ),
);
const REFUSED_KEYWORDS = new Set(
  'this super class interface enum package static private public protected abstract synchronized switch goto const'.split(
    ' ',
  ),
);

/** A literal, name, call or bracket, with all the properties, calls and subscripts after it. */
export function readOperand(scanner: Scanner, expression: Read): Node {
  let node = readPrimary(scanner, expression);
  for (;;) {
    const { token, at } = scanner;
    if (token === '.' || token === '?.' || token === '*.') node = readMember(scanner, token, node, expression);
    else if (token === '.&' || token === '::' || token === '.@' || token === '??.')
      scanner.refuse(`The operator '${token}'`);
    else if (scanner.isOnNewLine) return node;
    else if (token === '[' || (token === '?[' && !scanner.sees(TERNARY_LIST))) {
      scanner.take();
      const items = scanner.list(']', () => expression(scanner));
      const index: Node = items.length === 1 && items[0] ? items[0] : { kind: 'list', at, items };
      node = { kind: 'index', at, access: token === '[' ? '.' : '?.', target: node, index };
    } else if (token === '(') {
      const name: Node = { kind: 'literal', at, value: 'call' };
      node = { kind: 'method', at, access: '.', target: node, name, args: readArguments(scanner, expression) };
    } else return node;
  }
}

/** In `a ?[1] : [2]` the bracket opens a list. */
const TERNARY_LIST = /\?\[[^\]]{0,1000}\]\s*:/y;

function readMember(scanner: Scanner, access: Access, target: Node, expression: Read): Node {
  scanner.take();
  const { at } = scanner;
  const name: Node = scanner.sees(/['"]/y) ? readString(scanner) : { kind: 'literal', at, value: scanner.name() };
  if (!startsArguments(scanner)) return { kind: 'property', at, access, target, name };
  return { kind: 'method', at, access, target, name, args: readArguments(scanner, expression) };
}

function readPrimary(scanner: Scanner, expression: Read): Node {
  const { token, at } = scanner;
  if (scanner.sees(NUMBER)) return readNumber(scanner);
  if (scanner.sees(QUOTE)) return readString(scanner);
  if (scanner.sees(/\$\//y)) scanner.refuse('A $/dollar-slashy string/$');
  if (scanner.sees(/\$\{/y))
    scanner.fail('${...} works only inside double quotes. Here, write what is between the braces.');
  if (scanner.sees(LAMBDA)) scanner.refuse('A lambda', at, 'Write a closure: { x -> ... }.');
  if (token === '(') return readParenthesized(scanner, expression);
  if (token === '{') return readClosure(scanner, expression);
  if (scanner.accept('[')) return readCollection(scanner, at, expression);
  if (scanner.accept('new')) {
    const type = readType(scanner);
    if (type.name.endsWith('[]') || scanner.token === '[') scanner.refuse('Making an array', at, 'Use a list.');
    if (scanner.token !== '(') scanner.unexpected("'('");
    return { kind: 'new', at: type.at, type, args: readArguments(scanner, expression) };
  }
  if (token === '@') scanner.refuse('An annotation');
  if (REFUSED_KEYWORDS.has(token)) scanner.refuse(token === 'switch' ? "'switch' as a value" : `'${token}'`);
  if (KEYWORDS.has(token) || !scanner.sees(NAME)) scanner.unexpected('a value');
  const name = scanner.take();
  const value = CONSTANTS.get(name);
  if (value !== undefined) return { kind: 'literal', at, value };
  return startsArguments(scanner)
    ? { kind: 'function', at, name, args: readArguments(scanner, expression) }
    : { kind: 'name', at, name };
}

const LAMBDA = /(?:\w+|\([\w\s,]{0,200}\))\s*->/y;

export function readParenthesized(scanner: Scanner, expression: Read): Node {
  scanner.expect('(');
  const node = scanner.nested(() => expression(scanner), true);
  scanner.expect(')');
  return node;
}

function startsArguments(scanner: Scanner): boolean {
  return (scanner.token === '(' || scanner.token === '{') && !scanner.isOnNewLine;
}

/** Named arguments become one map that goes first, and closures after the parentheses go last. */
function readArguments(scanner: Scanner, expression: Read): Node[] {
  const { at } = scanner;
  const { items, entries } = scanner.accept('(') ? readItems(scanner, ')', expression) : { items: [], entries: [] };
  const args: Node[] = entries.length > 0 ? [{ kind: 'map', at, entries }, ...items] : items;
  while (scanner.token === '{' && !scanner.isOnNewLine) args.push(readClosure(scanner, expression));
  return args;
}

function readCollection(scanner: Scanner, at: number, expression: Read): Node {
  if (scanner.accept(':')) {
    scanner.expect(']');
    return { kind: 'map', at, entries: [] };
  }
  const { items, entries } = readItems(scanner, ']', expression);
  if (entries.length === 0) return { kind: 'list', at, items };
  return items[0] ? scanner.fail('Every entry of a map needs a key.', items[0].at) : { kind: 'map', at, entries };
}

const BARE_KEY = new RegExp(`${NAME.source}(?=\\s*:(?!:))`, 'y');

function readItems(scanner: Scanner, close: string, expression: Read): { items: Node[]; entries: MapEntry[] } {
  const items: Node[] = [];
  const entries: MapEntry[] = [];
  scanner.list(close, () => {
    const { at } = scanner;
    if (scanner.accept('*')) {
      if (scanner.accept(':')) return entries.push({ key: undefined, value: expression(scanner) });
      return items.push({ kind: 'spread', at, operand: expression(scanner) });
    }
    const bareKey = scanner.match(BARE_KEY);
    const key: Node = bareKey === undefined ? expression(scanner) : { kind: 'literal', at, value: bareKey };
    return scanner.accept(':') ? entries.push({ key, value: expression(scanner) }) : items.push(key);
  });
  return { items, entries };
}

const PARAMETERS = /(?:[\w\xb5-\ud7ff$\s,.<>[\]]|=\s*(?:'[^'\n]*'|-?[\w.]+)(?=\s*(?:,|->))){0,500}?->/y;

function readClosure(scanner: Scanner, expression: Read): Node {
  const { at } = scanner;
  scanner.expect('{');
  if (scanner.sees(/(?:"[^"\n]*"|'[^'\n]*')\s*:/y)) {
    scanner.fail("Braces make a closure in Groovy. Write a map as [name: 'value'], and JSON inside single quotes.", at);
  }
  const parameters = scanner.sees(PARAMETERS)
    ? scanner.list('->', () => readDeclared(scanner, (it) => readOperand(it, expression)))
    : undefined;
  const body = scanner.nested(() => scanner.statements(scanner), false);
  scanner.expect('}');
  return { kind: 'closure', at, parameters, body };
}

/** A parameter or variable: an optional type, a name, and an optional value. */
export function readDeclared(scanner: Scanner, readInitial: Read): Declared {
  scanner.accept('final');
  scanner.match(/(?:def|var)(?=\s+[\w\xb5-\ud7ff$])/y);
  const type = scanner.sees(DECLARATION) ? readType(scanner) : undefined;
  const { at, token } = scanner;
  if (KEYWORDS.has(token) || REFUSED_KEYWORDS.has(token) || CONSTANTS.has(token)) scanner.unexpected('a name');
  const name = scanner.name();
  return { at, name, type, initial: scanner.accept('=') ? readInitial(scanner) : undefined };
}
