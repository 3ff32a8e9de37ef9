import type { FieldsOf } from '@stride/automation-package';
import { InputError } from '@stride/protocol';
import type { Status } from '../status.ts';
import { runSteps } from '../step-list.ts';
import type { Step } from '../step.ts';
import { asBoolean, computeField, describe } from '../variables/evaluate.ts';

export function runIf({ condition }: FieldsOf<'if'>, { node, context }: Step): Status | Promise<Status> {
  return asBoolean(condition, "The 'condition'") ? runSteps(node.children, context) : 'PASSED';
}

/** Runs the first case that fits. There is no default case. */
export async function runSwitch({ expression }: FieldsOf<'switch'>, { node, context }: Step): Promise<Status> {
  if (typeof expression !== 'string') {
    throw new InputError('NOT_TEXT', `A switch needs text, but its 'expression' is ${describe(expression)}.`, {
      hint: 'Convert it with .toString().',
    });
  }
  const chosen = node.children.find((child) => {
    if (child.control !== 'case') return false;
    const computed = child.computed.find(({ key }) => key === 'value');
    return (computed ? computeField(computed, context) : child.fields.value) === expression;
  });
  return chosen ? (await context.execution.runNode(chosen, context)).status : 'PASSED';
}

export function runCase(_: FieldsOf<'case'>, { node, context }: Step): Promise<Status> {
  return runSteps(node.children, context);
}
