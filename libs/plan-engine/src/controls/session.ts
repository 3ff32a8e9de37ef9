import type { NodeOf } from '@stride/automation-package';
import { Scope } from '../scope.ts';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Context, Step } from '../step.ts';

export function runSession({ children, fields }: NodeOf<'session'>, step: Step): Promise<Status> {
  return inSession(step, (context) => runSteps(children, { ...context, routing: fields.routing }));
}

export function runTestCase({ children }: NodeOf<'testCase'>, step: Step): Promise<Status> {
  // What the children declare lives in the session, where the test case's `after` does not see it.
  return inSession(step, (context) => runSteps(children, { ...context, scope: new Scope(context.scope) }));
}

/** Runs `body` in a new session, which inherits nothing from an outer one. A failed release fails the step. */
export async function inSession(step: Step, body: (context: Context) => Promise<Status>): Promise<Status> {
  const session = step.context.caller.openSession();
  try {
    return await body({ ...step.context, caller: session, routing: {}, session: 'own' });
  } finally {
    await session.close().catch((error: unknown) => step.failWith(error));
  }
}
