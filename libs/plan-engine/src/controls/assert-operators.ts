import type { FieldsOf } from '@stride/automation-package';
import { Decimal, isNumeric, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { compileJavaPattern, InputError } from '@stride/protocol';
import type { JsonValue } from '@stride/protocol';
import { describe } from '../variables/evaluate.ts';

interface Operator {
  /** Completes "was expected to ...". */
  relation: string;
  /** Why the values cannot be compared, if they cannot. */
  misfit(actual: JsonValue, expected: Value): string | undefined;
  test(actual: JsonValue, expected: Value): boolean | Promise<boolean>;
}

const unfit = (expected: Value) => `The expected value is ${describe(expected)}, which this operator cannot use.`;

function onText(relation: string, test: (actual: string, expected: string) => boolean | Promise<boolean>): Operator {
  return {
    relation,
    misfit: (actual, expected) => {
      if (typeof actual !== 'string') return 'This operator needs text.';
      return typeof expected === 'string' ? undefined : unfit(expected);
    },
    test: (actual, expected) => typeof actual === 'string' && test(actual, toText(expected)),
  };
}

function onNumber(relation: string, accepts: (order: number) => boolean): Operator {
  return {
    relation,
    misfit: (actual, expected) => {
      if (typeof actual !== 'number') return 'This operator needs a number.';
      return typeof expected === 'string' || isNumeric(expected) ? undefined : unfit(expected);
    },
    test: (actual, expected) => accepts(compare(actual, expected)),
  };
}

/** As decimals, so that digits beyond a double's precision still count. */
function compare(actual: JsonValue, expected: Value): number {
  const [written, wanted] = [typeof actual === 'string' ? actual : JSON.stringify(actual), toText(expected)];
  if (written === wanted && typeof actual === 'number') return 0;
  const [found, limit] = [Decimal.parse(written), Decimal.parse(wanted)];
  if (found && limit) return found.compare(limit);
  throw new InputError(
    'NOT_A_NUMBER',
    found
      ? `The output is the number ${written}, but the expected '${wanted}' is no number.`
      : `The number ${wanted} is expected, but the output '${written}' is no number.`,
  );
}

function equals(actual: JsonValue, expected: Value): boolean {
  if (typeof actual === 'number' || isNumeric(expected)) return compare(actual, expected) === 0;
  if (typeof actual === typeof expected) return actual === expected;
  const asBoolean = (value: unknown) => (typeof value === 'string' ? value.toLowerCase() === 'true' : value);
  return asBoolean(actual) === asBoolean(expected);
}

export const OPERATORS: Record<NonNullable<FieldsOf<'assert'>['operator']>, Operator> = {
  EQUALS: {
    relation: 'equal',
    misfit: (actual, expected) => {
      if (actual === null || expected === null) return 'Test for null with IS_NULL.';
      return typeof expected !== 'object' || isNumeric(expected) ? undefined : unfit(expected);
    },
    test: equals,
  },
  CONTAINS: onText('contain', (actual, expected) => actual.includes(expected)),
  BEGINS_WITH: onText('begin with', (actual, expected) => actual.startsWith(expected)),
  ENDS_WITH: onText('end with', (actual, expected) => actual.endsWith(expected)),
  MATCHES: onText('match', async (actual, pattern) => (await compileJavaPattern(pattern))(actual)),
  LESS_THAN: onNumber('be less than', (order) => order < 0),
  LESS_THAN_OR_EQUALS: onNumber('be at most', (order) => order <= 0),
  GREATER_THAN: onNumber('be greater than', (order) => order > 0),
  GREATER_THAN_OR_EQUALS: onNumber('be at least', (order) => order >= 0),
  IS_NULL: { relation: 'be null', misfit: () => undefined, test: (actual) => actual === null },
};
