import { flag, text, wholeNumber } from '@stride/config';
import type { Value } from '@stride/expressions';
import type * as z from 'zod';
import type { Formula, Templates } from './formula.ts';

/** The one definition of a field, from which the reader, the engine and the JSON Schema all work. */
export interface Field<Type = unknown> {
  /**
   * - `fixed`: a literal only.
   * - `dynamic`: a literal or an expression, which is computed when the node starts and must then fit `literal`.
   * - `value`: the same, but the expression's result is kept as it is.
   * - `late`: a literal or an expression, which its control computes when it needs it.
   * - `code`: bare Groovy.
   * - `inputs`, `criteria`: a list of maps, whose values are any JSON, or text.
   * - `selector`: a name, or a map of attributes.
   * - `file`: a path in the package.
   * - `source`: a data source.
   */
  form: 'fixed' | 'dynamic' | 'value' | 'late' | 'code' | 'inputs' | 'criteria' | 'selector' | 'file' | 'source';
  /** What a literal must be. */
  literal: z.ZodType;
  initial: Type;
  about: string;
  isRequired?: true;
  /** Whether its expressions may read protected values. */
  isTrusted?: true;
}

export type FieldTable = Record<string, Field>;
export type ValuesOf<Table extends FieldTable> = { [Key in keyof Table]: Table[Key]['initial'] };

/** A field whose value is computed each time its node starts. */
export interface Computed {
  key: string;
  field: Field;
  formula: Formula;
}

/** Literal values and defaults, and what is to be laid over them. */
export interface Fields<Values> {
  fields: Values;
  computed: Computed[];
}

export const MAX_THREADS = 100_000;

export const integer = wholeNumber();
export const count = wholeNumber(0);

export function dynamic<Type>(literal: z.ZodType<Type>, initial: NoInfer<Type>, about: string): Field<Type> {
  return { form: 'dynamic', literal, initial, about };
}

export function optional<Type>(literal: z.ZodType<Type>, about: string): Field<Type | undefined> {
  return { form: 'dynamic', literal, initial: undefined, about };
}

export function fixed<Type>(field: Field<Type>): Field<Type> {
  return { ...field, form: 'fixed' };
}

export function required<Type>(field: Field<Type>): Field<Type> {
  return { ...field, isRequired: true };
}

export function trusted<Type>(field: Field<Type>): Field<Type> {
  return { ...field, isTrusted: true };
}

export function anyValue(literal: z.ZodType<Value>, initial: Value, about: string): Field<Value> {
  return { form: 'value', literal, initial, about };
}

export function condition(about: string): Field<Formula | boolean | undefined> {
  return { form: 'late', literal: flag, initial: undefined, about };
}

export function code(about: string): Field<Formula | undefined> {
  return { form: 'code', literal: text, initial: undefined, about };
}

export function templates(form: 'inputs' | 'criteria' | 'selector', about: string): Field<Templates> {
  return { form, literal: text, initial: {}, about };
}

export function packageFile(about: string): Field<string> {
  return { form: 'file', literal: text, initial: '', about, isRequired: true };
}

const initialValues = new WeakMap<FieldTable, Record<string, unknown>>();

/** A table's defaults, with `given` laid over them. The caller has checked `given` against the table. */
export function withDefaults<Table extends FieldTable>(table: Table, given: object): ValuesOf<Table> {
  let initial = initialValues.get(table);
  if (!initial) {
    initial = Object.fromEntries(Object.entries(table).map(([key, field]) => [key, field.initial]));
    initialValues.set(table, initial);
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- it has one value for each key of the table
  return { ...initial, ...given } as ValuesOf<Table>;
}
