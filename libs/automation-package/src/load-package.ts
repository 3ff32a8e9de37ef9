import { existsSync } from 'node:fs';
import path from 'node:path';
import { text, throwIfAny } from '@stride/config';
import type { Path, Problem, Source } from '@stride/config';
import type { AutomationPackage } from './automation-package.ts';
import type { Declared } from './java/annotated.ts';
import { scanClassPath } from './java/class-path.ts';
import type { ClassPath } from './java/class-path.ts';
import { readClasses } from './java/declarations.ts';
import type { Library } from './java/declarations.ts';
import type { Keyword } from './keyword.ts';
import type { Plan } from './plan.ts';
import { readPackageFiles } from './reading/fragments.ts';
import type { PackageFile } from './reading/fragments.ts';
import { readIgnoreFile } from './reading/ignore-file.ts';
import { readKeyword } from './reading/keywords.ts';
import { readParameter } from './reading/parameters.ts';
import { dialectOf, readPlan } from './reading/plans.ts';
import { Reading } from './reading/reading.ts';
import { readSchedule } from './reading/schedules.ts';
import { itemsOf } from './reading/shapes.ts';

/** In the order they are looked for. */
export const DESCRIPTOR_NAMES = ['automation-package.yml', 'automation-package.yaml'];

const packageName = text.refine((name) => name.trim() && !/['\\]/.test(name), "must not be blank, or hold ' or \\");

export interface LoadOptions {
  library?: Library | undefined;
  /** What the package was unpacked from. */
  archive?: { file: string; classPath: ClassPath };
}

export function findDescriptor(root: string): string | undefined {
  return DESCRIPTOR_NAMES.map((name) => path.join(root, name)).find((file) => existsSync(file));
}

/** Reads the package around a descriptor, and throws all of its mistakes at once. They name the file as `shownAs`. */
export async function loadPackage(
  descriptor: string,
  shownAs: string,
  options?: LoadOptions,
): Promise<AutomationPackage> {
  const { automationPackage, problems } = await readPackage(descriptor, shownAs, options);
  throwIfAny(problems);
  return automationPackage;
}

/** As much of a package as can be read. It must not be run if there are problems. */
export async function readPackage(
  descriptor: string,
  shownAs: string,
  { library, archive }: LoadOptions = {},
): Promise<{ automationPackage: AutomationPackage; problems: Problem[]; reading: Reading }> {
  const root = path.dirname(descriptor);
  const [shownRoot, isIgnored] = [path.dirname(shownAs), await readIgnoreFile(root)];
  const reading = new Reading({ root, isIgnored, archive: archive?.file }, shownRoot);
  const files = readPackageFiles(reading, path.basename(descriptor));
  await reading.loadParserFor(files.map(({ data }) => data));
  // Parameters come first, so that what is protected is known before any node is named.
  const parameters = files.flatMap(({ source, data }) =>
    itemsOf(source, data.parameters, ['parameters']).flatMap((item) => readParameter(reading, source, ...item) ?? []),
  );
  // A plan file that runs by itself may lie in any folder.
  const isFolder = !archive && DESCRIPTOR_NAMES.includes(path.basename(descriptor));
  const classPath = isFolder ? await scanClassPath(root, shownRoot, isIgnored) : archive?.classPath;
  const annotated = await readClasses(reading, { classPath, shownAs: shownRoot }, library);
  const keywords = readKeywords(reading, files, annotated);
  const plans = [annotated.plans];
  for (const file of files) plans.push(await readPlans(reading, file));
  const schedules = files.flatMap(({ source, data }) =>
    itemsOf(source, data.schedules, ['schedules']).flatMap((item) => readSchedule(source, ...item) ?? []),
  );
  const name = files[0] ? nameOf(files[0]) : '';

  const warnings = reading.sources.flatMap((source) => source.warnings);
  const plansByName = new Map<string, Plan>();
  for (const plan of plans.flat()) {
    const message = `Another plan is named '${plan.name}'. Both run, and a call finds the first.`;
    if (plansByName.has(plan.name)) warnings.push({ ...plan.position, message });
    else plansByName.set(plan.name, plan);
  }
  const { secrets } = reading;
  const problems = [...reading.problems, ...reading.sources.flatMap((source) => source.problems)];
  return {
    automationPackage: {
      ...reading.files,
      name,
      keywords,
      plans: plans.flat(),
      plansByName,
      planAttributes: {},
      parameters,
      schedules,
      secrets,
      warnings: secrets.maskMessages(warnings),
    },
    problems: secrets.maskMessages(problems),
    reading,
  };
}

function nameOf({ source, data, isPlan }: PackageFile): string {
  const name = source.asTyped(data.name ?? undefined, ['name']);
  return (isPlan ? text.safeParse(name).data : source.check(packageName, name, ['name'])) ?? '';
}

function readKeywords(reading: Reading, files: PackageFile[], annotated: Declared): Map<string, Keyword> {
  const keywords = new Map<string, Keyword>();
  const add = (keyword: Keyword, source: Source, at: Path) => {
    if (keywords.has(keyword.name)) source.warn(at, `'${keyword.name}' is declared again; the first is used.`);
    else keywords.set(keyword.name, keyword);
  };
  for (const { keyword, source } of annotated.keywords) add(keyword, source, []);
  for (const { source, data } of files) {
    for (const [value, at] of itemsOf(source, data.keywords, ['keywords'])) {
      const keyword = readKeyword(value, { reading, source, path: at, dialect: dialectOf(data) });
      if (keyword) add(keyword, source, at);
    }
  }
  return keywords;
}

async function readPlans(reading: Reading, { source, data, isPlan }: PackageFile): Promise<Plan[]> {
  const dialect = dialectOf(data);
  const items: ReturnType<typeof itemsOf> = isPlan ? [[data, []]] : itemsOf(source, data.plans, ['plans']);
  const plans = items.flatMap(([value, at]) => readPlan(value, { reading, source, path: at, dialect }) ?? []);
  const plainText = itemsOf(source, data.plansPlainText, ['plansPlainText']);
  if (plainText.length === 0) return plans;
  const { readPlainTextPlans } = await import('./plain-text/plain-text-plans.ts');
  return [...plans, ...plainText.flatMap((item) => readPlainTextPlans(reading, source, ...item))];
}
