import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { call, equals, packageOf, testCase } from '../support/cli-fixture.ts';
import { findFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { until } from '../support/processes.ts';

const SECRET = 'tiger"5150\\\nzebra-line';
const LEAK = /tiger|zebra|koala/;
const REPORTS = ['junit', 'aggregated', 'json', 'html'].map((type) => `--reportType=${type};output=file`);

const KEYWORDS = `
  exports.Blab = async (input, output, session, properties, live) => {
    const all = input.key + ' ' + input.pin;
    trace(JSON.stringify([input.key, properties.key, input.pin]));
    console.log(all, { all }, JSON.stringify(properties));
    console.error(all);
    output.add('all', all);
    output.attach({ name: 'dump.json', hexContent: btoa(JSON.stringify({ all })) });
    output.addMeasure(all, 1);
    live.measures.addMeasure('live ' + all, 1);
    live.metrics.registerCounter('count', { all }).increment(1);

    // The file grows in the middle of a value.
    fs.writeFileSync('live.log', 'first ' + all.slice(0, 3));
    const upload = await live.fileUploads.startTextFileUpload('live.log');
    await sleep(300);
    fs.appendFileSync('live.log', all.slice(3));
    await upload.complete();
    session.set('stuck', { close() { throw new Error(all); } });
    if (input.fails) throw new Error(all);
  };`;

function writePackage(user) {
  const input = { key: { expression: 'key' }, pin: { expression: 'row.pin' } };
  const children = [testCase(call('Blab', input, equals('all', 'other'))), call('Blab', { ...input, fails: true })];
  children[0].testCase.continueParentNodeExecutionOnError = true;
  const root = testCase({ forEach: { dataSource: { csv: { file: 'pins.csv', protect: true } }, children } });
  const files = packageOf({ Plan: root }, KEYWORDS, { 'pins.csv': 'pin\nkoala77\n' });
  const parameters = [{ key: 'key', value: SECRET, protectedValue: true }];
  user.write({ ...files, 'automation-package.yaml': { ...files['automation-package.yaml'], parameters } });
}

const filesIn = (folder) =>
  findFiles(folder, /./).filter((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
const leaksIn = (files) => files.filter((file) => LEAK.test(file + fs.readFileSync(file, 'latin1')));

function expectMasked(user, run) {
  expect(user.trace().map((line) => JSON.parse(line))).toEqual(
    Array.from({ length: 2 }, () => [SECRET, SECRET, 'koala77']),
  );
  expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining('***key*** ***row.pin***') });
  expect(run.output).not.toMatch(LEAK);
  const reports = filesIn(path.join(user.dir, 'reports'));
  expect(reports.filter((file) => /\.(xml|txt|html)$|dump\.json$/.test(file)).length).toBeGreaterThan(3);
  expect(leaksIn(reports)).toEqual([]);
}

test("a local run shows no protected value in its output, its agent's log or any report", async ({ user }) => {
  writePackage(user);
  const run = await user.execute(['--debug', ...REPORTS]);
  expect(run.stderr).toMatch(/\[agent\] .*\*\*\*row\.pin\*\*\*/);
  expectMasked(user, run);
});

test('a controller stores none, also of live data that reaches another replica', async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  writePackage(user);
  const other = await startController({ redisUrl: redis.url });
  const controller = await startController({ redisUrl: redis.url, url: other.url, logging: { level: 'debug' } });
  await startAgent(controller);
  const run = await controller.execute(['--verbose', ...REPORTS]);
  expectMasked(user, run);
  expect(run.stdout).toMatch(/Metric +count.*\n +count \{all=\*\*\*key.*\} +2 +2 /);

  await until(() => findFiles(controller.dataDir, /scratch-|protected-/).length === 0);
  const stored = filesIn(controller.dataDir);
  const contentOf = (pattern) =>
    fs.readFileSync(
      stored.find((file) => pattern.test(file)),
      'utf8',
    );
  expect(contentOf(/upload-.*live\.log$/)).toMatch(/^first \*\*\*key\*\*\*.* \*\*\*row\.pin\*\*\*$/s);
  expect(contentOf(/measures-.*\.jsonl$/)).toContain('live ***key*** ***row.pin***');
  expect(contentOf(/metrics-.*\.jsonl$/)).toContain('***key*** ***row.pin***');
  expect(leaksIn(stored)).toEqual([]);
  expect(controller.output + other.output).not.toMatch(LEAK);
});
