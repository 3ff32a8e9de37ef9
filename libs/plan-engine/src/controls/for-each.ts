import { ENDLESS_LOOP } from '@stride/automation-package';
import type { FieldsOf } from '@stride/automation-package';
import { wholeNumberValue } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { InputError } from '@stride/protocol';
import type { Context } from '../context.ts';
import { isFailure, worst } from '../status.ts';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import { Step } from '../step.ts';
import { Protected } from '../variables/protected.ts';
import { inSession } from './sessions.ts';
import { onThreads, withAutoThreads } from './threads.ts';

export function runFor(fields: FieldsOf<'for'>, step: Step): Promise<Status> {
  const { start, end, inc } = fields;
  if (inc === 0) throw new InputError('BAD_RANGE', ENDLESS_LOOP);
  let counter = start - inc;
  return runLoop(fields, step, () => {
    counter += inc;
    return (inc > 0 ? counter <= end : counter >= end) ? wholeNumberValue(counter) : undefined;
  });
}

export async function runForEach(fields: FieldsOf<'forEach'>, step: Step): Promise<Status> {
  const { item, dataSource } = fields;
  const { data } = step.context.execution;
  const { source, isProtected } = await data.open(dataSource, step.context);
  try {
    return await runLoop(fields, step, () => {
      const value = source.next();
      if (value === undefined || !isProtected) return value;
      data.protect(item, value);
      return new Protected(item, value);
    });
  } finally {
    await source.close().catch((error: unknown) => step.failWith(error));
  }
}

/** Threads pull items until there are none. A failed iteration stops the loop only through `maxFailedLoops`. */
async function runLoop(
  { item, threads: wanted, maxFailedLoops = Infinity, globalCounter, userItem }: FieldsOf<'for' | 'forEach'>,
  step: Step,
  next: () => Value | undefined,
): Promise<Status> {
  const { node } = step;
  const { threads, context: outer } = withAutoThreads(step.context, wanted);
  const { scope, waits, execution } = outer;
  const body = (context: Context) => runSteps(node.children, context);
  let status: Status = 'NORUN';
  let [count, failures, isOver] = [0, 0, false];
  scope.declare('break', 'false');

  await onThreads(threads, outer, async (context, index) => {
    try {
      for (let value; !isOver && !waits.isOver && (value = next()) !== undefined;) {
        const iteration = new Step(context, 'iteration', node, `Iteration ${++count}`);
        iteration.context.scope.declare(item, value);
        iteration.context.scope.declare(globalCounter, count);
        iteration.context.scope.declare(userItem, index);
        const ended = await iteration.end(await (threads > 1 ? inSession(iteration, body) : body(iteration.context)));
        status = worst(status, ended.status);
        if (isFailure(ended.status)) failures++;
        if (failures >= maxFailedLoops || wantsBreak(outer)) break;
        await execution.breathe();
      }
    } finally {
      isOver = true;
    }
  });
  return waits.isOver ? worst(status, 'INTERRUPTED') : status;
}

function wantsBreak({ scope, execution }: Context): boolean {
  const value = scope.get('break');
  if (value === true) execution.warn("As in Step, only the text 'true' in 'break' stops a loop. The boolean does not.");
  return typeof value === 'string' && value !== 'false' && value.toLowerCase() === 'true';
}
