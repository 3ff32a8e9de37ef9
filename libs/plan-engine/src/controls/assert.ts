import type { NodeOf } from '@stride/automation-package';
import { InputError, suggest } from '@stride/protocol';
import type { JsonObject, JsonValue } from '@stride/protocol';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { OPERATORS } from './assert-operators.ts';

export async function runAssert({ fields }: NodeOf<'assert'>, step: Step): Promise<Status> {
  const { actual: key, operator: operatorName, expected, doNegate, customErrorMessage } = fields;
  const { call } = step.context;
  if (!call) throw new InputError('ASSERT_WITHOUT_CALL', "An assert must be among the children of a 'callKeyword'.");
  if (call.output.error) return 'NORUN';
  if (!operatorName) {
    throw new InputError('NO_OPERATOR', "The assert has no 'operator'.", {
      hint: `Use one of: ${Object.keys(OPERATORS).join(', ')}.`,
    });
  }
  step.call = call;

  const payload = call.output.payload ?? {};
  const isPath = key.startsWith('$');
  const value = isPath ? (await import('./json-path.ts')).readPath(payload, key) : ownField(payload, key);
  const operator = OPERATORS[operatorName];
  const isStructure = typeof value === 'object' && value !== null;
  const misfit =
    isStructure && !(isPath && operatorName === 'IS_NULL')
      ? 'Only a single value can be compared. Point into it with a JSONPath, such as $.items[0].id.'
      : operator.misfit(value ?? null);
  // Negation inverts a comparison that took place, and never turns an impossible one into a pass.
  if (misfit === undefined && (await operator.test(value ?? null, expected)) !== doNegate) return 'PASSED';

  const shownExpected = typeof value === 'number' || typeof value === 'boolean' ? expected : JSON.stringify(expected);
  const wanted = `${doNegate ? 'not ' : ''}to ${operator.relation}${operatorName === 'IS_NULL' ? '' : ` ${shownExpected}`}`;
  const actual = value === undefined ? 'missing' : JSON.stringify(value);
  const hint =
    value === undefined && !isPath
      ? suggest(key, Object.keys(payload), 'output fields')
      : value === undefined
        ? ''
        : misfit;
  const message = customErrorMessage || `'${key}' was expected ${wanted}, but is ${actual}. ${hint ?? ''}`.trimEnd();
  return step.fail('FAILED', { message, expected: `${key} ${wanted}`, actual });
}

function ownField(payload: JsonObject, key: string): JsonValue | undefined {
  return Object.hasOwn(payload, key) ? payload[key] : undefined;
}
