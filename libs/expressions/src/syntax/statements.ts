import { readDeclared, readParenthesized } from './operands.ts';
import { readExpression } from './operators.ts';
import { NAME, Scanner } from './scanner.ts';
import type { Catch, Node, Statement, StatementOf } from './tree.ts';
import { DECLARATION, readType } from './types.ts';

export function readScript(source: string): Statement[] {
  const scanner = new Scanner(source, readStatements);
  const statements = readStatements(scanner);
  if (scanner.token !== '') scanner.unexpected('a statement');
  return statements;
}

const CLOSERS = new Set(['', '}', 'case', 'default']);

function readStatements(scanner: Scanner): Statement[] {
  const statements: Statement[] = [];
  for (;;) {
    while (scanner.accept(';'));
    if (CLOSERS.has(scanner.token)) return statements;
    const statement = readStatement(scanner);
    statements.push(statement);
    const isEnded =
      endsStatement(scanner) || (statement.kind !== 'expression' && scanner.source[scanner.position - 1] === '}');
    if (!isEnded) scanner.unexpected('an operator or the end of the statement');
  }
}

function endsStatement(scanner: Scanner): boolean {
  return scanner.isOnNewLine || scanner.token === ';' || CLOSERS.has(scanner.token);
}

function readStatement(scanner: Scanner): Statement {
  const { token, at } = scanner;
  const read = STATEMENTS.get(token);
  if (read && scanner.take()) return read(scanner, at);
  if (scanner.sees(/(?:def|var|final)\s*\(/y)) {
    scanner.take();
    const variables = readParameters(scanner);
    scanner.expect('=');
    return { kind: 'unpack', at, variables, value: readExpression(scanner) };
  }
  if (scanner.sees(/(?:def|final)\b|var\s+(?!(?:as|in|instanceof)\b)[\w\xb5-\ud7ff$]/y) || scanner.sees(DECLARATION))
    return readDeclaration(scanner, at);
  if (scanner.sees(/print(?:ln)?[ \t]+[\w'"$]/y)) {
    return {
      kind: 'expression',
      at,
      value: { kind: 'function', at, name: scanner.take(), args: [readExpression(scanner)] },
    };
  }
  const value = readExpression(scanner);
  const isCommand = value.kind === 'name' || value.kind === 'property';
  if (isCommand && !endsStatement(scanner) && scanner.token !== 'else' && scanner.sees(/[\w'"]/y)) {
    scanner.refuse('A call without parentheses', scanner.at, 'If this is meant as text, put it in quotes.');
  }
  return { kind: 'expression', at, value };
}

function readDeclaration(scanner: Scanner, at: number): Statement {
  const first = readDeclared(scanner, readExpression);
  if (!first.initial && scanner.token === '(' && !scanner.isOnNewLine) {
    return {
      kind: 'define',
      at,
      name: first.name,
      type: first.type,
      parameters: readParameters(scanner),
      body: readBlock(scanner),
    };
  }
  const variables = [first];
  while (scanner.accept(',')) variables.push({ ...readDeclared(scanner, readExpression), type: first.type });
  return { kind: 'declare', at, variables };
}

function readParameters(scanner: Scanner) {
  scanner.expect('(');
  return scanner.list(')', () => readDeclared(scanner, readExpression));
}

function readBlock(scanner: Scanner): Statement[] {
  scanner.expect('{');
  const statements = scanner.nested(() => readStatements(scanner));
  scanner.expect('}');
  return statements;
}

function readBody(scanner: Scanner): Statement[] {
  if (scanner.token === ';') return [];
  return scanner.token === '{' ? readBlock(scanner) : [scanner.nested(() => readStatement(scanner))];
}

const readCondition = (scanner: Scanner) => readParenthesized(scanner, readExpression);

function readIf(scanner: Scanner, at: number): Statement {
  const [condition, whenTrue] = [readCondition(scanner), readBody(scanner)];
  scanner.match(/;(?=\s*else\b)/y);
  return { kind: 'if', at, condition, whenTrue, whenFalse: scanner.accept('else') ? readBody(scanner) : [] };
}

const FOR_IN = new RegExp(`(?:[\\w.<>,[\\]]+\\s+){0,3}${NAME.source}(?:\\s+in\\b|\\s*:)`, 'y');

function readFor(scanner: Scanner, at: number): Statement {
  scanner.expect('(');
  if (scanner.sees(FOR_IN)) {
    const variable = readDeclared(scanner, readExpression);
    if (!scanner.accept(':')) scanner.expect('in');
    const source = scanner.nested(() => readExpression(scanner), true);
    scanner.expect(')');
    return { kind: 'for-in', at, variable, source, body: readBody(scanner) };
  }
  const start = scanner.token === ';' ? [] : [scanner.nested(() => readStatement(scanner))];
  scanner.expect(';');
  const condition = scanner.token === ';' ? undefined : readExpression(scanner);
  scanner.expect(';');
  const step = scanner.list(')', () => readExpression(scanner));
  return { kind: 'loop', at, start, condition, step, testsFirst: true, body: readBody(scanner) };
}

function readDo(scanner: Scanner, at: number): Statement {
  const body = readBlock(scanner);
  scanner.expect('while');
  return { kind: 'loop', at, start: [], condition: readCondition(scanner), step: [], testsFirst: false, body };
}

function readSwitch(scanner: Scanner, at: number): Statement {
  const subject = readCondition(scanner);
  const cases: StatementOf<'switch'>['cases'] = [];
  scanner.expect('{');
  while (!scanner.accept('}')) {
    let test: Node | undefined;
    if (!scanner.accept('default')) {
      scanner.expect('case');
      test = readExpression(scanner);
    }
    if (scanner.token === '->') scanner.refuse("A 'case' with an arrow", scanner.at, "Write 'case x:'.");
    scanner.expect(':');
    cases.push({ test, body: scanner.nested(() => readStatements(scanner)) });
  }
  return { kind: 'switch', at, subject, cases };
}

function readTry(scanner: Scanner, at: number): Statement {
  const body = readBlock(scanner);
  const catches: Catch[] = [];
  while (scanner.accept('catch')) {
    scanner.expect('(');
    const types = scanner.sees(/(?:def\s+)?\w+\s*\)/y) ? [] : [readType(scanner)];
    while (scanner.accept('|')) types.push(readType(scanner));
    const variable = readDeclared(scanner, readExpression);
    scanner.expect(')');
    catches.push({ types, variable, body: readBlock(scanner) });
  }
  return { kind: 'try', at, body, catches, cleanUp: scanner.accept('finally') ? readBlock(scanner) : [] };
}

function readAssert(scanner: Scanner, at: number): Statement {
  const start = scanner.at;
  const condition = readExpression(scanner);
  const text = scanner.source.slice(start, scanner.position);
  return {
    kind: 'assert',
    at,
    condition,
    text,
    message: scanner.accept(':') || scanner.accept(',') ? readExpression(scanner) : undefined,
  };
}

function readImport(scanner: Scanner): Statement {
  const { at } = scanner;
  if (scanner.token === 'static') scanner.refuse('A static import');
  const name = scanner.match(/\w+(?:\.\w+)*(?:\.\*)?/y) ?? scanner.unexpected('a class');
  if (scanner.token === 'as') scanner.refuse('An import under another name');
  return { kind: 'import', at, name };
}

const STATEMENTS = new Map<string, (scanner: Scanner, at: number) => Statement>([
  ['if', readIf],
  ['for', readFor],
  ['do', readDo],
  ['switch', readSwitch],
  ['try', readTry],
  ['assert', readAssert],
  ['import', readImport],
  [
    'while',
    (scanner, at) => ({
      kind: 'loop',
      at,
      start: [],
      condition: readCondition(scanner),
      step: [],
      testsFirst: true,
      body: readBody(scanner),
    }),
  ],
  [
    'return',
    (scanner, at) => ({
      kind: 'return',
      at,
      value: endsStatement(scanner) || scanner.token === 'else' ? undefined : readExpression(scanner),
    }),
  ],
  ['throw', (scanner, at) => ({ kind: 'throw', at, value: readExpression(scanner) })],
  ['break', (_, at) => ({ kind: 'break', at })],
  ['continue', (_, at) => ({ kind: 'continue', at })],
]);
