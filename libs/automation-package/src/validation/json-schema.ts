import { text } from '@stride/config';
import * as z from 'zod';
import { BLOCK_FIELDS, CONTROLS, isControl, LEAF_CONTROLS, ROOT_CONTROLS } from '../controls.ts';
import type { Control } from '../controls.ts';
import type { Field, FieldTable } from '../fields.ts';
import { PLAIN_TEXT_PLAN } from '../plain-text/plain-text-plans.ts';
import { blocksOf } from '../plan.ts';
import { KEYWORD_TYPES } from '../keyword-types/index.ts';
import { compositeSchema, KEYWORD_FIELDS, REFUSED_KEYWORD_TYPES, schemaOfType } from '../reading/keywords.ts';
import { OLD_BLOCKS } from '../reading/node-reader.ts';
import { parameterSchema } from '../reading/parameters.ts';
import { PLAN } from '../reading/plans.ts';
import { scheduleSchema } from '../reading/schedules.ts';
import { SOURCE_TYPES } from '../source-types.ts';

type Schema = Record<string, unknown>;

const ref = (name: string): Schema => ({ $ref: `#/definitions/${name}` });
const listOf = (items: Schema): Schema => ({ type: ['array', 'null'], items });
const mapValues = <From, To>(map: Record<string, From>, change: (value: From) => To) =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value)]));

/** Describes descriptors, fragments and plan files to editors. It is made from the definitions that the readers use. */
export function jsonSchema(): Schema {
  const controls = Object.keys(CONTROLS).filter(isControl);
  const byName = (names: readonly string[]) => Object.fromEntries(names.map((name) => [name, ref(name)]));
  const oldBlocks = [...OLD_BLOCKS].map(([name, field]) => [
    name,
    { allOf: [ref('sequence')], description: `Schema 1.0.0 only. Later ones have the field '${field}'.` },
  ]);
  const plan = objectOf(PLAN, { root: oneKeyOf(byName(ROOT_CONTROLS)) });
  const timeout = mapValues(KEYWORD_FIELDS, fieldSchema);
  const keyword = oneKeyOf({
    ...Object.fromEntries(KEYWORD_TYPES.map((type) => [type.name, objectOf(schemaOfType(type), timeout)])),
    Composite: objectOf(compositeSchema(), { ...timeout, plan: { ...plan, required: ['root'] } }),
    ...Object.fromEntries(
      REFUSED_KEYWORD_TYPES.map((type) => [type, { description: 'Stride does not run this type.' }]),
    ),
  });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Automation package',
    type: 'object',
    properties: {
      ...plan.properties,
      attributes: { type: ['object', 'null'] },
      keywords: listOf(keyword),
      plans: listOf(plan),
      plansPlainText: listOf(objectOf(PLAIN_TEXT_PLAN)),
      parameters: listOf(objectOf(parameterSchema())),
      schedules: listOf(objectOf(scheduleSchema())),
      fragments: listOf({ type: 'string', description: "A path from the package's root, in which * is a wildcard." }),
      alertingRules: { description: 'Stride ignores these.' },
    },
    additionalProperties: false,
    definitions: {
      expression: {
        type: 'object',
        properties: { expression: { ...literalSchema(text), description: 'Groovy.' } },
        required: ['expression'],
        additionalProperties: false,
      },
      node: oneKeyOf({ ...byName(controls), ...Object.fromEntries(oldBlocks) }),
      block: tableSchema(BLOCK_FIELDS, { steps: listOf(ref('node')) }),
      dataSource: oneKeyOf(mapValues(SOURCE_TYPES, (table: FieldTable) => tableSchema(table))),
      ...Object.fromEntries(controls.map((control) => [control, controlSchema(control)])),
    },
  };
}

function oneKeyOf(properties: Schema): Schema {
  return { type: 'object', properties, additionalProperties: false, minProperties: 1, maxProperties: 1 };
}

function controlSchema(control: Control): Schema {
  return tableSchema(CONTROLS[control], {
    children: LEAF_CONTROLS.includes(control) ? { type: ['array', 'null'], maxItems: 0 } : listOf(ref('node')),
    ...Object.fromEntries(blocksOf(control).map((block) => [block, ref('block')])),
  });
}

function tableSchema(table: FieldTable, more: Schema = {}): Schema {
  const required = Object.keys(table).filter((key) => table[key]?.isRequired);
  const properties = { ...mapValues(table, fieldSchema), ...more };
  return {
    type: required.length > 0 ? 'object' : ['object', 'null'],
    properties,
    required,
    additionalProperties: false,
  };
}

function fieldSchema({ form, literal, initial, about }: Field): Schema {
  const single = { anyOf: [literalSchema(literal), ref('expression'), { type: 'null' }] };
  const shapes: Record<Field['form'], Schema> = {
    fixed: literalSchema(literal),
    code: literalSchema(literal),
    dynamic: single,
    value: single,
    late: single,
    file: single,
    inputs: listOf({ type: 'object' }),
    criteria: listOf({ type: 'object', additionalProperties: single }),
    selector: { anyOf: [literalSchema(literal), { type: 'object', additionalProperties: single }] },
    source: { allOf: [ref('dataSource')] },
  };
  const hasDefault = initial !== undefined && initial !== '' && typeof initial !== 'object';
  return { ...shapes[form], description: about, ...(hasDefault && { default: initial }) };
}

function objectOf(schema: z.ZodObject, replaced: Schema = {}): Schema & { properties: Schema } {
  const shape: Record<string, z.ZodType> = schema.shape;
  const required = Object.keys(shape).filter((key) => !shape[key]?.safeParse(undefined).success);
  return { ...literalSchema(schema), required, properties: { ...mapValues(shape, literalSchema), ...replaced } };
}

function literalSchema(schema: z.ZodType): Schema {
  const { $schema: _, ...plain } = z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });
  // The readers also take numbers and booleans in quotes, and an editor sees `yes` and `no` as text.
  const isNumber = plain.type === 'integer' || plain.type === 'number';
  if (isNumber) return { ...plain, type: [plain.type, 'string'], pattern: String.raw`^-?\d[\d_]*(\.\d+)?$` };
  if (plain.type !== 'boolean') return plain;
  return {
    ...plain,
    type: ['boolean', 'string'],
    pattern: '^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|[Nn]o|[Oo]n|[Oo]ff)$',
  };
}
