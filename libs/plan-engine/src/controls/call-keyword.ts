import type { NodeOf } from '@stride/automation-package';
import { describeError, InputError, suggest, technicalError } from '@stride/protocol';
import type { CallRecord } from '../events.ts';
import { worst } from '../status.ts';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Context, Step } from '../step.ts';

const ROUTE_TO = 'route_to_';

/** The children run even after a failed call, and all of them whatever fails. */
export async function runCallKeyword(node: NodeOf<'callKeyword'>, step: Step): Promise<Status> {
  const call = await makeCall(node, step.context);
  if (!call) return 'INTERRUPTED';
  const { payload, error } = call.output;
  step.call = call;
  step.context = { ...step.context, call };
  if (payload) {
    step.context.scope.declare('output', payload);
    step.parent.scope.declare('previous', payload);
  }
  const status = error
    ? step.fail(error.type === 'BUSINESS' ? 'FAILED' : 'TECHNICAL_ERROR', { message: error.msg })
    : 'PASSED';
  return node.children.length > 0 ? worst(status, await runSteps(node.children, step.context, true)) : status;
}

/** Undefined if the run was aborted before the call was sent. */
async function makeCall({ fields }: NodeOf<'callKeyword'>, context: Context): Promise<CallRecord | undefined> {
  const { execution, signal } = context;
  const keyword = execution.keywords.get(fields.keyword);
  if (keyword?.kind !== 'node') {
    const hint = suggest(fields.keyword, [...execution.keywords.keys()], 'declared keywords');
    throw new InputError('NO_SUCH_KEYWORD', `The package declares no keyword '${fields.keyword}'.`, { hint });
  }
  if (context.session === 'of another thread') {
    throw new InputError(
      'SESSION_OF_ANOTHER_THREAD',
      'A session cannot be used by the threads of a parallel testSet.',
      {
        hint: 'Put the call in a testCase or session of its own.',
      },
    );
  }

  const properties = context.scope.asProperties();
  const routing = { ...fields.routing, ...context.routing, ...keyword.routing };
  for (const name in properties)
    if (name.startsWith(ROUTE_TO)) routing[name.slice(ROUTE_TO.length)] = properties[name] ?? '';
  delete routing.$skip_auto_provisioning;
  properties.$parentreportid = execution.id.slice(0, 12) + context.stepId.toString(16).padStart(12, '0');

  const { name } = keyword;
  const input = fields.inputs;
  const startMs = performance.now();
  try {
    return { keyword: name, input, ...(await context.caller.call({ keyword, input, properties, routing, signal })) };
  } catch (error) {
    if (signal?.aborted && error === signal.reason) return undefined;
    const output = { error: technicalError(describeError(error)), attachments: [] };
    return { keyword: name, input, output, durationMs: performance.now() - startMs };
  }
}
