import type { NodeOf } from '@stride/automation-package';
import { compileJavaPattern, InputError } from '@stride/protocol';
import type { JsonValue } from '@stride/protocol';
import Big from 'big.js';

interface Operator {
  /** Completes "was expected to ...". */
  relation: string;
  /** Why the value cannot be compared, if it cannot. */
  misfit(actual: JsonValue): string | undefined;
  test(actual: JsonValue, expected: string): boolean | Promise<boolean>;
}

function onText(relation: string, test: (actual: string, expected: string) => boolean | Promise<boolean>): Operator {
  return {
    relation,
    misfit: (actual) => (typeof actual === 'string' ? undefined : 'This operator needs text.'),
    test: (actual, expected) => typeof actual === 'string' && test(actual, expected),
  };
}

function onNumber(relation: string, accepts: (order: number) => boolean): Operator {
  return {
    relation,
    misfit: (actual) => (typeof actual === 'number' ? undefined : 'This operator needs a number.'),
    test: (actual, expected) => typeof actual === 'number' && accepts(compare(actual, expected)),
  };
}

/** As decimals, so that digits beyond a double's precision still count. */
function compare(actual: number, expected: string): number {
  try {
    return new Big(actual).cmp(expected.replace(/^\+/, ''));
  } catch {
    throw new InputError(
      'NOT_A_NUMBER',
      `The output is the number ${actual}, but the expected '${expected}' is no number.`,
    );
  }
}

function equals(actual: JsonValue, expected: string): boolean {
  if (typeof actual === 'number') return compare(actual, expected) === 0;
  return typeof actual === 'boolean' ? actual === (expected.toLowerCase() === 'true') : actual === expected;
}

export const OPERATORS: Record<NonNullable<NodeOf<'assert'>['fields']['operator']>, Operator> = {
  EQUALS: {
    relation: 'equal',
    misfit: (actual) => (actual === null ? 'Test for null with IS_NULL.' : undefined),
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
