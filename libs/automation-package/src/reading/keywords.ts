import { flag, text, wholeNumber } from '@stride/config';
import type { Problem } from '@stride/config';
import { DEFAULT_CALL_TIMEOUT_MS, suggest } from '@stride/protocol';
import * as z from 'zod';
import { dynamic } from '../fields.ts';
import { KEYWORD_TYPES } from '../keyword-types/index.ts';
import type { Declaration, KeywordType } from '../keyword-types/keyword-type.ts';
import { MAX_CALL_TIMEOUT_MS, MIN_CALL_TIMEOUT_MS } from '../keyword.ts';
import type { Dispatch, Keyword, RefusedKeyword } from '../keyword.ts';
import { once } from '../once.ts';
import { FieldReader } from './field-reader.ts';
import { packagePath, problemWithPath } from './package-files.ts';
import { readPlan } from './plans.ts';
import type { PlanPlace } from './plans.ts';
import { fieldsOf, soleEntry } from './shapes.ts';

export const KEYWORD_FIELDS = {
  callTimeout: dynamic(
    wholeNumber(MIN_CALL_TIMEOUT_MS, MAX_CALL_TIMEOUT_MS),
    DEFAULT_CALL_TIMEOUT_MS,
    'How long a call may take, in ms.',
  ),
};

const COMMON = {
  name: text,
  callTimeout: z.unknown().optional(),
  routing: z.record(z.string(), text).default({}),
  schema: z.unknown().optional(),
  executeLocally: flag.default(false),
  description: text.optional(),
  useCustomTemplate: flag.default(false),
};

export const compositeSchema = once(() =>
  z.strictObject({ ...COMMON, plan: z.unknown().refine((plan) => plan !== undefined, 'is missing') }),
);

const schemas = new Map<KeywordType, z.ZodObject<typeof COMMON, z.core.$strict>>();

export function schemaOfType(type: KeywordType): z.ZodObject<typeof COMMON, z.core.$strict> {
  const schema = schemas.get(type) ?? z.strictObject({ ...COMMON, ...type.fields() });
  schemas.set(type, schema);
  return schema;
}

/** Types of Step that need programs and handlers which are not public. */
export const REFUSED_KEYWORD_TYPES = ['SoapUI', 'Oryon', 'Cypress'];

export function readKeyword(value: unknown, outer: PlanPlace): Keyword | undefined {
  const { source } = outer;
  const entry = soleEntry(source, value, outer.path, {
    what: 'keyword type',
    example: 'Node: {name: Pay, jsfile: project}',
  });
  if (!entry) return undefined;
  const [type, written] = entry;
  const place = { ...outer, path: [...outer.path, type] };
  // A keyword with a mistake is still declared, so that its calls are not reported as well.
  const name = String(source.asTyped(written.name, [...place.path, 'name']));

  if (type === 'Composite') {
    source.check(compositeSchema(), fieldsOf(source, written, place.path, ['name', 'routing']), place.path);
    const plan = readPlan(
      written.plan ?? { root: { sequence: {} } },
      { ...place, path: [...place.path, 'plan'] },
      name,
    );
    return plan && { kind: 'composite', name, attributes: {}, plan };
  }
  const known = KEYWORD_TYPES.find((one) => one.name === type);
  if (known) return readAgentKeyword(name, known, written, place);
  const types = [...KEYWORD_TYPES.map((one) => one.name), 'Composite'];
  if (REFUSED_KEYWORD_TYPES.includes(type)) {
    const message = `The keyword '${name}' is of type ${type}, which Stride does not run. It runs ${types.join(', ')}.`;
    return refused(name, { ...source.positionOf(place.path), message });
  }
  source.report(
    place.path,
    `Unknown keyword type '${type}'. ${suggest(type, [...types, ...REFUSED_KEYWORD_TYPES], 'types')}`,
  );
  return undefined;
}

function readAgentKeyword(
  name: string,
  type: KeywordType,
  written: Record<string, unknown>,
  { reading, source, path }: PlanPlace,
): Keyword {
  const position = source.positionOf(path);
  const schema = schemaOfType(type);
  const textKeys = ['routing', ...Object.entries(schema.shape).flatMap(([key, field]) => (field === text ? key : []))];
  const fields = source.check(schema, fieldsOf(source, written, path, textKeys), path);
  const reader = new FieldReader(reading, source);
  const timeout = reader.read(KEYWORD_FIELDS, written, path);
  if (fields?.executeLocally) {
    const message = `'executeLocally' is not supported. ${type.name} keywords run on an agent.`;
    return refused(name, { ...position, message });
  }
  const routing = fields?.routing ?? {};
  if (Object.keys(routing).length > 0) reading.note(source, [...path, 'routing'], "Step ignores a keyword's routing.");

  const file: Declaration['file'] = (field, given, wanted, what) => {
    const problem = problemWithPath(packagePath(given), reading.files, wanted);
    if (problem) source.report([...path, field], `${what} '${given}' ${problem}`);
    return { path: packagePath(given) };
  };
  const dispatch = fields ? type.dispatch(fields, { files: reading.files, file }) : MISTAKEN;
  const [refusal] = reader.refusals;
  if (refusal) return refused(name, refusal);
  return {
    kind: 'agent',
    type: type.name,
    name,
    attributes: {},
    ...dispatch,
    callTimeoutMs: Number(timeout.fields.callTimeout ?? DEFAULT_CALL_TIMEOUT_MS),
    computedTimeout: timeout.computed[0],
    routing,
  };
}

/** For a keyword whose mistakes keep the package from running. */
const MISTAKEN: Dispatch = { agentType: '', criteria: {}, envelope: { handler: '', outer: {}, inner: {} } };

function refused(name: string, refusal: Problem): RefusedKeyword {
  return { kind: 'refused', name, attributes: {}, refusal };
}
