import { describeMissingKeyword, findKeyword, NOT_REMOTE } from '@stride/automation-package';
import type { AgentKeyword, CompositeKeyword, FieldsOf, NodeOf } from '@stride/automation-package';
import { JsonView } from '@stride/expressions';
import { describeError, InputError, technicalError } from '@stride/protocol';
import type { JsonObject } from '@stride/protocol';
import { copyOf } from '../context.ts';
import type { CallRecord } from '../events.ts';
import { maskCall } from '../masking.ts';
import { worst } from '../status.ts';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Step } from '../step.ts';
import { computeInputs, computeTexts } from '../variables/evaluate.ts';
import { declareFor } from '../variables/parameters.ts';
import { shown } from '../variables/protected.ts';
import { refusedCall } from './call-plan.ts';
import { callComposite, failWithKeyword } from './composite.ts';
import type { Outcome } from './composite.ts';
import { requestFor } from './keyword-request.ts';
import { fillResultMap } from './result-map.ts';
import { ownSession } from './sessions.ts';

type Fields = FieldsOf<'callKeyword'>;

/** The children run even after a failed call, and all of them whatever fails. */
export async function runCallKeyword(fields: Fields, step: Step, node: NodeOf<'callKeyword'>): Promise<Status> {
  const { execution, scope } = step.context;
  const keyword = selectKeyword(fields, step, node);
  declareFor(keyword, execution.scopedParameters, scope);
  const input = computeInputs(fields.inputs, step.context, true);
  const writing = execution.data.writing();
  if (writing) await writing;
  const outcome = await (keyword.kind === 'agent'
    ? callAgent(keyword, input, fields, step)
    : callComposite(keyword, input, step));

  const { status, output, durationMs } = outcome;
  const record = { keyword: keyword.name, input, output, durationMs };
  const masked = execution.secrets.isEmpty ? record : await maskCall(record, execution.secrets);
  step.call = { step, status, record, shown: masked };
  step.context = copyOf(step.context);
  step.context.call = step.call;
  measureCall(record, step);
  if (output.payload) {
    const view = new JsonView(output.payload, 'output');
    scope.declare('output', view);
    step.parent.scope.declare('previous', view);
    if (fields.resultMap) await fillResultMap(fields.resultMap, output.payload, step.context);
  }
  return node.children.length > 0 ? worst(status, await runSteps(node.children, step.context, true)) : status;
}

function selectKeyword(fields: Fields, step: Step, node: NodeOf<'callKeyword'>): AgentKeyword | CompositeKeyword {
  const { execution, scope } = step.context;
  const selector = computeTexts(fields.keyword, step.context);
  const versions = shown(scope.get('keyword.active.versions') ?? '');
  const active = versions ? versions.split(',').map((version) => version.trim()) : undefined;
  const keyword = findKeyword(execution.automationPackage, node, selector, active);
  if (keyword?.kind === 'refused') throw refusedCall([keyword.refusal]);
  if (keyword) return keyword;
  step.measure(`${step.name}_UnresolvedKeyword`, 'keyword', 0);
  throw new InputError('NO_SUCH_KEYWORD', describeMissingKeyword(execution.automationPackage, node, selector));
}

/** Throws the abort's reason if the call was never sent. */
async function callAgent(keyword: AgentKeyword, input: JsonObject, fields: Fields, step: Step): Promise<Outcome> {
  const { context } = step;
  if (!fields.remote) throw new InputError('NOT_REMOTE', NOT_REMOTE);
  const caller = ownSession(context)?.caller ?? context.execution.caller;
  const request = requestFor(keyword, input, computeTexts(fields.routing, context), context);
  const startMs = performance.now();
  let answer: Omit<Outcome, 'status'>;
  try {
    answer = await caller.call(request);
  } catch (error) {
    if (context.signal?.aborted && error === context.signal.reason) throw error;
    const output = { error: technicalError(describeError(error)), attachments: [] };
    answer = { output, durationMs: performance.now() - startMs };
  }
  const { output, durationMs } = answer;
  const { error } = output;
  return { status: error ? failWithKeyword(step, error) : 'PASSED', output, durationMs };
}

/** An agent or a keyword may have timed the call itself, under the keyword's name. Then it is not counted twice. */
function measureCall({ keyword, output, durationMs }: CallRecord, step: Step): void {
  const whole = output.measures?.findLast(({ name }) => name === keyword);
  for (const measure of output.measures ?? []) {
    const { name, duration, begin: beginMs, status, data } = measure;
    if (measure === whole) step.measure(name, 'keyword', duration, { beginMs, data });
    else step.measure(name, 'custom', duration, { beginMs, status, data });
  }
  if (!whole) step.measure(keyword, 'keyword', durationMs);
}
