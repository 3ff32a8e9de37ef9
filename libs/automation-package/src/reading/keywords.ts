import { flag, text, wholeNumber } from '@stride/config';
import { DEFAULT_CALL_TIMEOUT_MS, suggest } from '@stride/protocol';
import * as z from 'zod';
import { dynamic } from '../fields.ts';
import type { Keyword, RefusedKeyword } from '../keyword.ts';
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

export const KEYWORD_TYPES = {
  Node: common.extend({ jsfile: text }),
  Composite: common.extend({ plan: z.unknown().refine((plan) => plan !== undefined, 'is missing') }),
};

const JAVA_TYPES = ['GeneralScript', 'JMeter'];
export const REFUSED_KEYWORD_TYPES = [...JAVA_TYPES, 'K6', 'Cypress', 'Oryon'];

export function readKeyword(value: unknown, outer: PlanPlace): Keyword | undefined {
  const { source } = outer;
  const entry = soleEntry(source, value, outer.path, {
    what: 'keyword type',
    example: 'Node: {name: Pay, jsfile: project}',
  });
  if (!entry) return undefined;
  const [type, written] = entry;
  const place = { ...outer, path: [...outer.path, type] };
  const given = fieldsOf(source, written, place.path, ['name', 'jsfile', 'routing']);
  // A keyword with a mistake is still declared, so that its calls are not reported as well.
  const name = String(source.asTyped(written.name, [...place.path, 'name']));
  const refused = (message: string): RefusedKeyword => ({
    kind: 'refused',
    name,
    attributes: {},
    refusal: { ...source.positionOf(place.path), message },
  });

  if (type === 'Composite') {
    source.check(KEYWORD_TYPES.Composite, given, place.path);
    const plan = readPlan(
      written.plan ?? { root: { sequence: {} } },
      { ...place, path: [...place.path, 'plan'] },
      name,
    );
    return plan && { kind: 'composite', name, attributes: {}, plan };
  }
  if (type === 'Node') {
    const fields = source.check(KEYWORD_TYPES.Node, given, place.path);
    if (fields?.executeLocally) return refused("'executeLocally' is not supported. Node keywords run on an agent.");
    return readNodeKeyword(name, fields, written, place);
  }
  if (!REFUSED_KEYWORD_TYPES.includes(type)) {
    const hint = suggest(type, [...Object.keys(KEYWORD_TYPES), ...REFUSED_KEYWORD_TYPES], 'types');
    source.report(place.path, `Unknown keyword type '${type}'. ${hint}`);
    return undefined;
  }
  const asStepSaysIt = 'This plan requires agent types which are not available for local execution: default. ';
  const reason = `The keyword '${name}' is of type ${type}, and Stride runs Node and Composite keywords only.`;
  return refused(JAVA_TYPES.includes(type) ? asStepSaysIt + reason : reason);
}

function readNodeKeyword(
  name: string,
  fields: z.output<typeof KEYWORD_TYPES.Node> | undefined,
  written: Record<string, unknown>,
  { reading, source, path }: PlanPlace,
): Keyword {
  const { jsfile = '.', routing = {} } = fields ?? {};
  const project = packagePath(jsfile);
  const problem = problemWithPath(project, reading.files, 'file or folder');
  if (problem) source.report([...path, 'jsfile'], `The keyword project '${jsfile}' ${problem}`);
  if (Object.keys(routing).length > 0) reading.note(source, [...path, 'routing'], "Step ignores a keyword's routing.");

  const reader = new FieldReader(reading, source);
  const timeout = reader.read(KEYWORD_FIELDS, written, path);
  const [refusal] = reader.refusals;
  if (refusal) return { kind: 'refused', name, attributes: {}, refusal };
  const callTimeoutMs = Number(timeout.fields.callTimeout ?? DEFAULT_CALL_TIMEOUT_MS);
  return { kind: 'node', name, attributes: {}, project, callTimeoutMs, computedTimeout: timeout.computed[0], routing };
}
