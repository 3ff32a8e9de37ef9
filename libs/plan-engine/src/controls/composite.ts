import type { CompositeKeyword, FieldsOf } from '@stride/automation-package';
import type { JsonObject, KeywordError, KeywordOutput } from '@stride/protocol';
import { isFailure } from '../status.ts';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { computeInputs } from '../variables/evaluate.ts';
import { OutputBuilder } from '../variables/output-builder.ts';
import { enterPlan } from './call-plan.ts';

/** What came of a keyword call, before its children have run. */
export interface Outcome {
  status: Status;
  output: KeywordOutput;
  durationMs: number;
}

export function failWithKeyword(step: Step, { type, msg }: KeywordError): Status {
  return step.fail(type === 'BUSINESS' ? 'FAILED' : 'TECHNICAL_ERROR', { message: msg });
}

/** Runs the keyword's plan inside the call, in the caller's thread and session. */
export async function callComposite(keyword: CompositeKeyword, input: JsonObject, step: Step): Promise<Outcome> {
  const builder = new OutputBuilder();
  const startMs = performance.now();
  const ended = await enterPlan(keyword.plan, input, step.context, builder);
  const durationMs = performance.now() - startMs;

  let status = isFailure(ended) || ended === 'INTERRUPTED' ? ended : 'PASSED';
  let error: KeywordError | undefined = builder.error;
  if (error) {
    status = failWithKeyword(step, error);
  } else if (isFailure(ended)) {
    // The failure itself is reported by the step that had it.
    error = { msg: `A step of '${keyword.name}' did not pass.`, type: ended === 'FAILED' ? 'BUSINESS' : 'TECHNICAL' };
  }
  if (ended === 'TECHNICAL_ERROR') status = ended;
  return { status, output: { payload: builder.payload, error, attachments: [] }, durationMs };
}

/** It does not stop the flow. Below an inner call `output` is that call's, so there it does nothing. */
export function runReturn({ output }: FieldsOf<'return'>, { context }: Step): Status {
  const builder = context.scope.get('output');
  if (builder instanceof OutputBuilder) builder.payload = computeInputs(output, context);
  return 'PASSED';
}
