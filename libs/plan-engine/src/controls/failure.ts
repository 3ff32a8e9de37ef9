import type { FieldsOf } from '@stride/automation-package';
import { logAttachment } from '@stride/protocol';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';

export function runFailure({ message, stackTrace }: FieldsOf<'failure'>, step: Step): Status {
  return step.fail('TECHNICAL_ERROR', {
    message: message ?? "The plan has reached a 'failure'.",
    attachments: stackTrace ? [logAttachment('exception', stackTrace)] : undefined,
  });
}
