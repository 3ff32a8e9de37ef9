import type { FieldsOf } from '@stride/automation-package';
import { compileJavaPattern, InputError, suggest } from '@stride/protocol';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { MAX_NAMES } from '../tally.ts';
import type { Totals } from '../tally.ts';

type Fields = FieldsOf<'performanceAssert'>;

const AGGREGATORS: Record<Fields['aggregator'], [noun: string, fold: (totals: Totals) => number]> = {
  AVG: ['average', ({ sum, count }) => Math.floor(sum / count)],
  MIN: ['minimum', ({ min }) => min],
  MAX: ['maximum', ({ max }) => max],
  SUM: ['sum', ({ sum }) => sum],
  COUNT: ['count', ({ count }) => count],
};

const COMPARATORS: Record<Fields['comparator'], [relation: string, test: (actual: number, limit: number) => boolean]> =
  {
    LOWER_THAN: ['lower than', (actual, limit) => actual < limit],
    HIGHER_THAN: ['higher than', (actual, limit) => actual > limit],
    EQUALS: ['equal to', (actual, limit) => actual === limit],
  };

/** Judges all that has been measured so far below the owner of the `after` or `afterThread` that it stands in. */
export async function runPerformanceAssert(fields: Fields, step: Step): Promise<Status> {
  const { measurementName: name, aggregator, comparator, expectedValue } = fields;
  const { judged } = step.context;
  if (!judged) {
    throw new InputError(
      'MISPLACED_PERFORMANCE_ASSERT',
      "A performanceAssert must be in an 'after' or 'afterThread'.",
      {
        hint: "Move it to the 'after: {steps: [...]}' of the node whose measurements it judges.",
      },
    );
  }
  // A plain-text plan gives a pattern.
  const matches = step.node.plainText ? await compileJavaPattern(name) : undefined;
  if (judged.hasDroppedNames && (matches ?? (!judged.byName.has(name) && !judged.isJudged(name)))) {
    throw new InputError(
      'TOO_MANY_MEASUREMENTS',
      `Measurements have more than ${MAX_NAMES} names, so not all were kept.`,
    );
  }
  const names = matches ? [...judged.byName.keys()].filter(matches) : [name];
  const found = names.flatMap((one) => judged.byName.get(one) ?? []);
  if (found.length === 0) {
    const hint = suggest(name, [...judged.byName.keys()], 'measurements');
    return step.fail('FAILED', { message: `Nothing was measured under the name '${name}'. ${hint}` });
  }

  const [[noun, fold], [relation, test]] = [AGGREGATORS[aggregator], COMPARATORS[comparator]];
  const unit = aggregator === 'COUNT' ? '' : ' ms';
  const value = fold(found.reduce(merge));
  const [wanted, actual] = [`${relation} ${expectedValue}${unit}`, `${value}${unit}`];
  const isMet = test(value, expectedValue);
  step.details = `The ${noun} of '${name}' was expected to be ${wanted}, ${isMet ? 'and' : 'but'} is ${actual}.`;
  return isMet ? 'PASSED' : step.fail('FAILED', { message: step.details, expected: `${noun} ${wanted}`, actual });
}

function merge(a: Totals, b: Totals): Totals {
  return { count: a.count + b.count, sum: a.sum + b.sum, min: Math.min(a.min, b.min), max: Math.max(a.max, b.max) };
}
