import { makeNode } from './plan.ts';
import type { Control, PlanNode } from './plan.ts';
import type { RunnablePlan } from './select-plans.ts';

/** One plan that runs all of these, each as a test case, on `threads` threads. */
export function wrapIntoTestSet(name: string, plans: [RunnablePlan, ...RunnablePlan[]], threads: number): RunnablePlan {
  const { position } = plans[0];
  // The package's own nodes have positive ids.
  const cases = plans.map(({ root }) =>
    root.control === 'testCase' ? root : around([root], 'testCase', { ...root, id: -root.id }, {}),
  );
  const root = around(cases, 'testSet', { id: 0, name, position }, { threads });
  return { name, categories: [], position, refusals: [], root };
}

function around(
  children: PlanNode[],
  control: Control,
  { id, name, position }: Pick<PlanNode, 'id' | 'name' | 'position'>,
  fields: object,
): PlanNode {
  return { ...makeNode(id, control, position, { fields, computed: [] }), name, label: name, children };
}
