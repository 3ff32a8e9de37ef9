import type { AutomationPackage, Formula, Keyword, Parameter } from '@stride/automation-package';
import { toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { describeError, errorCode, InputError } from '@stride/protocol';
import { asBoolean } from './evaluate.ts';
import { Protected } from './protected.ts';
import type { Scope } from './scope.ts';

export interface ResolvedParameter extends Pick<Parameter, 'key' | 'scope'> {
  value: Value;
}

/** By the keyword or application that sees them. */
export type ScopedParameters = Map<string, ResolvedParameter[]>;

const SECRET_NAME = /(pass(word|wd|phrase)|pwd|secret|token|api[-_.]?key)$/i;
/** Such a value is a switch, as in `useToken=true`. */
const PLAIN_VALUE = /^(.{0,3}|true|false|none)$/i;

/** Masks the execution parameters that the package declares as protected, or whose name says that they are secrets. */
export function protectGiven({ parameters, secrets }: AutomationPackage, given: ReadonlyMap<string, string>): void {
  const declared = new Set(parameters.filter(({ isProtected }) => isProtected).map(({ key }) => key));
  for (const [name, value] of given)
    if (declared.has(name) || (SECRET_NAME.test(name) && !PLAIN_VALUE.test(value))) secrets.addParameter(name, value);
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
    // A protected one without a value is a place for a secret that is kept out of the package.
    const value = parameter.value || (parameter.isProtected && given.get(parameter.key)) || '';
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

export function addScoped(scoped: ScopedParameters, entity: string, parameter: ResolvedParameter): void {
  if (!scoped.get(entity)?.push(parameter)) scoped.set(entity, [parameter]);
}

/** Declares those whose scope is this keyword or its application. */
export function declareFor(
  { name, attributes: { application } }: Keyword,
  scoped: ScopedParameters,
  into: Scope,
): void {
  if (scoped.size === 0) return;
  const declare = (kind: 'APPLICATION' | 'FUNCTION', entity: string) => {
    for (const { key, value, scope } of scoped.get(entity) ?? [])
      if (scope?.kind === kind) into.declareReadOnly(key, value);
  };
  declare('FUNCTION', name);
  if (!application) return;
  declare('FUNCTION', `${application}.${name}`);
  declare('APPLICATION', application);
}
