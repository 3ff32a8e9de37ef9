import path from 'node:path';
import { Source } from '@stride/config';
import type { Position } from '@stride/config';
import { DEFAULT_CALL_TIMEOUT_MS, isObject } from '@stride/protocol';
import { generalScript, javaDispatch } from '../keyword-types/general-script.ts';
import { MAX_CALL_TIMEOUT_MS, MIN_CALL_TIMEOUT_MS } from '../keyword.ts';
import type { Keyword, KeywordFile } from '../keyword.ts';
import { PlainTextSource } from '../plain-text/plain-text-source.ts';
import { readPlainText } from '../plain-text/plain-text-plans.ts';
import type { Plan } from '../plan.ts';
import { packagePath, problemWithPath } from '../reading/package-files.ts';
import { readPlan } from '../reading/plans.ts';
import type { Reading } from '../reading/reading.ts';
import type { Annotated, Annotation, JavaClass } from './class-file.ts';

const KEYWORD = 'step/handlers/javahandler/Keyword';
const PLAN = 'step/junit/runners/annotations/Plan';
const PLANS = `${PLAN}s`;
const CATEGORIES = `${PLAN}Categories`;

/** The classes of a package or of its library. */
export interface ClassOrigin {
  classes: JavaClass[];
  shownAs: string;
  /** Where the agent finds them, and what else they need. */
  script: KeywordFile;
  libraries: KeywordFile | undefined;
}

interface LibraryFiles {
  shownAs: string;
  read(name: string): Promise<string | undefined>;
}

export interface Declared {
  keywords: { keyword: Keyword; source: Source }[];
  plans: Plan[];
}

/** The keywords and plans that `@Keyword`, `@Plan` and `@Plans` declare. */
export async function readAnnotated(
  reading: Reading,
  origins: ClassOrigin[],
  library: LibraryFiles | undefined,
): Promise<Declared> {
  await reading.loadParser();
  const declared: Declared = { keywords: [], plans: [] };
  for (const origin of origins) {
    for (const javaClass of origin.classes) {
      const source = new ClassSource(path.posix.join(origin.shownAs, `${javaClass.name}.class`));
      reading.sources.push(source);
      for (const method of javaClass.methods) {
        const annotation = method.annotations.get(KEYWORD);
        const name = String(annotation?.name || method.name);
        const keyword = annotation && (await readKeyword(name, annotation, { reading, source, origin, library }));
        if (keyword) declared.keywords.push({ keyword, source });
        if (method.annotations.has(PLAN)) declared.plans.push(readMethodPlan(name, method, reading, source));
      }
      for (const file of textsOf(javaClass.annotations.get(PLANS)?.value)) {
        const plan = readPlanFile(file, file, reading, source);
        if (plan) declared.plans.push({ ...plan, categories: categoriesOf(javaClass) ?? plan.categories });
      }
    }
  }
  return declared;
}

async function readKeyword(
  name: string,
  annotation: Annotation,
  {
    reading,
    source,
    origin,
    library,
  }: { reading: Reading; source: Source; origin: ClassOrigin; library: LibraryFiles | undefined },
): Promise<Keyword | undefined> {
  const named = { name, attributes: {} };
  const planReference = String(annotation.planReference ?? '').trim();
  if (planReference) {
    const file = packagePath(planReference);
    const text = library && problemWithPath(file, reading.files, 'file') && (await library.read(file));
    const plan = text
      ? readPlanText(name, path.posix.join(library.shownAs, file), text, reading)
      : readPlanFile(name, planReference, reading, source);
    return plan && { ...named, kind: 'composite', plan };
  }
  const pairs = textsOf(annotation.routing);
  if (pairs.join() === 'controller') {
    const message = `The keyword '${name}' is routed to the controller, which is not supported. Java keywords run on an agent.`;
    return { ...named, kind: 'refused', refusal: { ...source.positionOf([]), message } };
  }
  if (pairs.length % 2) source.report([], `The routing of '${name}' must list an attribute and a pattern in turn.`);
  const callTimeoutMs = Number(annotation.timeout ?? DEFAULT_CALL_TIMEOUT_MS);
  if (callTimeoutMs < MIN_CALL_TIMEOUT_MS)
    source.report([], `The timeout of '${name}' must be at least ${MIN_CALL_TIMEOUT_MS} ms.`);
  return {
    ...named,
    kind: 'agent',
    type: generalScript.name,
    ...javaDispatch('java', origin.script, origin.libraries, reading.files),
    callTimeoutMs: Math.min(callTimeoutMs, MAX_CALL_TIMEOUT_MS),
    routing: Object.fromEntries(pairs.flatMap((key, index) => (index % 2 ? [] : [[key, pairs[index + 1] ?? '']]))),
  };
}

/** A `@Plan` with no text calls the keyword that it is on. */
function readMethodPlan(name: string, method: Annotated, reading: Reading, source: ClassSource): Plan {
  const written = String(method.annotations.get(PLAN)?.value ?? '').trim();
  if (!written && !method.annotations.has(KEYWORD))
    source.report([], `The @Plan on '${name}' has no text, so the method needs @Keyword too.`);
  const plan = readPlanText(name, `${source.file}#${method.name}`, written || `"${name}"`, reading);
  return { ...plan, categories: categoriesOf(method) ?? [] };
}

function readPlanText(name: string, shownAs: string, text: string, reading: Reading): Plan {
  const parsed = new PlainTextSource(shownAs, text, 'testCase');
  reading.sources.push(parsed);
  return readPlainText(reading, parsed, name);
}

function readPlanFile(name: string, written: string, reading: Reading, source: Source): Plan | undefined {
  const file = packagePath(written);
  const problem = problemWithPath(file, reading.files, 'file');
  if (problem) {
    source.report([], `The plan file '${written}' ${problem}`);
    return undefined;
  }
  if (!/\.ya?ml$/.test(file)) {
    const parsed = reading.open(file, (shownAs, content) => new PlainTextSource(shownAs, content, 'testCase'));
    return parsed && readPlainText(reading, parsed, name);
  }
  const yaml = reading.openYaml(file);
  const data = isObject(yaml?.data) ? { ...yaml.data, name } : yaml?.data;
  return yaml && readPlan(data, { reading, source: yaml, path: [], dialect: {} });
}

function categoriesOf({ annotations }: Annotated): string[] | undefined {
  return annotations.has(CATEGORIES) ? textsOf(annotations.get(CATEGORIES)?.value) : undefined;
}

function textsOf(value: Annotation[string]): string[] {
  return Array.isArray(value) ? value.map(String) : [];
}

/** A class file, which has no lines. */
class ClassSource extends Source {
  readonly file: string;

  constructor(file: string) {
    super();
    this.file = file;
  }

  positionOf(): Position {
    return { file: this.file, line: 1, column: 1 };
  }

  asTyped(value: unknown): unknown {
    return value;
  }
}
