import { flag, text, wholeNumber } from '@stride/config';
import type { Problem } from '@stride/config';
import { DEFAULT_CALL_TIMEOUT_MS, suggest } from '@stride/protocol';
import * as z from 'zod';
import { dynamic } from '../fields.ts';
import { KEYWORD_TYPES } from '../keyword-types/index.ts';
import type { Declaration, KeywordType } from '../keyword-types/keyword-type.ts';
import type { Dispatch, Keyword, RefusedKeyword } from '../keyword.ts';
import { FieldReader } from './field-reader.ts';
import { packagePath, problemWithPath } from './package-files.ts';
import { readPlan } from './plans.ts';
import type { PlanPlace } from './plans.ts';
import { fieldsOf, soleEntry } from './shapes.ts';

export const KEYWORD_FIELDS = {
  // Java adds its offsets to this in 32 bits.
  callTimeout: dynamic(wholeNumber(100, 2_000_000_000), DEFAULT_CALL_TIMEOUT_MS, 'How long a call may take, in ms.'),
};

const common = z.strictObject({
  name: text,
  callTimeout: z.unknown().optional(),
  routing: z.record(z.string(), text).default({}),
  schema: z.unknown().optional(),
  executeLocally: flag.default(false),
  description: text.optional(),
  useCustomTemplate: flag.default(false),
});

export const COMPOSITE_FIELDS = common.extend({ plan: z.unknown().refine((plan) => plan !== undefined, 'is missing') });

export function fieldsOfType({ fields }: KeywordType): typeof common {
  return z.strictObject({ ...common.shape, ...fields });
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
    source.check(COMPOSITE_FIELDS, fieldsOf(source, written, place.path, ['name', 'routing']), place.path);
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
  const textKeys = ['name', 'routing', ...Object.keys(type.fields).filter((key) => type.fields[key] === text)];
  const fields = source.check(fieldsOfType(type), fieldsOf(source, written, path, textKeys), path);
  const reader = new FieldReader(reading, source);
  const timeout = reader.read(KEYWORD_FIELDS, written, path);
  if (fields?.executeLocally) {
    const message = `'executeLocally' is not supported. ${type.name} keywords run on an agent.`;
    return refused(name, { ...position, message });
  }
  const routing = fields?.routing ?? {};
  if (Object.keys(routing).length > 0) reading.note(source, [...path, 'routing'], "Step ignores a keyword's routing.");

  const report = (field: string, message: string) => source.report([...path, field], message);
  const file: Declaration['file'] = (field, given, wanted, what) => {
    const problem = problemWithPath(packagePath(given), reading.files, wanted);
    if (problem) report(field, `${what} '${given}' ${problem}`);
    return { path: packagePath(given) };
  };
  const dispatch = fields ? type.dispatch(fields, { name, files: reading.files, file, report }) : MISTAKEN;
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
