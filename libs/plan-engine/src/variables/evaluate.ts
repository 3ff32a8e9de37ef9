import { Formula, isSelector } from '@stride/automation-package';
import type { Computed, Fields, Template, Templates } from '@stride/automation-package';
import { toInput, toJson, toText, typeName } from '@stride/expressions';
import type { Value, Variables } from '@stride/expressions';
import { InputError } from '@stride/protocol';
import type { JsonObject, JsonValue } from '@stride/protocol';
import type { Context } from '../context.ts';
import type { Step } from '../step.ts';
import { Protected, ProtectedDataSet } from './protected.ts';
import { definitionOf, StepReport } from './step-report.ts';

/** What one evaluation sees. */
class Bindings implements Variables {
  /** The last protected variable that it has read. */
  revealed: string | undefined;
  readonly #context: Context;
  readonly #isTrusted: boolean;

  constructor(context: Context, isTrusted: boolean) {
    this.#context = context;
    this.#isTrusted = isTrusted;
  }

  get(name: string): Value | undefined {
    const value = this.#find(name);
    if (!(value instanceof Protected)) return value;
    if (!this.#isTrusted) return value instanceof ProtectedDataSet ? value : value.refuse();
    this.revealed = name;
    return value.value;
  }

  /** As in Step, a protected variable does not exist where it cannot be used. */
  has(name: string): boolean {
    const value = this.#find(name);
    return value instanceof Protected ? this.#isTrusted || value instanceof ProtectedDataSet : value !== undefined;
  }

  names(): string[] {
    return [...this.#context.scope.names()].filter((name) => this.has(name));
  }

  #find(name: string): Value | undefined {
    const { scope, step, call } = this.#context;
    const value = scope.get(name);
    if (value !== undefined || !step) return value;
    if (name === 'currentArtefact') return definitionOf(step);
    const reported = name === 'report' ? lastEnded(step) : name === 'currentReport' ? step : undefined;
    const subject = name === 'callReport' ? call?.step : reported;
    return subject && new StepReport(subject);
  }
}

function lastEnded(from: Step): Step | undefined {
  let step: Step | undefined = from;
  while (step && !step.lastChild) step = step.parent.step;
  return step?.lastChild;
}

export function evaluate({ expression }: Formula, context: Context, isTrusted = false): Value {
  const bindings = new Bindings(context, isTrusted);
  let value: Value;
  try {
    value = expression.evaluate(bindings);
  } catch (error) {
    throw bindings.revealed === undefined ? error : withoutValues(error, bindings.revealed);
  }
  if (bindings.revealed !== undefined && value !== null && typeof value !== 'boolean') {
    // What was made from a protected value, and no longer shows it, is protected itself.
    const [text, { secrets }] = [toText(value), context.execution];
    if (secrets.mask(text) === text) secrets.add(bindings.revealed, text);
  }
  return value;
}

/** An error may quote whatever the expression had made of a protected value, and the columns may be a first row. */
function withoutValues(error: unknown, name: string): InputError {
  const cause = error instanceof Error ? error.cause : undefined;
  if (cause instanceof InputError && cause.code === 'UNKNOWN_COLUMN')
    return new InputError(cause.code, cause.message, {
      hint: "Check the first row. A protected source's columns are not listed.",
    });
  return new InputError('EXPRESSION_FAILED', `An expression that uses the protected '${name}' failed.`, {
    hint: 'Its error could show the value. To see it, run the plan with a value that is not protected.',
  });
}

/** A condition gets none of Groovy's conversions: the text "false" would be true. */
export function asBoolean(value: Value, what: string): boolean {
  if (typeof value === 'boolean') return value;
  const hint = typeof value === 'string' ? 'Compare the text, or convert it with .toBoolean().' : undefined;
  throw new InputError('NOT_A_BOOLEAN', `${what} must be true or false, but is ${describe(value)}.`, { hint });
}

export function describe(value: Value): string {
  if (typeof value === 'string') return `the text ${JSON.stringify(value)}`;
  return value === null ? 'null' : `of type ${typeName(value)}`;
}

/**
 * The literal fields, with the computed ones laid over them. As in Step, an expression that fails matters only if its
 * field is then read, so the field throws when it is.
 */
export function computeFields<Values extends object>({ fields, computed }: Fields<Values>, context: Context): Values {
  if (computed.length === 0) return fields;
  const values = { ...fields };
  for (const one of computed) {
    try {
      const value = computeField(one, context);
      if (value !== undefined) Reflect.set(values, one.key, value);
    } catch (error) {
      Object.defineProperty(values, one.key, {
        get: () => {
          throw error;
        },
      });
    }
  }
  return values;
}

/** Undefined leaves the default. */
export function computeField({ key, field, formula }: Computed, context: Context): unknown {
  const value = evaluate(formula, context, field.isTrusted);
  if (field.form === 'value') return value;
  if (value === null && typeof field.initial === 'number' && !field.isRequired)
    context.execution.warn(`An expression gave null for '${key}', so its default of ${field.initial} is used.`);
  if (value === null && !field.isRequired) return undefined;
  const json = toJson(value);
  const exact = field.literal.safeParse(json);
  // Java cuts off the fraction of a count or a time.
  const result = exact.success || typeof json !== 'number' ? exact : field.literal.safeParse(Math.trunc(json));
  if (result.success) return result.data;
  const issue = result.error.issues[0];
  const wanted = issue?.code === 'invalid_value' ? `must be one of ${issue.values.join(', ')}` : issue?.message;
  throw new InputError('BAD_FIELD', `'${key}' ${wanted}, but its expression gave ${JSON.stringify(json)}.`);
}

/** Keyword inputs, and what follows their rules. */
export function computeInputs(templates: Templates, context: Context, isTrusted = false): JsonObject {
  // A copy has every key as its own, so that even one named __proto__ is then plainly assigned.
  const inputs: JsonObject = { ...(templates as object) };
  for (const name in templates) inputs[name] = fill(templates[name] ?? null, context, isTrusted);
  return inputs;
}

function fill(template: Template, context: Context, isTrusted: boolean): JsonValue {
  if (typeof template !== 'object' || template === null) return template;
  if (template instanceof Formula) return toInput(evaluate(template, context, isTrusted));
  if (Array.isArray(template)) return template.map((item) => fill(item, context, isTrusted));
  return computeInputs(template, context, isTrusted);
}

/** Routing criteria, or the attributes of a keyword or plan. */
export function computeTexts(templates: Templates, context: Context): Record<string, string> {
  if (isSelector(templates)) return templates;
  const entries = Object.entries(computeInputs(templates, context));
  return Object.fromEntries(
    entries.map(([name, json]) => [name, typeof json === 'string' ? json : JSON.stringify(json)]),
  );
}
