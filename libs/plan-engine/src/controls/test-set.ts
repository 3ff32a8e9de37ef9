import type { NodeOf } from '@stride/automation-package';
import { worst } from '../status.ts';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { threadsIn, withAutoThreads } from './threads.ts';

/** All children run, whatever fails. */
export async function runTestSet({ children, fields }: NodeOf<'testSet'>, step: Step): Promise<Status> {
  const wanted = fields.threads || (threadsIn(step.context, 'tec.execution.threads') ?? 1);
  const { threads, context: outer } =
    children.length > 1 ? withAutoThreads(step.context, wanted) : { threads: wanted, context: step.context };
  const context = threads > 1 && outer.session === 'own' ? { ...outer, session: 'of another thread' as const } : outer;

  let status: Status = 'NORUN';
  const pending = children.values();
  const work = async () => {
    for (const child of pending) {
      if (context.signal?.aborted) return;
      const result = await context.execution.runNode(child, context);
      status = worst(status, result);
    }
  };
  await Promise.all(Array.from({ length: Math.min(threads, children.length) }, work));
  return context.signal?.aborted ? worst(status, 'INTERRUPTED') : status;
}
