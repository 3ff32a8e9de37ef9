// Checks each YAML example of the manual against the schema that it is meant for.
import fs from 'node:fs';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../support/processes.ts';
import { findTokens, PAGES, readPage } from './markdown.ts';
import { SCHEMAS } from './services.ts';

const isPackageFile = new Ajv({ allowUnionTypes: true }).compile(
  JSON.parse(fs.readFileSync(`${ROOT}/dist/automation-package.schema.json`, 'utf8')),
);
/** The keys that start the examples of other programs' files. */
const FOREIGN = ['externalRules', 'services'];

const examples = PAGES.flatMap((page) =>
  findTokens(readPage(page), 'code')
    .filter(({ lang }) => lang === 'yaml')
    .map(({ text }) => ({ page, start: text.split('\n')[0], data: parse(text) })),
).filter(({ data }) => data !== null && !FOREIGN.some((key) => key in data));

test.for(examples)('$page: $start', ({ data }) => {
  const service = Object.values(SCHEMAS).find(({ shape }) => Object.keys(data).every((key) => key in shape));
  if (service) expect(problemsWithSettings(service, data)).toEqual([]);
  else expect(isPackageFile(asPackageFile(data)) ? [] : isPackageFile.errors).toEqual([]);
});

/** An example may leave out keys that a whole file needs. */
function problemsWithSettings(schema, data) {
  return schema.safeParse(data).error?.issues.filter(({ path }) => path[0] in data) ?? [];
}

/** An example may also be a data source, a list of steps, or a plan without its name. */
function asPackageFile(data) {
  if ('sql' in data) return asPackageFile([{ forEach: { dataSource: data } }]);
  if (Array.isArray(data)) return asPackageFile({ root: { testCase: { children: data } } });
  return 'root' in data ? { name: 'Example', ...data } : data;
}
