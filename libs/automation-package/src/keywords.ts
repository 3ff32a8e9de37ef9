import fs from 'node:fs';
import path from 'node:path';
import { flag, text, wholeNumber } from '@stride/config';
import type { Path, Problem, YamlSource } from '@stride/config';
import { DEFAULT_CALL_TIMEOUT_MS, nearest, suggest } from '@stride/protocol';
import { isDirectory, isInside } from '@stride/system';
import * as z from 'zod';
import { isExpression, soleEntry } from './reading.ts';

export interface NodeKeyword {
  kind: 'node';
  name: string;
  /** The npm project: a folder or a zip, relative to the package. */
  project: string;
  callTimeoutMs: number;
  routing: Record<string, string>;
}

/** A keyword that Stride cannot run. It stops only the plans that call it. */
export interface RefusedKeyword {
  kind: 'refused';
  name: string;
  refusal: Problem;
}

export type Keyword = NodeKeyword | RefusedKeyword;

const nodeKeyword = z.strictObject({
  name: text,
  jsfile: text,
  // Java adds its offsets to this in 32 bits.
  callTimeout: wholeNumber(100, 2_000_000_000).default(DEFAULT_CALL_TIMEOUT_MS),
  routing: z.record(z.string(), text).default({}),
  schema: z.unknown().optional(),
  executeLocally: flag.default(false),
  description: text.optional(),
  useCustomTemplate: flag.default(false),
});

const JAVA_TYPES = ['GeneralScript', 'JMeter'];
const OTHER_TYPES = ['Composite', 'K6', 'Cypress', 'Oryon'];

interface PackageFiles {
  root: string;
  isIgnored: (relativePath: string) => boolean;
}

export function readKeyword(
  source: YamlSource,
  value: unknown,
  outerPath: Path,
  files: PackageFiles,
): Keyword | undefined {
  const entry = soleEntry(source, value, outerPath, {
    what: 'keyword type',
    example: 'Node: {name: Pay, jsfile: project}',
  });
  if (!entry) return undefined;
  const [type, given] = entry;
  const at = [...outerPath, type];
  const refused = (message: string): RefusedKeyword => ({
    kind: 'refused',
    name: String(given.name),
    refusal: { ...source.positionOf(at), message },
  });
  const typeIsUnsupported = `The keyword '${String(given.name)}' is of type ${type}, and Stride runs Node keywords only.`;
  if (JAVA_TYPES.includes(type)) {
    return refused(
      `This plan requires agent types which are not available for local execution: default. ${typeIsUnsupported}`,
    );
  }
  if (OTHER_TYPES.includes(type)) return refused(typeIsUnsupported);
  if (type !== 'Node') {
    const hint = suggest(type, ['Node', ...JAVA_TYPES, ...OTHER_TYPES], 'types');
    source.report(at, `Unknown keyword type '${type}'. ${hint}`);
    return undefined;
  }
  if (isExpression(given.callTimeout)) {
    return refused("'callTimeout' is an expression, and expressions are not supported. Write a number.");
  }
  const fields = source.check(nodeKeyword, given, at);
  if (!fields) return undefined;
  if (fields.executeLocally) return refused("'executeLocally' is not supported. Node keywords run on an agent.");
  const project = path.posix.join('.', fields.jsfile).replace(/\/$/, '');
  const problem = problemWithProject(project, files);
  if (problem) source.report([...at, 'jsfile'], `The keyword project '${fields.jsfile}' ${problem}`);
  return { kind: 'node', name: fields.name, project, callTimeoutMs: fields.callTimeout, routing: fields.routing };
}

function problemWithProject(project: string, { root, isIgnored }: PackageFiles): string | undefined {
  const file = path.join(root, project);
  if (!isInside(root, file)) return 'lies outside the package. Move it inside, or link to it from there.';
  if (!fs.existsSync(file)) {
    const match = isDirectory(path.dirname(file)) && nearest(path.basename(file), fs.readdirSync(path.dirname(file)));
    const hint = match
      ? `Did you mean '${path.posix.join(project, '..', match)}'?`
      : "Paths start at the descriptor's folder, and use '/'.";
    return `does not exist. ${hint}`;
  }
  return isIgnored(project) ? 'is left out of the package by .apignore.' : undefined;
}
