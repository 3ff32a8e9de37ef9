import type { Block, PlanNode } from '@stride/automation-package';
import { copyOf } from './context.ts';
import type { Context } from './context.ts';
import { isFailure, worst } from './status.ts';
import type { Status } from './status.ts';
import type { Step } from './step.ts';
import { computeFields } from './variables/evaluate.ts';

/** Runs nodes in order, and stops after a failure unless told to go on. Going on never softens the status. */
export async function runSteps(nodes: readonly PlanNode[], context: Context, continueOnError = false): Promise<Status> {
  let status: Status | undefined;
  for (const node of nodes) {
    if (context.signal?.aborted) break;
    const step = await context.execution.runNode(node, context);
    status = worst(status, step.status);
    if (isFailure(step.status) && !continueOnError && !step.letsParentContinue) break;
  }
  return context.signal?.aborted ? 'INTERRUPTED' : (status ?? 'PASSED');
}

/** It never rejects: a `continueOnError` that cannot be computed is a failure of `owner`. */
export function runBlock(block: Block, owner: Step, context = owner.context): Promise<Status> {
  let continueOnError = false;
  try {
    continueOnError = computeFields(block, context).continueOnError;
  } catch (error) {
    owner.failWith(error);
  }
  return runSteps(block.steps, context, continueOnError);
}

/** An `after` or `afterThread` block, which an abort does not cut short. */
export function runCleanUp(block: Block, owner: Step, context = owner.context): Promise<Status> {
  const waits = context.execution.cleanUpWaits;
  return runBlock(block, owner, copyOf(context, { signal: undefined, waits, judged: context.tally }));
}
