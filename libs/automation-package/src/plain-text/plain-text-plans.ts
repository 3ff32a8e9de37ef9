import { posix } from 'node:path';
import { text } from '@stride/config';
import type { Path, Source } from '@stride/config';
import * as z from 'zod';
import type { Keyword } from '../keyword.ts';
import type { Plan } from '../plan.ts';
import { readRoot } from '../reading/plans.ts';
import type { Reading } from '../reading/reading.ts';
import { fieldsOf } from '../reading/shapes.ts';
import { PlainTextSource } from './plain-text-source.ts';

export const PLAIN_TEXT_PLAN = z.strictObject({
  file: text,
  name: text.optional(),
  rootType: z.enum(['TestCase', 'Sequence', 'TestScenario', 'TestSet', 'ThreadGroup']).default('TestCase'),
  categories: z.array(text).default([]),
});

/** Reads one entry of `plansPlainText`. */
export function readPlainTextPlans(reading: Reading, source: Source, value: unknown, path: Path): Plan[] {
  const fields = source.check(PLAIN_TEXT_PLAN, fieldsOf(source, value, path, ['file', 'name', 'categories']), path);
  if (!fields) return [];
  const { file: written, name, rootType, categories } = fields;
  const hasWildcard = written.includes('*');
  const files = reading.findFiles(source, [...path, 'file'], written, 'plan file');
  if (hasWildcard && name)
    source.report([...path, 'name'], "With a wildcard, each plan is named after its file. Remove 'name'.");
  if (hasWildcard && files.length === 0) source.report([...path, 'file'], `No file matches '${written}'.`);

  const rootControl = rootType.charAt(0).toLowerCase() + rootType.slice(1);
  return files.flatMap((file) => {
    const parsed = reading.open(file, (shownAs, content) => new PlainTextSource(shownAs, content, rootControl));
    const planName = hasWildcard ? posix.basename(file) : name || written;
    return parsed ? { ...readPlainText(reading, parsed, planName), categories } : [];
  });
}

export function readPlainText(reading: Reading, source: PlainTextSource, planName: string): Plan {
  const keywords: Keyword[] = [];
  const place = { reading, source, dialect: { plainText: { keywords } } };
  source.data.functions.forEach(({ attributes: { name = '', ...attributes }, root }, index) => {
    const plan = readRoot(name, root, { ...place, path: ['functions', index, 'root'] });
    keywords.push({ kind: 'composite', name, attributes, plan });
  });
  return readRoot(planName, source.data.root, { ...place, path: ['root'] });
}
