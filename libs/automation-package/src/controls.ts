import { flag, text, wholeNumber } from '@stride/config';
import { isObject } from '@stride/protocol';
import type { JsonObject } from '@stride/protocol';
import * as z from 'zod';

/** Written as a list of maps, read as one map in which a repeated key keeps its last value. */
function mergedMaps<Value extends z.ZodType>(value: Value) {
  const problem = "must be a list with one '- name: value' on each line";
  return z
    .array(z.record(z.string(), value, problem), problem)
    .transform((maps) => Object.fromEntries(maps.flatMap((map) => Object.entries(map))))
    .default({});
}

const json = z.custom<JsonObject[string]>(isJson, 'holds a value that JSON cannot carry; put it in quotes');

function isJson(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  return (Array.isArray(value) || value.constructor === Object) && Object.values(value).every(isJson);
}

const duration = wholeNumber(0);
const keywordName = z.preprocess((value) => (isObject(value) && 'name' in value ? value.name : value), text);

export const COMMON_FIELDS = z.object({
  nodeName: text.optional(),
  description: text.optional(),
  skipNode: flag.default(false),
  instrumentNode: flag.default(false),
  continueParentNodeExecutionOnError: flag.default(false),
});

export const ASSERT_OPERATORS = [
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

const MAX_THREADS = 100_000;

/** The fields of each control that runs, with their defaults. */
export const CONTROLS = {
  sequence: COMMON_FIELDS.extend({ continueOnError: flag.default(false), pacing: duration.default(0) }),
  testCase: COMMON_FIELDS,
  testSet: COMMON_FIELDS.extend({ threads: wholeNumber(0, MAX_THREADS).default(1) }),
  session: COMMON_FIELDS.extend({ routing: mergedMaps(text), remote: flag.default(true) }),
  threadGroup: COMMON_FIELDS.extend({
    users: wholeNumber(undefined, MAX_THREADS).default(1),
    iterations: wholeNumber(0).default(1),
    pacing: duration.default(0),
    rampup: duration.optional(),
    pack: wholeNumber().default(1),
    startOffset: duration.default(0),
    maxDuration: duration.default(0),
    item: text.default('gcounter'),
    localItem: text.default('literationId'),
    userItem: text.default('userId'),
  }),
  callKeyword: COMMON_FIELDS.extend({
    keyword: keywordName,
    inputs: mergedMaps(json.transform((value) => value ?? '')),
    routing: mergedMaps(text),
    remote: flag.default(true),
    resultMap: text.optional(),
  }),
  assert: COMMON_FIELDS.extend({
    actual: text.default(''),
    operator: z.enum(ASSERT_OPERATORS).optional(),
    expected: text.default(''),
    doNegate: flag.default(false),
    customErrorMessage: text.default(''),
  }),
};

export type Control = keyof typeof CONTROLS;
export type FieldsOf<Name extends Control> = z.output<(typeof CONTROLS)[Name]>;

export function isControl(name: string): name is Control {
  return Object.hasOwn(CONTROLS, name);
}

/** Controls of Step's language that Stride does not run. */
export const UNSUPPORTED_CONTROLS = `afterSequence afterThread assertionPlan assertMetric beforeSequence beforeThread
  callPlan case check dataSet echo export failure for forEach if performanceAssert placeholder retryIfFails return script
  set sleep streamingArtefact switch synchronized testScenario while`.split(/\s+/);

export const ROOT_CONTROLS = ['sequence', 'testCase', 'testScenario', 'testSet', 'threadGroup'];
