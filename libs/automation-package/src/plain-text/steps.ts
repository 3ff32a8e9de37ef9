import { suggest } from '@stride/protocol';
import { argumentOf, LineProblem } from './line.ts';
import type { Argument, Line } from './line.ts';

/** A node as a YAML plan would write it. */
export interface Draft {
  control: string;
  fields: Record<string, unknown>;
}

type StepReader = (line: Line) => Draft;

const withFields =
  (control: string, fields: Record<string, string> = {}, more = {}): StepReader =>
  (line) => ({ control, fields: { ...more, ...line.fields(fields) } });

const FILE_SOURCE = { SourceType: 'type', File: 'file', Delimiter: 'delimiter', Worksheet: 'worksheet' };

const AGGREGATORS = { Average: 'AVG', Max: 'MAX', Min: 'MIN', Count: 'COUNT', Sum: 'SUM' };
const COMPARATORS = { 'lower than': 'LOWER_THAN', 'higher than': 'HIGHER_THAN', 'equals to': 'EQUALS' };
const MINUTES_IN_HOUR = 60;

/** The steps that hold others up to an `End`, by their first word. */
export const OPENING_STEPS = new Map<string, StepReader>([
  ['Sequence', withFields('sequence', { ContinueOnError: 'continueOnError', Pacing: 'pacing' })],
  ['TestCase', withFields('testCase')],
  ['TestSet', withFields('testSet', {}, { threads: 0 })],
  ['TestScenario', withFields('testScenario')],
  ['Synchronized', withFields('synchronized', { LockName: 'lockName', GlobalLock: 'globalLock' })],
  ['Session', (line) => ({ control: 'session', fields: { routing: listOf(line.pairs('any')) } })],
  ['If', (line) => ({ control: 'if', fields: { condition: { expression: line.code() } } })],
  [
    'While',
    withFields('while', {
      Condition: 'condition',
      MaxIterations: 'maxIterations',
      Timeout: 'timeout',
      Pacing: 'pacing',
    }),
  ],
  [
    'RetryIfFails',
    withFields('retryIfFails', {
      MaxRetries: 'maxRetries',
      GracePeriod: 'gracePeriod',
      Timeout: 'timeout',
      ReleaseTokens: 'releaseTokens',
      ReportLastTryOnly: 'reportLastTryOnly',
    }),
  ],
  [
    'ThreadGroup',
    withFields('threadGroup', {
      Threads: 'users',
      Iterations: 'iterations',
      MaxDuration: 'maxDuration',
      Pacing: 'pacing',
      Rampup: 'rampup',
      Offset: 'startOffset',
    }),
  ],
  [
    'For',
    (line) => {
      const type = line.take(/each\s+row\s+in\s+(\S+)/y)?.[1]?.toLowerCase();
      if (type) return withSource('forEach', { type, file: argumentOf(line.code()) });
      const [, start, end] = line.take(/(\d+)\s+to\s+(\d+)$/y) ?? line.fail("'1 to 5' or 'each row in csv \"FILE\"'");
      return { control: 'for', fields: { start, end } };
    },
  ],
  [
    'ForEach',
    (line) =>
      withSource(
        'forEach',
        line.fields({ ...FILE_SOURCE, Threads: 'threads', RowHandle: 'item', MaxFailedLoop: 'maxFailedLoops' }),
      ),
  ],
]);

/** The steps of one line, by their first word. */
export const SINGLE_STEPS = new Map<string, StepReader>([
  ['Echo', (line) => ({ control: 'echo', fields: { text: argumentOf(line.code()) } })],
  ['Script', (line) => ({ control: 'script', fields: { script: line.code() } })],
  [
    'Check',
    (line) => {
      const isNamed = line.take(/(?=Expression\s*=(?!=))/y);
      return { control: 'check', fields: { expression: isNamed ? line.pairs('any').get('Expression') : line.code() } };
    },
  ],
  [
    'Sleep',
    (line) => {
      const [, amount, unit] = line.take(/([^=]+?)\s*(ms|s|m|h)$/y) ?? [];
      if (amount === undefined) {
        const fields = line.fields({ Duration: 'duration', Unit: 'unit', ReleaseTokens: 'releaseTokens' });
        return fields.duration ? { control: 'sleep', fields } : line.fail("a time such as '2s', or 'Duration='");
      }
      const expression = unit === 'h' ? `${MINUTES_IN_HOUR} * (${amount})` : amount;
      return { control: 'sleep', fields: { duration: { expression }, unit: unit === 'h' ? 'm' : unit } };
    },
  ],
  [
    'DataSet',
    (line) =>
      withSource(
        'dataSet',
        line.fields({ ...FILE_SOURCE, ForWrite: 'forWrite', IteratorHandle: 'item', ResetAtEnd: 'resetAtEnd' }),
      ),
  ],
  [
    'PerformanceAssert',
    (line) => {
      const names = {
        Measurement: 'measurementName',
        Metric: 'metric',
        Comparator: 'relation',
        Value: 'expectedValue',
      };
      const { metric = 'Average', relation = 'lower than', ...fields } = line.fields(names);
      if (!fields.measurementName || !fields.expectedValue) line.fail("'Measurement=' and 'Value='");
      const aggregator = chosen(metric, AGGREGATORS, 'metrics');
      const comparator = chosen(relation, COMPARATORS, 'comparators');
      return { control: 'performanceAssert', fields: { ...fields, aggregator, comparator } };
    },
  ],
]);

export function readPlanCall(line: Line): Draft {
  return { control: 'callPlan', fields: { selectionAttributes: [{ name: argumentOf(line.code()) }] } };
}

export function readKeywordCall(line: Line): Draft {
  const written = line.name("a keyword's name");
  const [first, second, third] = written.split('.');
  if (third !== undefined) throw new LineProblem(`'${written}' has two dots. Write Application.Keyword.`);
  const keyword = second === undefined ? written : { application: first, name: second };
  return { control: 'callKeyword', fields: { keyword, nodeName: written, inputs: listOf(line.pairs('quoted')) } };
}

export function readAssignments(line: Line): Draft[] {
  if (line.isOver) line.fail('name = value');
  return [...line.pairs('any')].map(([key, code]) => ({ control: 'set', fields: { key, value: argumentOf(code) } }));
}

function listOf(pairs: Map<string, string>): Record<string, Argument>[] {
  return [...pairs].map(([key, code]) => ({ [key]: argumentOf(code) }));
}

function withSource(control: string, given: Record<string, Argument>): Draft {
  const { type, file, delimiter, worksheet, forWrite, ...fields } = given;
  if (type === undefined || file === undefined) throw new LineProblem("'SourceType=' and 'File=' are both needed.");
  const name = chosen(type, { csv: 'csv', excel: 'excel', file: 'file', folder: 'folder' }, 'source types');
  const source = { [name === 'folder' ? 'folder' : 'file']: file, forWrite };
  const own = name === 'csv' ? { delimiter } : name === 'excel' ? { worksheet } : {};
  return { control, fields: { ...fields, dataSource: { [name]: { ...source, ...own } } } };
}

/** A choice among fixed words, with or without quotes. */
function chosen(argument: Argument, choices: Record<string, string>, plural: string): string {
  const word = typeof argument === 'string' ? argument : argument.expression;
  const choice = Object.hasOwn(choices, word) ? choices[word] : undefined;
  if (choice) return choice;
  throw new LineProblem(`'${word}' is not understood. ${suggest(word, Object.keys(choices), plural)}`);
}
