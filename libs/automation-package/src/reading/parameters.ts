import { flag, text } from '@stride/config';
import type { Path, Position, Source } from '@stride/config';
import * as z from 'zod';
import { integer } from '../fields.ts';
import type { Formula } from '../formula.ts';
import { once } from '../once.ts';
import type { Reading } from './reading.ts';
import { fieldsOf } from './shapes.ts';

export const parameterSchema = once(() =>
  z.strictObject({
    key: text,
    value: z.union([text, z.strictObject({ expression: text })], 'must be text or {expression: ...}').default(''),
    description: text.optional(),
    activationScript: text.optional(),
    priority: integer.optional(),
    protectedValue: flag.default(false),
    scope: z.enum(['GLOBAL', 'APPLICATION', 'FUNCTION']).default('GLOBAL'),
    scopeEntity: text.optional(),
  }),
);

/** One candidate for the value of a key. */
export interface Parameter {
  key: string;
  value: string | Formula;
  activation: Formula | undefined;
  priority: number;
  isProtected: boolean;
  /** The keywords that see it, if not all of the plan does. */
  scope: { kind: 'APPLICATION' | 'FUNCTION'; entity: string } | undefined;
  position: Position;
}

export function readParameter(reading: Reading, source: Source, value: unknown, path: Path): Parameter | undefined {
  const given = fieldsOf(source, value, path, ['key', 'value', 'activationScript', 'scopeEntity']);
  const fields = source.check(parameterSchema(), given, path);
  if (!fields) return undefined;
  const { key, activationScript, protectedValue: isProtected, scope, scopeEntity } = fields;
  const report = (at: Path, message: string) => source.report(at, message);

  if (scope === 'GLOBAL' && scopeEntity)
    report([...path, 'scopeEntity'], "'scopeEntity' needs a 'scope' other than GLOBAL.");
  if (scope !== 'GLOBAL' && !scopeEntity) report([...path, 'scope'], `The scope ${scope} needs a 'scopeEntity'.`);
  const activation = activationScript?.trim()
    ? reading.parse(source, [...path, 'activationScript'], activationScript, report)
    : undefined;

  let read: string | Formula | undefined;
  if (typeof fields.value === 'string') read = fields.value;
  else if (isProtected) report([...path, 'value'], 'A protected parameter cannot be an expression.');
  else read = reading.parse(source, [...path, 'value', 'expression'], fields.value.expression, report);
  // Also those that a run leaves inactive.
  if (typeof read === 'string' && isProtected) reading.secrets.addParameter(key, read);
  if (typeof read === 'object') reading.formulas.set(read, false);

  return {
    key,
    value: read ?? '',
    activation,
    priority: fields.priority ?? (activation ? 1 : 0),
    isProtected,
    scope: scope === 'GLOBAL' ? undefined : { kind: scope, entity: scopeEntity ?? '' },
    position: source.positionOf(path),
  };
}
