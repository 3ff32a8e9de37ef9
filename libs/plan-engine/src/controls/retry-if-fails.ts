import type { FieldsOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import { Step } from '../step.ts';
import { ownSession } from './sessions.ts';

/** `maxRetries` counts all attempts, the first included. */
export async function runRetryIfFails(fields: FieldsOf<'retryIfFails'>, { node, context }: Step): Promise<Status> {
  const { maxRetries, gracePeriod, timeout, releaseTokens, reportLastTryOnly } = fields;
  const { waits, execution } = context;
  const endMs = timeout > 0 ? performance.now() + timeout : Infinity;
  for (let count = 1; count <= maxRetries; count++) {
    const attempt = new Step(context, 'attempt', node, `Iteration${count}`);
    const status = await attempt.settle(await runSteps(node.children, attempt.context));
    const isOver = status === 'PASSED' || waits.isOver;
    const isLate = !isOver && performance.now() >= endMs;
    if (!isOver && !isLate && count < maxRetries) attempt.superseded = reportLastTryOnly ? 'hidden' : 'shown';
    await attempt.end(status);
    if (!attempt.superseded) return isLate ? 'FAILED' : status;

    if (releaseTokens && gracePeriod > 0) await ownSession(context)?.releaseTokens();
    await (waits.pause(gracePeriod) ?? execution.breathe());
    if (waits.isOver) return 'INTERRUPTED';
  }
  return 'NORUN';
}
