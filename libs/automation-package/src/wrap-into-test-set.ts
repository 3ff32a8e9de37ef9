import { CONTROLS } from './controls.ts';
import type { PlanNode } from './plan.ts';
import type { RunnablePlan } from './select-plans.ts';

/** One plan that runs all of these, each as a test case, on `threads` threads. */
export function wrapIntoTestSet(name: string, plans: [RunnablePlan, ...RunnablePlan[]], threads: number): RunnablePlan {
  // The package's own nodes have positive ids.
  const children = plans.map(({ root }): PlanNode => {
    if (root.control === 'testCase') return root;
    return {
      id: -root.id,
      control: 'testCase',
      name: root.name,
      position: root.position,
      fields: CONTROLS.testCase.parse({}),
      children: [root],
    };
  });
  const root: PlanNode = {
    id: 0,
    control: 'testSet',
    name,
    position: plans[0].root.position,
    fields: CONTROLS.testSet.parse({ threads }),
    children,
  };
  return { name, categories: [], refusals: [], root };
}
