import { existsSync } from 'node:fs';
import path from 'node:path';
import { readText, text, throwIfAny, YamlSource } from '@stride/config';
import type { Path, Problem } from '@stride/config';
import { InputError, isObject } from '@stride/protocol';
import * as z from 'zod';
import { isControl, ROOT_CONTROLS } from './controls.ts';
import { readIgnoreFile } from './ignore-file.ts';
import { readKeyword } from './keywords.ts';
import type { Keyword } from './keywords.ts';
import { NodeReader } from './node-reader.ts';
import type { Plan } from './plan.ts';
import { checkStrayKeys, fieldsOf, itemsOf } from './reading.ts';
import { readSchedule } from './schedules.ts';
import type { Schedule } from './schedules.ts';
import { STEP_SCALARS } from './step-scalars.ts';

export interface AutomationPackage {
  name: string;
  root: string;
  keywords: Map<string, Keyword>;
  plans: Plan[];
  /** They take effect on deployment only. */
  schedules: Schedule[];
  /** Whether `.apignore` leaves a path out. */
  isIgnored: (relativePath: string) => boolean;
  warnings: Problem[];
}

/** In the order they are looked for. */
export const DESCRIPTOR_NAMES = ['automation-package.yml', 'automation-package.yaml'];

const UNSUPPORTED_KEYS = ['fragments', 'parameters', 'plansPlainText'];
const KEYS = ['name', 'version', 'schemaVersion', 'attributes', 'keywords', 'plans', 'schedules', ...UNSUPPORTED_KEYS];

const header = z.object({
  name: text.refine((name) => name.trim() && !/['\\]/.test(name), "must not be blank, or hold ' or \\"),
});

const planFields = z.strictObject({
  name: text,
  root: z.unknown().refine((root) => root !== undefined, 'is missing'),
  categories: z.array(text).default([]),
  version: z.unknown().optional(),
  // It only steers provisioning.
  agents: z.unknown().optional(),
});

export function findDescriptor(root: string): string | undefined {
  return DESCRIPTOR_NAMES.map((name) => path.join(root, name)).find((file) => existsSync(file));
}

/** Reads the package around a descriptor, and throws all of its mistakes at once. They name the file as `shownAs`. */
export async function loadPackage(descriptor: string, shownAs: string): Promise<AutomationPackage> {
  const root = path.dirname(descriptor);
  const source = new YamlSource(shownAs, readText(descriptor, shownAs), STEP_SCALARS);
  if (!isObject(source.data)) {
    throw new InputError(
      'INVALID_FILE',
      `${shownAs}:1:1: The descriptor must be a map with 'name', 'keywords' and 'plans'.`,
    );
  }
  const data = fieldsOf(source, source.data, []);
  checkStrayKeys(source, data, [], KEYS, () => false);
  for (const key of UNSUPPORTED_KEYS) {
    if (itemsOf(source, data[key], [key]).length > 0) source.report([key], `'${key}' is not supported.`);
  }
  const name = source.check(header, data, [])?.name ?? '';
  const isIgnored = await readIgnoreFile(root);

  const keywords = new Map<string, Keyword>();
  for (const [value, at] of itemsOf(source, data.keywords, ['keywords'])) {
    const keyword = readKeyword(source, value, at, { root, isIgnored });
    if (keyword && keywords.has(keyword.name))
      source.warn(at, `'${keyword.name}' is declared again; the first is used.`);
    else if (keyword) keywords.set(keyword.name, keyword);
  }
  let lastId = 0;
  const plans = itemsOf(source, data.plans, ['plans']).flatMap(
    ([value, at]) => readPlan(source, value, at, () => ++lastId) ?? [],
  );

  const schedules = itemsOf(source, data.schedules, ['schedules']).flatMap(
    ([value, at]) => readSchedule(source, value, at) ?? [],
  );

  throwIfAny(source.problems);
  return { name, root, keywords, plans, schedules, isIgnored, warnings: source.warnings };
}

function readPlan(source: YamlSource, value: unknown, at: Path, nextId: () => number): Plan | undefined {
  const fields = source.check(planFields, isObject(value) ? fieldsOf(source, value, at) : value, at);
  // The nodes are read even when the plan's own keys are wrong, so that all mistakes are shown together.
  const given = isObject(value) ? value.root : undefined;
  const reader = new NodeReader(source, nextId);
  const root = given === undefined || given === null ? undefined : reader.read(given, [...at, 'root']);
  const [control = ''] = isObject(given) ? Object.keys(given) : [];
  if (isControl(control) && !ROOT_CONTROLS.includes(control)) {
    source.report(
      [...at, 'root', control],
      `A plan cannot start with '${control}'. Put it in a testCase, testSet, sequence or threadGroup.`,
    );
  }
  if (!fields) return undefined;
  return {
    name: fields.name,
    categories: fields.categories,
    root: root && { ...root, name: fields.name },
    refusals: reader.refusals,
  };
}
