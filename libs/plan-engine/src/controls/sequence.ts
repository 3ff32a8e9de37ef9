import type { NodeOf } from '@stride/automation-package';
import { pause } from '@stride/system';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Step } from '../step.ts';

export async function runSequence({ children, fields }: NodeOf<'sequence'>, { context }: Step): Promise<Status> {
  const startMs = performance.now();
  const status = await runSteps(children, context, fields.continueOnError);
  if (fields.pacing > 0) await pause(startMs + fields.pacing - performance.now(), context.signal);
  return status;
}
