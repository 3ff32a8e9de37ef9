import { throwIfAny } from '@stride/config';
import { StrideError, suggest } from '@stride/protocol';
import type { AutomationPackage } from './automation-package.ts';
import { activeNodes } from './plan.ts';
import type { Plan, PlanNode } from './plan.ts';
import { reachOf } from './reach.ts';

/** Names are compared exactly, and a plan must pass every filter that is given. */
export interface PlanFilters {
  includePlans?: string[] | undefined;
  excludePlans?: string[] | undefined;
  includeCategories?: string[] | undefined;
  excludeCategories?: string[] | undefined;
}

export interface RunnablePlan extends Plan {
  root: PlanNode;
}

const TESTING_CONTROLS = ['callKeyword', 'callPlan', 'check'];

/** The plans to run. Throws if there is none, or if one of them uses anything that Stride does not run. */
export function selectPlans(
  automationPackage: AutomationPackage,
  filters: PlanFilters,
): { plans: RunnablePlan[]; warnings: string[] } {
  const { plans, secrets } = automationPackage;
  const { includePlans, excludePlans, includeCategories, excludeCategories } = filters;
  const selected = plans.filter(
    ({ name, categories }) =>
      (includePlans?.includes(name) ?? true) &&
      !excludePlans?.includes(name) &&
      (includeCategories?.some((category) => categories.includes(category)) ?? true) &&
      !excludeCategories?.some((category) => categories.includes(category)),
  );
  const names = plans.map(({ name }) => name);
  const allCategories = [...new Set(plans.flatMap(({ categories }) => categories))];
  const warnings = [
    ...unmatched([...(includePlans ?? []), ...(excludePlans ?? [])], names, 'is named', 'plans'),
    ...unmatched(
      [...(includeCategories ?? []), ...(excludeCategories ?? [])],
      allCategories,
      'has the category',
      'categories',
    ),
  ];
  const idle = selected.filter((plan) => !activeNodes(plan).some(({ control }) => TESTING_CONTROLS.includes(control)));
  if (selected.length === 0) {
    const message = plans.length === 0 ? 'The package has no plans.' : 'The filters leave no plan to run.';
    throw new StrideError('NO_PLAN_SELECTED', message, { hint: warnings.join(' ') });
  }

  throwIfAny(secrets.maskMessages(reachOf(automationPackage, selected).refusals));
  return {
    plans: selected.filter((plan): plan is RunnablePlan => plan.root !== undefined),
    warnings: [...warnings, ...idle.map(({ name }) => `The plan '${name}' calls no keyword.`)],
  };
}

function unmatched(given: string[], known: string[], relation: string, plural: string): string[] {
  return given
    .filter((name) => !known.includes(name))
    .map((name) => `No plan ${relation} '${name}'. ${suggest(name, known, plural)}`);
}
