import { amount, flag, text, wholeNumber } from '@stride/config';
import * as z from 'zod';
import {
  anyValue,
  code,
  condition,
  count,
  dynamic,
  fixed,
  integer,
  MAX_THREADS,
  optional,
  required,
  templates,
  trusted,
} from './fields.ts';
import type { ValuesOf } from './fields.ts';
import { DATA_SOURCE, RANGE } from './source-types.ts';

const OPERATORS = [
  'EQUALS',
  'CONTAINS',
  'BEGINS_WITH',
  'ENDS_WITH',
  'MATCHES',
  'LESS_THAN',
  'LESS_THAN_OR_EQUALS',
  'GREATER_THAN',
  'GREATER_THAN_OR_EQUALS',
  'IS_NULL',
] as const;

const threads = wholeNumber(0, MAX_THREADS);

const COMMON = {
  nodeName: optional(text, "The node's name in reports."),
  description: fixed(optional(text, 'Free text.')),
  skipNode: dynamic(flag, false, 'Skip the node, with its before and after.'),
  instrumentNode: dynamic(flag, false, "Record the node's duration as a measurement."),
  continueParentNodeExecutionOnError: dynamic(flag, false, 'Run the next sibling even if this node fails.'),
};

export const BLOCK_FIELDS = { continueOnError: dynamic(flag, false, 'Go on after a step that fails.') };

const SEQUENCE = { ...COMMON, ...BLOCK_FIELDS, pacing: dynamic(count, 0, 'The least time it lasts, in ms.') };

const loop = (item: string) => ({
  ...COMMON,
  item: dynamic(text, item, 'The variable that holds the item.'),
  threads: dynamic(threads, 1, 'How many items are worked on at once.'),
  maxFailedLoops: optional(count, 'Stop after this many failed iterations.'),
  globalCounter: dynamic(text, 'gcounter', 'The variable that counts iterations, from 1.'),
  userItem: dynamic(text, 'userId', "The variable that holds the thread's number, from 0."),
});

const routing = templates('criteria', 'Patterns that the attributes of an agent token must match.');
const releaseTokens = dynamic(flag, false, "Give back the session's tokens before waiting.");

/** The fields of each control. */
export const CONTROLS = {
  sequence: SEQUENCE,
  testCase: COMMON,
  testSet: { ...COMMON, threads: dynamic(threads, 1, 'How many children run at once.') },
  testScenario: COMMON,
  session: { ...COMMON, routing, remote: dynamic(flag, true, 'Has no effect.') },
  synchronized: {
    ...SEQUENCE,
    lockName: dynamic(text, '', "The lock's name. Without one, the lock belongs to this node."),
    globalLock: dynamic(flag, false, 'Share the lock with all executions of the process.'),
  },
  threadGroup: {
    ...COMMON,
    users: dynamic(wholeNumber(undefined, MAX_THREADS), 1, 'How many users run at once.'),
    iterations: dynamic(count, 1, 'For each user. 0 means no limit.'),
    pacing: dynamic(count, 0, 'From the start of one iteration to the start of the next, in ms.'),
    rampup: optional(count, 'The time over which users start, in ms. By default the pacing.'),
    pack: dynamic(integer, 1, 'How many users start together.'),
    startOffset: dynamic(count, 0, 'The wait before the first user, in ms.'),
    maxDuration: dynamic(count, 0, 'No iteration starts after this time, in ms. 0 means no limit.'),
    item: dynamic(text, 'gcounter', 'The variable that counts the iterations of all users.'),
    localItem: dynamic(text, 'literationId', 'The variable that counts the iterations of one user.'),
    userItem: dynamic(text, 'userId', "The variable that holds the user's number, from 1."),
  },
  for: { ...loop('counter'), ...RANGE },
  forEach: { ...loop('row'), dataSource: DATA_SOURCE },
  dataSet: {
    ...loop('dataSet'),
    dataSource: DATA_SOURCE,
    resetAtEnd: dynamic(flag, false, 'Start over after the last item.'),
  },
  while: {
    ...COMMON,
    condition: condition('Tested before each iteration.'),
    postCondition: condition('Tested after each iteration.'),
    pacing: dynamic(count, 0, 'The least time an iteration lasts, in ms.'),
    timeout: dynamic(count, 0, 'No iteration starts after this time, in ms. 0 means no limit.'),
    maxIterations: dynamic(count, 0, '0 means no limit.'),
  },
  retryIfFails: {
    ...COMMON,
    maxRetries: dynamic(count, 1, 'The number of attempts, the first included.'),
    gracePeriod: dynamic(count, 1000, 'The wait between attempts, in ms.'),
    timeout: dynamic(count, 0, 'Give up after this time, in ms. 0 means no limit.'),
    releaseTokens,
    reportLastTryOnly: dynamic(flag, false, 'Leave earlier attempts out of the report.'),
  },
  if: { ...COMMON, condition: anyValue(flag, null, 'The children run if this is true.') },
  switch: { ...COMMON, expression: anyValue(text, '', 'The text that selects a case.') },
  case: { ...COMMON, value: dynamic(text, '', 'The text that selects this case.') },
  set: { ...COMMON, key: dynamic(text, '', "The variable's name."), value: anyValue(text, '', 'Its new value.') },
  echo: { ...COMMON, text: anyValue(text, null, 'What to write into the report.') },
  check: { ...COMMON, expression: code('Groovy that must give true.') },
  script: { ...COMMON, script: code('Groovy to run.') },
  sleep: {
    ...COMMON,
    duration: dynamic(amount, 0, 'How long to wait.'),
    unit: dynamic(z.enum(['ms', 's', 'm']), 'ms', 'The unit of the duration.'),
    releaseTokens,
  },
  failure: {
    ...COMMON,
    message: fixed(optional(text, 'The error to report.')),
    stackTrace: fixed(optional(text, 'Attached as exception.log.')),
  },
  export: {
    ...COMMON,
    value: anyValue(text, '', 'A list of attachments, such as callReport.attachments.'),
    file: dynamic(text, '', 'The folder to write them to.'),
    prefix: dynamic(text, '', "Put before each attachment's name."),
    filter: dynamic(text, '', 'A pattern that the names must match.'),
  },
  callKeyword: {
    ...COMMON,
    keyword: required(templates('selector', "The keyword's name, or its attributes.")),
    inputs: trusted(templates('inputs', 'What the keyword gets.')),
    routing,
    remote: dynamic(flag, true, 'False is only possible for a composite keyword.'),
    resultMap: optional(text, 'A variable with a map, row or data set, which gets the output.'),
  },
  callPlan: {
    ...COMMON,
    planId: fixed(optional(text, 'The id of a plan on a Step server, which Stride cannot call.')),
    selectionAttributes: templates('criteria', "The plan's attributes, normally its name."),
    input: templates('inputs', "What the plan sees as 'input'."),
  },
  placeholder: COMMON,
  return: { ...COMMON, output: templates('inputs', 'The output of the composite keyword.') },
  assert: {
    ...COMMON,
    actual: dynamic(text, '', 'The name of an output, or a JSONPath.'),
    operator: fixed(optional(z.enum(OPERATORS), 'How to compare.')),
    expected: anyValue(text, '', 'What to compare with.'),
    doNegate: dynamic(flag, false, 'Invert the comparison.'),
    customErrorMessage: dynamic(text, '', 'Replaces the message of a failure.'),
  },
  performanceAssert: {
    ...COMMON,
    measurementName: dynamic(text, '', 'The measurements to judge.'),
    aggregator: fixed(dynamic(z.enum(['AVG', 'MIN', 'MAX', 'SUM', 'COUNT']), 'AVG', 'How to fold them.')),
    comparator: fixed(dynamic(z.enum(['LOWER_THAN', 'HIGHER_THAN', 'EQUALS']), 'LOWER_THAN', 'How to compare.')),
    expectedValue: dynamic(amount, 3000, 'In ms, or a count.'),
  },
};

export type Control = keyof typeof CONTROLS;
export type FieldsOf<Name extends Control> = ValuesOf<(typeof CONTROLS)[Name]>;

export function isControl(name: string): name is Control {
  return Object.hasOwn(CONTROLS, name);
}

export const ROOT_CONTROLS: readonly Control[] = ['sequence', 'testCase', 'testScenario', 'testSet', 'threadGroup'];

/** These run no children. */
export const LEAF_CONTROLS: readonly Control[] = [
  'assert',
  'check',
  'dataSet',
  'echo',
  'export',
  'failure',
  'performanceAssert',
  'return',
  'script',
  'set',
  'sleep',
];

/** Controls of Step that Stride does not run, each with the reason. */
export const REFUSED_CONTROLS = new Map([
  ['assertionPlan', "it judges the history that Step's Enterprise edition keeps"],
  ['assertMetric', "it judges the history that Step's Enterprise edition keeps"],
  ['streamingArtefact', 'it is internal to Step'],
]);
