import type { FieldsOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { evaluate } from '../variables/evaluate.ts';

export function runScript({ script }: FieldsOf<'script'>, { context }: Step): Status | Promise<Status> {
  if (script) evaluate(script, context);
  return context.execution.data.writing()?.then(() => 'PASSED') ?? 'PASSED';
}
