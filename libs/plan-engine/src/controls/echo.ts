import type { FieldsOf } from '@stride/automation-package';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { shown } from '../variables/protected.ts';

export function runEcho({ text }: FieldsOf<'echo'>, step: Step): Status {
  step.details = shown(text);
  return 'PASSED';
}
