import type { FieldsOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Step } from '../step.ts';

export function runSequence(fields: FieldsOf<'sequence'>, step: Step): Promise<Status> {
  return runPaced(fields, step);
}

/** Runs the node's children, and then waits until `pacing` has passed since they began, failed or not. */
export async function runPaced(
  { pacing, continueOnError }: { pacing: number; continueOnError: boolean },
  step: Step,
  context = step.context,
): Promise<Status> {
  const endMs = pacing > 0 ? performance.now() + pacing : 0;
  const status = await runSteps(step.node.children, context, continueOnError);
  if (pacing > 0) await context.waits.pause(endMs - performance.now());
  return status;
}
