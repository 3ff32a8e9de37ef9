import type { Formula, Keyword, Parameter } from '@stride/automation-package';
import { toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { describeError, errorCode, InputError } from '@stride/protocol';
import { asBoolean } from './evaluate.ts';
import { Protected } from './protected.ts';
import type { Scope } from './scope.ts';

export interface ResolvedParameter extends Pick<Parameter, 'key' | 'scope'> {
  value: Value;
}

/** For each key, the active candidate of the highest priority, and of those the first. Throws if one has no value. */
export function resolveParameters(
  candidates: readonly Parameter[],
  given: ReadonlyMap<string, string>,
  warn: (message: string) => void,
): ResolvedParameter[] {
  const winners = new Map<string, Parameter>();
  for (const candidate of candidates.toSorted((a, b) => b.priority - a.priority)) {
    if (!winners.has(candidate.key) && isActive(candidate, given, warn)) winners.set(candidate.key, candidate);
  }

  const values = new Map<Parameter, string>();
  const open: string[] = [];
  const compute = (parameter: Parameter, { expression }: Formula): string => {
    const get = (name: string) => {
      const other = name === parameter.key ? undefined : winners.get(name);
      if (other?.isProtected) new Protected(name, null).refuse();
      return other ? valueOf(other) : given.get(name);
    };
    const isCircle = open.includes(parameter.key);
    open.push(parameter.key);
    if (isCircle) throw new InputError('BAD_PARAMETER', `Its value depends on itself: ${open.join(' > ')}.`);
    const value = expression.evaluate({ get, names: () => [...given.keys(), ...winners.keys()] });
    open.pop();
    return value === null ? '' : toText(value);
  };
  const valueOf = (parameter: Parameter): string => {
    const { value } = parameter;
    const text = values.get(parameter) ?? (typeof value === 'string' ? value : compute(parameter, value));
    values.set(parameter, text);
    return text;
  };
  return [...winners.values()].map((parameter) => {
    const { key, scope, isProtected } = parameter;
    try {
      return { key, scope, value: isProtected ? new Protected(key, valueOf(parameter)) : valueOf(parameter) };
    } catch (cause) {
      throw new InputError('BAD_PARAMETER', `${named(parameter)} has no value. ${describeError(cause)}`, { cause });
    }
  });
}

function isActive(parameter: Parameter, given: ReadonlyMap<string, string>, warn: (message: string) => void): boolean {
  if (!parameter.activation) return true;
  let lacksVariable = false;
  const get = (name: string) => {
    lacksVariable ||= !given.has(name);
    return given.get(name);
  };
  try {
    const result = parameter.activation.expression.evaluate({ get, has: (name) => given.has(name) });
    return asBoolean(result, 'Its activationScript');
  } catch (cause) {
    // Step might have made it active.
    if (errorCode(cause) === 'UNSUPPORTED_EXPRESSION') {
      throw new InputError('BAD_PARAMETER', `${named(parameter)} cannot be tested. ${describeError(cause)}`, { cause });
    }
    // Leaving a variable out is the usual way to leave a candidate inactive.
    if (!lacksVariable) warn(`${named(parameter)} is inactive. ${describeError(cause)}`);
    return false;
  }
}

function named({ key, position }: Parameter): string {
  return `The parameter '${key}' (${position.file}:${position.line})`;
}

/** Declares those whose scope is this keyword or its application. */
export function declareFor({ name, attributes }: Keyword, parameters: ResolvedParameter[], into: Scope): void {
  const { application } = attributes;
  for (const { key, value, scope } of parameters) {
    const entities = scope?.kind === 'APPLICATION' ? [application] : [name, application && `${application}.${name}`];
    if (scope && entities.includes(scope.entity)) into.declareReadOnly(key, value);
  }
}
