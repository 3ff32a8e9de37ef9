import { ENDLESS_GROUP, NO_USERS } from '@stride/automation-package';
import type { FieldsOf } from '@stride/automation-package';
import type { Context } from '../context.ts';
import { worst } from '../status.ts';
import type { Status } from '../status.ts';
import { runBlock, runCleanUp, runSteps } from '../step-list.ts';
import { Step } from '../step.ts';
import { Pacer } from './pacer.ts';
import { inSession } from './sessions.ts';
import { onThreads, withAutoThreads } from './threads.ts';

/** Each user runs its iterations in a session of its own. No failure stops a user. */
export async function runThreadGroup(computed: FieldsOf<'threadGroup'>, step: Step): Promise<Status> {
  // Reading them all here lets a field that could not be computed fail the group, and not each user.
  const fields = { ...computed };
  const { pack, iterations, maxDuration, startOffset, pacing, rampup = pacing, userItem } = fields;
  const { threads: users, context: outer } = withAutoThreads(step.context, fields.users);
  if (users < 1 || pack < 1) return step.fail('TECHNICAL_ERROR', { message: NO_USERS });
  if (iterations === 0 && maxDuration === 0) return step.fail('TECHNICAL_ERROR', { message: ENDLESS_GROUP });

  let status: Status = 'NORUN';
  let count = 0n;
  const startMs = performance.now() + startOffset;
  await onThreads(users, outer, async (context, index) => {
    const delayMs = Math.trunc(((Math.floor(index / pack) * pack) / users) * rampup);
    await context.waits.pause(startMs + delayMs - performance.now());
    if (context.waits.isOver) return void (status = worst(status, 'INTERRUPTED'));
    const user = new Step(context, 'thread', step.node, `Thread ${index + 1}`);
    user.context.scope.declare(userItem, index + 1);
    const ended = await user.end(await inSession(user, (inner) => runUser(fields, user, inner, () => ++count)));
    status = worst(status, ended.status);
  });
  return status;
}

async function runUser(
  { iterations, maxDuration, pacing, item, localItem }: FieldsOf<'threadGroup'>,
  user: Step,
  context: Context,
  nextCount: () => bigint,
): Promise<Status> {
  const { node } = user;
  const { waits, execution } = context;
  let status = node.beforeThread ? await runBlock(node.beforeThread, user, context) : undefined;
  const endMs = maxDuration > 0 ? performance.now() + maxDuration : undefined;
  const pacer = new Pacer(pacing);
  for (let index = 1; (iterations === 0 || index <= iterations) && !waits.isOver; index++) {
    if (endMs !== undefined && index > 1 && performance.now() >= endMs) break;
    const iteration = new Step(context, 'iteration', node, `Iteration ${index}`);
    iteration.context.scope.declare(item, nextCount());
    iteration.context.scope.declare(localItem, index);
    const ended = await iteration.end(await runSteps(node.children, iteration.context));
    status = worst(status, ended.status);
    await ((pacing > 0 ? waits.pause(pacer.waitMs()) : undefined) ?? execution.breathe());
  }
  if (waits.isOver) status = worst(status, 'INTERRUPTED');
  if (node.afterThread) status = worst(status, await runCleanUp(node.afterThread, user, context));
  return status ?? 'NORUN';
}
