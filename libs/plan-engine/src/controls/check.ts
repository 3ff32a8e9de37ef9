import type { FieldsOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { asBoolean, evaluate } from '../variables/evaluate.ts';

export function runCheck({ expression }: FieldsOf<'check'>, step: Step): Status {
  const { context } = step;
  if (context.call && context.call.status !== 'PASSED') return 'NORUN';
  step.details = expression?.expression.source;
  if (asBoolean(expression ? evaluate(expression, context) : null, "The result of a check's 'expression'"))
    return 'PASSED';
  return step.fail('FAILED', { message: `The check is false: ${step.details}` });
}
