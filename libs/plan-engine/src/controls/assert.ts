import { ASSERT_WITHOUT_CALL, NO_OPERATOR, once } from '@stride/automation-package';
import type { FieldsOf } from '@stride/automation-package';
import { toText } from '@stride/expressions';
import { InputError, suggest } from '@stride/protocol';
import type { JsonObject, JsonValue } from '@stride/protocol';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { OPERATORS } from './assert-operators.ts';

const loadJsonPath = once(() => import('./json-path.ts'));

export async function runAssert(fields: FieldsOf<'assert'>, step: Step): Promise<Status> {
  const { call } = step.context;
  if (!call) throw new InputError('ASSERT_WITHOUT_CALL', ASSERT_WITHOUT_CALL);
  if (call.status !== 'PASSED') return 'NORUN';
  const { actual: key, operator: operatorName, doNegate } = fields;
  if (!operatorName) {
    throw new InputError('NO_OPERATOR', NO_OPERATOR, {
      hint: `Use one of: ${Object.keys(OPERATORS).join(', ')}.`,
    });
  }
  step.call = call;

  const payload = call.record.output.payload ?? {};
  const isPath = key.startsWith('$');
  const value = isPath ? (await loadJsonPath()).readPath(payload, key) : ownField(payload, key);
  const operator = OPERATORS[operatorName];
  const expected = operatorName === 'IS_NULL' ? null : fields.expected;
  const isStructure = typeof value === 'object' && value !== null;
  const misfit =
    isStructure && !(isPath && operatorName === 'IS_NULL')
      ? 'Only a single value can be compared. Point into it with a JSONPath, such as $.items[0].id.'
      : operator.misfit(value ?? null, expected);
  // Negation inverts a comparison that took place, and never turns an impossible one into a pass.
  const holds = misfit === undefined ? operator.test(value ?? null, expected) : doNegate;
  const isMet = (typeof holds === 'boolean' ? holds : await holds) !== doNegate;

  const isBare = typeof value === 'number' || typeof value === 'boolean' || typeof expected !== 'string';
  const operand = isBare ? toText(expected) : JSON.stringify(expected);
  const wanted = `${doNegate ? 'not ' : ''}to ${operator.relation}${operatorName === 'IS_NULL' ? '' : ` ${operand}`}`;
  const actual = value === undefined ? 'missing' : JSON.stringify(value);
  step.details = `'${key}' was expected ${wanted}, ${isMet ? 'and' : 'but'} is ${actual}.`;
  if (isMet) return 'PASSED';

  const hint = value !== undefined ? misfit : isPath ? '' : suggest(key, Object.keys(payload), 'output fields');
  step.details = fields.customErrorMessage || `${step.details} ${hint ?? ''}`.trimEnd();
  return step.fail('FAILED', { message: step.details, expected: `${key} ${wanted}`, actual });
}

function ownField(payload: JsonObject, key: string): JsonValue | undefined {
  return Object.hasOwn(payload, key) ? payload[key] : undefined;
}
