import type { FieldsOf } from '@stride/automation-package';
import { InputError } from '@stride/protocol';
import { copyOf } from '../context.ts';
import type { Context } from '../context.ts';
import { Session } from '../session.ts';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Step } from '../step.ts';
import { computeTexts } from '../variables/evaluate.ts';
import { Scope } from '../variables/scope.ts';

export function runSession({ routing }: FieldsOf<'session'>, step: Step): Promise<Status> {
  return inSession(step, (context) => runSteps(step.node.children, context), computeTexts(routing, step.context));
}

export function runTestCase(_: FieldsOf<'testCase'>, step: Step): Promise<Status> {
  // What the children declare lives in the session, where the test case's `after` does not see it.
  return inSession(step, (context) =>
    runSteps(step.node.children, copyOf(context, { scope: new Scope(context.scope) })),
  );
}

/** Runs `body` in a new session. A failed release fails the step. */
export async function inSession(
  step: Step,
  body: (context: Context) => Promise<Status>,
  routing: Record<string, string> = {},
): Promise<Status> {
  const { session: outer, execution, thread } = step.context;
  const session = new Session(outer?.caller ?? execution.caller, thread, routing);
  try {
    return await body(copyOf(step.context, { session }));
  } finally {
    await session.caller.close().catch((error: unknown) => step.failWith(error));
  }
}

/** The nearest session, which only the thread that opened it may use. */
export function ownSession({ session, thread }: Context): Session | undefined {
  if (!session || session.thread === thread) return session;
  throw new InputError('SESSION_OF_ANOTHER_THREAD', 'A session cannot be used by parallel steps inside it.', {
    hint: 'Put each of them in a testCase or session of its own.',
  });
}
