import { findKeyword, isComputed, isSelector } from '@stride/automation-package';
import type { FieldsOf, PlanNode } from '@stride/automation-package';
import { copyOf } from '../context.ts';
import type { Context } from '../context.ts';
import { Locks } from '../locks.ts';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { requestFor, ROUTE_TO } from './keyword-request.ts';
import { runPaced } from './sequence.ts';

const GLOBAL_LOCKS = new Locks();

export async function runSynchronized(fields: FieldsOf<'synchronized'>, step: Step): Promise<Status> {
  const { node, context } = step;
  const { execution, thread, waits } = context;
  const locks = fields.globalLock ? GLOBAL_LOCKS : execution.locks;
  await reserveForFirstCall(node, context);
  const body = () => runPaced(fields, step, copyOf(context, { holdsLock: true }));
  return (await locks.holding(fields.lockName || node, thread, waits, body)) ?? 'INTERRUPTED';
}

/**
 * With more users than tokens, the lock's holder could wait for a token while the tokens' holders wait for the lock.
 * So a session that is sure to need a token takes it before it queues.
 */
function reserveForFirstCall(node: PlanNode, context: Context): Promise<unknown> | undefined {
  const { session, thread, execution } = context;
  const call = session?.thread === thread ? firstToMatter(node) : undefined;
  if (call?.control !== 'callKeyword' || !isSelector(call.fields.keyword) || !isSelector(call.fields.routing))
    return undefined;
  const keyword = findKeyword(execution.automationPackage, call, call.fields.keyword);
  if (keyword?.kind !== 'agent') return undefined;
  return session?.caller.reserve?.(
    requestFor({ ...keyword, computedTimeout: undefined }, {}, call.fields.routing, context),
  );
}

/** The first call that is sure to be made, or a step before it that changes its routing. */
function firstToMatter({ children }: PlanNode): PlanNode | undefined {
  for (const child of children) {
    if (child.fields.skipNode || isComputed(child, 'skipNode')) continue;
    if (child.control === 'callKeyword' || (child.control === 'set' && child.fields.key.startsWith(ROUTE_TO)))
      return child;
    const inner = child.control === 'sequence' || child.control === 'retryIfFails' ? firstToMatter(child) : undefined;
    if (inner) return inner;
  }
  return undefined;
}
