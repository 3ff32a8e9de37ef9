import type { PlanFilters } from '@stride/automation-package';
import { InputError } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import * as z from 'zod';
import type { RunRequest } from '../runs/runs.ts';

const names = z.array(z.string()).nullish();

const filter = z.object({
  class: z.string(),
  includedNames: names,
  excludedNames: names,
  includeCategories: names,
  includedCategories: names,
  excludeCategories: names,
  excludedCategories: names,
  get planFilters() {
    return z.array(filter).nullish();
  },
});

const executionParameters = z.object({
  mode: z.literal('RUN').nullish(),
  customParameters: z.record(z.string(), z.coerce.string()).nullish(),
  userID: z.string().nullish(),
  wrapIntoTestSet: z.boolean().nullish(),
  numberOfThreads: z.int().min(0).max(100_000).nullish(),
  planFilter: filter.nullish(),
});

/** Reads the `executionParams` of Step's API. */
export function readExecutionParameters(
  json: unknown,
): Pick<RunRequest, 'filters' | 'parameters' | 'user' | 'wrapThreads'> {
  const { customParameters, userID, wrapIntoTestSet, numberOfThreads, planFilter } = parseMessage(
    executionParameters,
    json || '{}',
  );
  // Step escapes the dots in parameter names.
  const parameters = Object.entries(customParameters ?? {}).map(([name, value]) => [
    name.replace(/\\+u002e/g, '.'),
    value,
  ]);
  return {
    filters: planFilter ? addFilter({}, planFilter) : {},
    parameters: Object.fromEntries(parameters),
    user: userID ?? undefined,
    wrapThreads: wrapIntoTestSet ? numberOfThreads || 1 : undefined,
  };
}

function addFilter(filters: PlanFilters, given: z.output<typeof filter>): PlanFilters {
  const kind = given.class.split('.').at(-1);
  if (kind === 'PlanMultiFilter') return (given.planFilters ?? []).reduce(addFilter, filters);
  const own: Record<string, [keyof PlanFilters, string[] | null | undefined]> = {
    PlanByIncludedNamesFilter: ['includePlans', given.includedNames],
    PlanByExcludedNamesFilter: ['excludePlans', given.excludedNames],
    PlanByIncludedCategoriesFilter: ['includeCategories', given.includeCategories ?? given.includedCategories],
    PlanByExcludedCategoriesFilter: ['excludeCategories', given.excludeCategories ?? given.excludedCategories],
  };
  const [key, values] = Object.entries(own).find(([name]) => name === kind)?.[1] ?? [];
  // A filter that was dropped would run plans that the caller meant to leave out.
  if (!key || !values || filters[key])
    throw new InputError('BAD_MESSAGE', `The plan filter ${given.class} is unknown, empty or given twice.`);
  return { ...filters, [key]: values };
}
