import { formatProblem, sortProblems } from '@stride/config';
import type { Problem } from '@stride/config';
import type { AutomationPackage } from '../automation-package.ts';
import { readPackage } from '../load-package.ts';
import type { LoadOptions } from '../load-package.ts';
import { findPlan, isSelector } from '../lookup.ts';
import { activeNodes } from '../plan.ts';
import { reachOf } from '../reach.ts';
import { mistakesOf } from './mistakes.ts';
import { checkVariableUses } from './variable-uses.ts';

export interface Finding extends Problem {
  /** A note is about what runs here and would not under Step. */
  severity: 'error' | 'warning' | 'note';
}

export interface ValidationOptions extends LoadOptions {
  /** The names of those that a run will be given. */
  executionParameters?: string[];
  /** Further findings about the package as it was read. */
  alsoCheck?: (automationPackage: AutomationPackage) => Promise<Finding[]>;
}

/** All that is wrong with a package and can be seen without running it, in the order of its files. */
export async function validate(
  descriptor: string,
  shownAs: string,
  { executionParameters = [], alsoCheck, ...options }: ValidationOptions = {},
): Promise<{ automationPackage: AutomationPackage; findings: Finding[] }> {
  const { automationPackage, problems, reading } = await readPackage(descriptor, shownAs, options);
  const { keywords, secrets } = automationPackage;
  const ownKeywords = automationPackage.plans.flatMap(({ root }) => root?.plainText?.keywords ?? []);
  const composites = [...keywords.values(), ...ownKeywords].flatMap((one) =>
    one.kind === 'composite' ? one.plan : [],
  );
  const plans = [...automationPackage.plans, ...composites];
  const nodes = plans.flatMap(activeNodes);

  const called = new Set(composites);
  const unusedChildren: Problem[] = [];
  for (const node of nodes) {
    const selector = node.control === 'callPlan' && node.fields.selectionAttributes;
    const callee = selector && isSelector(selector) && findPlan(automationPackage, selector);
    if (!callee) continue;
    called.add(callee);
    if (node.children.length > 0 && !activeNodes(callee).some(({ control }) => control === 'placeholder')) {
      const message = `The children of this call never run, since '${callee.name}' has no 'placeholder'.`;
      unusedChildren.push({ ...node.position, message });
    }
  }
  const mistakes: Problem[][] = [];
  // A file that could not be parsed may declare what the others seem to lack.
  const isComplete = reading.problems.length === 0;
  for (const plan of isComplete ? plans : [])
    mistakes.push(await mistakesOf(automationPackage, plan, called.has(plan)));
  const uses = checkVariableUses(automationPackage, nodes, reading.formulas, executionParameters);
  const refusals = new Set(reachOf(automationPackage, plans).refusals);
  const idle = [...keywords.values()].flatMap((one) =>
    one.kind === 'refused' && !refusals.has(one.refusal) ? one.refusal : [],
  );

  const as = (severity: Finding['severity'], found: Problem[]) =>
    secrets.maskMessages(found).map((problem) => ({ ...problem, severity }));
  const findings = [
    ...as('error', [...problems, ...refusals, ...mistakes.flat(), ...uses.errors]),
    ...as('warning', [...automationPackage.warnings, ...idle, ...unusedChildren, ...(isComplete ? uses.warnings : [])]),
    ...as('note', reading.stepNotes),
    ...((await alsoCheck?.(automationPackage)) ?? []),
  ];
  // What an alias repeats is reported once.
  const distinct = new Map(findings.map((finding) => [formatProblem(finding), finding]));
  return { automationPackage, findings: sortProblems([...distinct.values()]) };
}
