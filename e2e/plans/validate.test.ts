import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/cli-fixture.ts';
import { zip } from '../support/files.ts';
import { ROOT } from '../support/processes.ts';

const validate = (user, ...args) => user.stride(['ap', 'validate', ...args]).ended;

const FLAWED = {
  'automation-package.yaml': `name: Shop
fragments: [more.yml]
plansPlainText: [file: a.plan]
keywords: [Node: { name: Pay, jsfile: project }]
schedules: [{ name: Nightly, cron: 0 0 25 * * ?, planName: Buys }]
`,
  'more.yml': `plans:
  - name: Buy
    root:
      testCase:
        children:
          - callKeyword: { keyword: Pai, input: [] }
`,
  'a.plan': 'Pay\nCheck 1 +\n',
  'project/keywords/k.js': "require('node:fs').appendFileSync(process.env.TRACE, 'loaded');",
};

test('all problems of all files are listed with their places, and nothing is run', async ({ user }) => {
  user.write(FLAWED);
  const { code, stdout } = await validate(user);
  expect([code, user.trace()]).toEqual([2, []]);
  expect(stdout.trimEnd().split('\n')).toEqual([
    "more.yml:6:13: error: The package declares no keyword 'Pai'. Did you mean 'Pay'?",
    "more.yml:6:42: error: Unknown key 'input'. Did you mean 'inputs'?",
    expect.stringMatching(/^a\.plan:2:1: error: .*column 4 of: 1 \+/),
    expect.stringContaining("automation-package.yaml:5:13: error: '0 0 25 * * ?' is no cron expression"),
    "automation-package.yaml:5:13: error: The package has no plan 'Buys'. Did you mean 'Buy'?",
    '5 errors in 2 plans, 1 keyword and 0 parameters.',
  ]);
});

test('a zip is validated, as JSON too, and leaves nothing behind', async ({ user }) => {
  fs.writeFileSync(path.join(user.dir, 'p.zip'), zip(FLAWED));
  const { isValid, findings } = JSON.parse((await validate(user, '-p', 'p.zip', '--json')).stdout);
  expect([isValid, findings[0]]).toMatchObject([false, { file: 'p.zip/more.yml', line: 6, severity: 'error' }]);
  expect(fs.readdirSync(user.env.TMPDIR)).toEqual([]);
});

test('warnings fail only with --strict, and -ep declares a variable', async ({ user }) => {
  const root = { sequence: { children: [{ check: { expression: 'env == "QA"' } }] } };
  user.write({ 'automation-package.yaml': { name: 'p', plans: [{ name: 'P', root }] } });
  const runs = await Promise.all(
    [[], ['--strict'], ['--strict', '-ep', 'env=']].map((args) => validate(user, ...args)),
  );
  expect(runs.map(({ code }) => code)).toEqual([0, 2, 0]);
});

test('the example has no problem, and the schema is shipped', async ({ user }) => {
  const run = await validate(user, '--strict', '-p', path.join(ROOT, 'examples/web-shop'));
  expect(run).toMatchObject({ code: 0, stdout: expect.stringMatching(/^No problems in 2 plans/) });
  const { stdout } = await user.stride(['ap', 'schema']).ended;
  expect(JSON.parse(stdout).definitions.sleep.properties.unit.default).toBe('ms');
  expect(fs.readFileSync(path.join(ROOT, 'dist/automation-package.schema.json'), 'utf8')).toBe(stdout);
});

test('the methods of data sets are known, though no source is opened', async ({ user }) => {
  const children = [
    { dataSet: { dataSource: { folder: { folder: '.' } } } },
    {
      script: {
        script: 'dataSet.next().getNameWithoutExtension() + dataSet.nextChunk(2).asJson() + dataSet.addRow([:])',
      },
    },
  ];
  user.write({ 'automation-package.yaml': { name: 'a', plans: [{ name: 'P', root: { sequence: { children } } }] } });
  expect((await validate(user)).stdout).toMatch(/^No problems/);
});
