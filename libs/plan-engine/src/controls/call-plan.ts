import { describeMissingPlan, findPlan } from '@stride/automation-package';
import type { FieldsOf, Plan } from '@stride/automation-package';
import { JsonView } from '@stride/expressions';
import { InputError } from '@stride/protocol';
import type { JsonObject } from '@stride/protocol';
import { copyOf } from '../context.ts';
import type { Context } from '../context.ts';
import { isFailure, worst } from '../status.ts';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Step } from '../step.ts';
import { computeInputs, computeTexts } from '../variables/evaluate.ts';
import type { OutputBuilder } from '../variables/output-builder.ts';
import { Scope } from '../variables/scope.ts';

/** In steps. A file cannot nest as deep, but calls can. */
const MAX_DEPTH = 500;

export function runCallPlan({ selectionAttributes, input }: FieldsOf<'callPlan'>, step: Step): Promise<Status> {
  const { context, node } = step;
  const { automationPackage } = context.execution;
  const selector = computeTexts(selectionAttributes, context);
  const plan = findPlan(automationPackage, selector);
  if (!plan) throw new InputError('NO_SUCH_PLAN', describeMissingPlan(automationPackage, selector));
  const planCall = { children: node.children, outer: context.planCall };
  return enterPlan(plan, computeInputs(input, context), copyOf(context, { planCall }));
}

/** Runs a plan below the current step. It sees the caller's variables, and shares its session. */
export async function enterPlan(
  { name, root, refusals }: Plan,
  input: JsonObject,
  caller: Context,
  output?: OutputBuilder,
): Promise<Status> {
  const { execution, step } = caller;
  if (!root || refusals.length > 0) throw refusedCall(refusals);
  if (step && step.depth >= MAX_DEPTH) {
    throw new InputError('CALLS_TOO_DEEP', `Calls have nested the steps more than ${MAX_DEPTH} deep.`, {
      hint: `See whether '${name}' calls itself without end.`,
    });
  }
  caller.scope.declare('input', new JsonView(input, 'input'));
  const scope = new Scope(caller.scope);
  if (output) scope.declare('output', output);
  // This also unwinds the stack.
  await execution.breathe();
  return (await execution.runNode(root, copyOf(caller, { scope }))).status;
}

/** For what was selected by a computed name, and so could not be refused before the run. */
export function refusedCall(refusals: Plan['refusals']): InputError {
  return new InputError('REFUSED', refusals.map(({ file, line, message }) => `${file}:${line}: ${message}`).join('\n'));
}

/** Runs its own children, and then those of the `callPlan` that led here. */
export async function runPlaceholder(_: FieldsOf<'placeholder'>, { node, context }: Step): Promise<Status> {
  const { planCall } = context;
  const own = node.children.length > 0 ? await runSteps(node.children, context) : undefined;
  if (!planCall?.children.length || (own && isFailure(own))) return own ?? 'PASSED';
  return worst(own, await runSteps(planCall.children, copyOf(context, { planCall: planCall.outer })));
}
