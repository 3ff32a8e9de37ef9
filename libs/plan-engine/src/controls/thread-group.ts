import type { NodeOf } from '@stride/automation-package';
import { pause } from '@stride/system';
import { worst } from '../status.ts';
import type { Status } from '../status.ts';
import { runBlock, runCleanUp, runSteps } from '../step-list.ts';
import { Step } from '../step.ts';
import type { Context } from '../step.ts';
import { Pacer } from './pacer.ts';
import { inSession } from './session.ts';
import { withAutoThreads } from './threads.ts';

type ThreadGroup = NodeOf<'threadGroup'>;

/** Each user runs its iterations in a session of its own. No failure stops a user. */
export async function runThreadGroup(node: ThreadGroup, step: Step): Promise<Status> {
  const { pack, iterations, maxDuration, startOffset, pacing, rampup = pacing, userItem } = node.fields;
  const { threads: users, context } = withAutoThreads(step.context, node.fields.users);
  if (users < 1 || pack < 1) return step.fail('TECHNICAL_ERROR', { message: "'users' and 'pack' must be at least 1." });
  if (iterations === 0 && maxDuration === 0) {
    return step.fail('TECHNICAL_ERROR', {
      message: "With 'iterations: 0' a 'maxDuration' is needed, or it never ends.",
    });
  }

  let count = 0;
  const runUser = async (_: unknown, index: number): Promise<Status> => {
    await pause(startOffset + Math.trunc(((Math.floor(index / pack) * pack) / users) * rampup), context.signal);
    if (context.signal?.aborted) return 'INTERRUPTED';
    const thread = new Step(context, 'thread', node.id, `Thread ${index + 1}`);
    thread.context.scope.declare(userItem, index + 1);
    return thread.end(await inSession(thread, (inner) => runThread(node, inner, () => ++count)));
  };
  return (await Promise.all(Array.from({ length: users }, runUser))).reduce((a, b) => worst(a, b));
}

async function runThread(node: ThreadGroup, context: Context, nextCount: () => number): Promise<Status> {
  const { iterations, maxDuration, pacing, item, localItem } = node.fields;
  let status = node.beforeThread ? await runBlock(node.beforeThread, context) : undefined;
  const endMs = maxDuration > 0 ? performance.now() + maxDuration : Infinity;
  const pacer = new Pacer(pacing);
  for (let index = 1; (iterations === 0 || index <= iterations) && !context.signal?.aborted; index++) {
    if (index > 1 && performance.now() >= endMs) break;
    const iteration = new Step(context, 'iteration', node.id, `Iteration ${index}`);
    iteration.context.scope.declare(item, nextCount());
    iteration.context.scope.declare(localItem, index);
    status = worst(status, iteration.end(await runSteps(node.children, iteration.context)));
    await (pacing > 0 ? pause(pacer.waitMs(), context.signal) : context.execution.breathe());
  }
  if (context.signal?.aborted) status = worst(status, 'INTERRUPTED');
  if (node.afterThread) status = worst(status, await runCleanUp(node.afterThread, context));
  return status ?? 'NORUN';
}
