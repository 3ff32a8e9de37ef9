import { Formula } from '@stride/automation-package';
import type { FieldsOf } from '@stride/automation-package';
import { isFailure } from '../status.ts';
import type { Status } from '../status.ts';
import { Step } from '../step.ts';
import { asBoolean, evaluate } from '../variables/evaluate.ts';
import { runPaced } from './sequence.ts';

/** Failed iterations do not stop it, and make it FAILED whatever their own status. */
export async function runWhile(fields: FieldsOf<'while'>, { node, context }: Step): Promise<Status> {
  const { pacing, timeout, maxIterations } = fields;
  const { waits, signal, execution } = context;
  const holds = (key: 'condition' | 'postCondition') => {
    const condition = fields[key];
    return asBoolean((condition instanceof Formula ? evaluate(condition, context) : condition) ?? true, `The '${key}'`);
  };
  const endMs = timeout > 0 ? performance.now() + timeout : Infinity;
  let hasFailed = false;
  for (let count = 0; !waits.isOver && holds('condition'); count++) {
    if (performance.now() >= endMs || (maxIterations > 0 && count >= maxIterations)) break;
    const iteration = new Step(context, 'iteration', node, `Iteration_${count}`);
    const { status } = await iteration.end(await runPaced({ pacing, continueOnError: false }, iteration));
    hasFailed ||= isFailure(status);
    if (!holds('postCondition')) break;
    await execution.breathe();
  }
  // Outside `after` blocks, it is the list around the loop that reports an abort.
  return hasFailed ? 'FAILED' : waits.isOver && !signal ? 'INTERRUPTED' : 'PASSED';
}
