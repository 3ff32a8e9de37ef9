import { text } from '@stride/config';
import type { Path, Source } from '@stride/config';
import { isObject } from '@stride/protocol';
import * as z from 'zod';
import { ROOT_CONTROLS } from '../controls.ts';
import type { Plan } from '../plan.ts';
import { NodeReader } from './node-reader.ts';
import type { Dialect } from './node-reader.ts';
import type { Reading } from './reading.ts';
import { fieldsOf } from './shapes.ts';

export const PLAN = z.strictObject({
  name: text,
  root: z.unknown().refine((root) => root !== undefined, 'is missing'),
  categories: z.array(text).default([]),
  version: text.optional(),
  schemaVersion: text.optional(),
  // It only steers provisioning.
  agents: z.unknown().optional(),
});

/** A plan's own version counts before its file's, and no version means the current one. */
export function dialectOf(given: Record<string, unknown>, outer: Dialect = {}): Dialect {
  const key = (['version', 'schemaVersion'] as const).find((name) => given[name] !== undefined && given[name] !== null);
  if (!key) return outer;
  return { oldSchemaKey: /^(0|1(\.0(\.|$)|$))/.test(String(given[key])) ? key : undefined };
}

export interface PlanPlace {
  reading: Reading;
  source: Source;
  path: Path;
  dialect: Dialect;
}

/** `defaultName` is for the plan of a composite keyword, which needs none of its own. */
export function readPlan(value: unknown, place: PlanPlace, defaultName?: string): Plan | undefined {
  const { source, path } = place;
  const given = fieldsOf(source, value, path, ['name', 'categories']);
  const fields = source.check(PLAN, isObject(given) ? { name: defaultName, ...given } : given, path);
  if (!isObject(given)) return undefined;
  // The nodes are read even when the plan's own keys are wrong, so that all mistakes are shown together.
  const name = fields?.name ?? (typeof given.name === 'string' ? given.name : '');
  const plan = readRoot(name, given.root, {
    ...place,
    path: [...path, 'root'],
    dialect: dialectOf(given, place.dialect),
  });
  return { ...plan, categories: fields?.categories ?? [], position: source.positionOf(path) };
}

export function readRoot(name: string, value: unknown, { reading, source, path, dialect }: PlanPlace): Plan {
  const reader = new NodeReader(reading, source, dialect);
  const root = value === undefined ? undefined : reader.read(value, path);
  if (root && !ROOT_CONTROLS.includes(root.control)) {
    source.report(
      [...path, root.control],
      `A plan cannot start with '${root.control}'. Put it in one of: ${ROOT_CONTROLS.join(', ')}.`,
    );
  }
  if (root) root.label = root.name = name;
  return { name, categories: [], position: source.positionOf(path), root, refusals: reader.refusals };
}
