import type { Block, PlanNode } from '@stride/automation-package';
import { isFailure, worst } from './status.ts';
import type { Status } from './status.ts';
import type { Context } from './step.ts';

/** Runs nodes in order, and stops after a failure unless told to go on. Going on never softens the status. */
export async function runSteps(nodes: readonly PlanNode[], context: Context, continueOnError = false): Promise<Status> {
  let status: Status | undefined;
  for (const node of nodes) {
    if (context.signal?.aborted) break;
    const result = await context.execution.runNode(node, context);
    status = worst(status, result);
    if (isFailure(result) && !continueOnError && !node.fields.continueParentNodeExecutionOnError) break;
  }
  return context.signal?.aborted ? 'INTERRUPTED' : (status ?? 'PASSED');
}

export function runBlock({ steps, continueOnError }: Block, context: Context): Promise<Status> {
  return runSteps(steps, context, continueOnError);
}

/** An `after` or `afterThread` block, which an abort does not cut short. */
export function runCleanUp(block: Block, context: Context): Promise<Status> {
  return runBlock(block, { ...context, signal: undefined });
}
