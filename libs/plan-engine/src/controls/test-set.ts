import type { FieldsOf } from '@stride/automation-package';
import { worst } from '../status.ts';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { onThreads, threadsIn, withAutoThreads } from './threads.ts';

export function runTestSet({ threads }: FieldsOf<'testSet'>, step: Step): Promise<Status> {
  return runAll(step, threads || (threadsIn(step.context, 'tec.execution.threads') ?? 1));
}

export function runTestScenario(_: FieldsOf<'testScenario'>, step: Step): Status | Promise<Status> {
  const { length } = step.node.children;
  return length === 0 ? 'PASSED' : runAll(step, length);
}

/** Hands the children, in order, to that many threads. All run, whatever fails. */
async function runAll({ node: { children }, context: own }: Step, wanted: number): Promise<Status> {
  const { threads, context: outer } =
    children.length > 1 ? withAutoThreads(own, wanted) : { threads: wanted, context: own };
  let status: Status = 'NORUN';
  const pending = children.values();
  await onThreads(Math.min(threads, children.length), outer, async (context) => {
    for (const child of pending) {
      if (context.signal?.aborted) return;
      const step = await context.execution.runNode(child, context);
      status = worst(status, step.status);
    }
  });
  return own.signal?.aborted ? worst(status, 'INTERRUPTED') : status;
}
