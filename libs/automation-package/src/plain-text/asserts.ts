import { argumentOf } from './line.ts';
import type { Line } from './line.ts';
import type { Draft } from './steps.ts';

const OPERATORS: Record<string, string> = {
  '=': 'EQUALS',
  '~': 'MATCHES',
  '<': 'LESS_THAN',
  '<=': 'LESS_THAN_OR_EQUALS',
  '>': 'GREATER_THAN',
  '>=': 'GREATER_THAN_OR_EQUALS',
  contains: 'CONTAINS',
  beginsWith: 'BEGINS_WITH',
  endsWith: 'ENDS_WITH',
  isNull: 'IS_NULL',
};

const KEY = /[^\s="<>~!]+/y;
const OPERATOR = /[<>]=?|[=~]|(?:contains|beginsWith|endsWith|isNull)\b/y;
const NUMBER_OR_BOOLEAN = /(?:[-+]?(?:\d*\.)?\d+|true|false)(?!\S)/y;
/** The next `name = value` of a `Set`, unless a test with that look comes. */
const ASSIGNMENT = /(?!Set\s|Export\s)([^\s="]+)\s*=(?=\s*\S)/y;

/** What follows `Assert`: tests of the last call's output, and variables or files to make from it. */
export function readAsserts(line: Line): Draft[] {
  const drafts: Draft[] = [];
  while (!line.isOver) {
    if (line.take(/Set\s+(?=[^\s="]+\s*=)/y)) drafts.push(...readOutputAssignments(line));
    else if (line.take(/Export\s+(?=\w+\s*=)/y)) drafts.push(readExport(line));
    else drafts.push(readTest(line));
    line.take(/and\s/y);
  }
  return drafts;
}

function readTest(line: Line): Draft {
  const actual = line.name("an output's name", KEY);
  const spelledOut = line.take(/is\s+(.+?)(?=\s+and\s|$)/y)?.[1];
  if (spelledOut) return { control: 'assert', fields: { actual, operator: 'EQUALS', expected: spelledOut } };
  const doNegate = line.take(/not\s|!/y) !== undefined;
  const operator = OPERATORS[line.take(OPERATOR)?.[0] ?? line.fail(`one of ${Object.keys(OPERATORS).join(' ')}`)];
  if (operator === 'IS_NULL') return { control: 'assert', fields: { actual, doNegate, operator } };
  const code =
    line.string() ??
    line.take(NUMBER_OR_BOOLEAN)?.[0].replace(/^([-+]?)\./, '$10.') ??
    line.fail('text in double quotes, a number, true or false');
  return { control: 'assert', fields: { actual, doNegate, operator, expected: argumentOf(code) } };
}

function readOutputAssignments(line: Line): Draft[] {
  const drafts: Draft[] = [];
  for (let key; (key = line.take(ASSIGNMENT)?.[1]);) {
    const code = line.string() ?? `output.getString('${line.name("an output's name").replace(/['\\]/g, '\\$&')}')`;
    drafts.push({ control: 'set', fields: { key, value: argumentOf(code) } });
  }
  return drafts.length > 0 ? drafts : line.fail("variable = output's name");
}

function readExport(line: Line): Draft {
  return {
    control: 'export',
    fields: line.fields({ Value: 'value', File: 'file', Prefix: 'prefix', Filter: 'filter' }),
  };
}
