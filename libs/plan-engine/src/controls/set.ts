import type { FieldsOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { shown } from '../variables/protected.ts';

/** A new variable goes to the parent. Below a keyword call it goes to the call's parent, so that it outlives the call. */
export function runSet({ key, value }: FieldsOf<'set'>, step: Step): Status {
  const { scope, call } = step.context;
  if (!scope.update(key, value)) (call?.step ?? step).parent.scope.declare(key, value);
  step.details = `${key} = ${shown(value)}`;
  return 'PASSED';
}
