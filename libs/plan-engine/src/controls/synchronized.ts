import { findKeyword, isComputed, isSelector } from '@stride/automation-package';
import type { FieldsOf, NodeOf, PlanNode } from '@stride/automation-package';
import { Locks } from '../locks.ts';
import type { Status } from '../status.ts';
import type { Context, Step } from '../step.ts';
import { requestFor } from './keyword-request.ts';
import { runPaced } from './sequence.ts';

const GLOBAL_LOCKS = new Locks();

export async function runSynchronized(fields: FieldsOf<'synchronized'>, step: Step): Promise<Status> {
  const { node, context } = step;
  const { execution, thread, waits, signal } = context;
  const locks = fields.globalLock ? GLOBAL_LOCKS : execution.locks;
  try {
    await reserveForFirstCall(node, context);
  } catch (error) {
    if (signal?.aborted && error === signal.reason) return 'INTERRUPTED';
    throw error;
  }
  const body = () => runPaced(fields, step, { ...context, holdsLock: true });
  return (await locks.holding(fields.lockName || node, thread, waits, body)) ?? 'INTERRUPTED';
}

/**
 * With more users than tokens, the lock's holder could wait for a token while the tokens' holders wait for the lock.
 * So a session that is sure to need a token takes it before it queues.
 */
function reserveForFirstCall(node: PlanNode, context: Context): Promise<unknown> | undefined {
  const { session, thread, execution } = context;
  const call = session?.thread === thread ? firstCall(node) : undefined;
  if (!call || !isSelector(call.fields.keyword) || !isSelector(call.fields.routing)) return undefined;
  const keyword = findKeyword(execution.automationPackage, call, call.fields.keyword);
  if (keyword?.kind !== 'node') return undefined;
  return session?.caller.reserve?.(requestFor(keyword, {}, call.fields.routing, context));
}

function firstCall({ children }: PlanNode): NodeOf<'callKeyword'> | undefined {
  for (const child of children) {
    if (child.fields.skipNode || isComputed(child, 'skipNode')) continue;
    if (child.control === 'callKeyword') return child;
    const inner = child.control === 'sequence' || child.control === 'retryIfFails' ? firstCall(child) : undefined;
    if (inner) return inner;
  }
  return undefined;
}
