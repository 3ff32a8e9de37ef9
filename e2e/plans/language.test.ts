import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { call, packageOf, sequence, testCase, trace } from '../support/cli-fixture.ts';
import { findFiles, zip } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { until } from '../support/processes.ts';

const code = (expression) => ({ expression });

const PACKAGE = {
  'automation-package.yaml': `
schemaVersion: 1.0.0
name: Orders
fragments: [parts/*.yml]
plansPlainText: [file: text/*.plan]
plans:
  - name: Old load
    root:
      threadGroup:
        users: 2
        iterations: { expression: rounds }
        children:
          - beforeThread: { children: [callKeyword: { keyword: Count }] }
          - synchronized: { children: [callKeyword: { keyword: Count }] }
          - afterThread: { children: [callKeyword: { keyword: Count, children: [callPlan: { selectionAttributes: [name: Counted] }] }] }
          - performanceAssert: { measurementName: Count, aggregator: COUNT, comparator: EQUALS, expectedValue: 10 }
`,
  'parts/keywords.yml': `
parameters:
  - { key: rounds, value: 1 }
  - { key: rounds, value: 3, activationScript: 'env == "QA"' }
keywords:
  - Node: { name: Count, jsfile: project }
  - Node: { name: Record, jsfile: project }
  - Composite:
      name: Price
      plan: { root: { sequence: { children: [return: { output: [total: { expression: input.count * 3 }] }] } } }
`,
  'parts/plans.yml': `
plans:
  - name: Counted
    categories: [Helper]
    root: { sequence: { children: [assert: { actual: count, operator: EQUALS, expected: 5 }] } }
  - name: Rows
    root:
      testSet:
        children:
          - forEach:
              dataSource: { csv: { file: data/orders.csv } }
              children:
                - callKeyword: { keyword: Price, inputs: [count: { expression: row.count.toInteger() }] }
                - callKeyword:
                    keyword: Record
                    inputs: [item: { expression: row.item }, total: { expression: previous.total }]
                    children:
                      - export: { value: { expression: callReport.attachments }, file: out, prefix: { expression: '"$gcounter-"' } }
                      - check: { expression: output.total.toInteger() < 10 }
  - name: Retry in a fresh session
    root:
      testCase:
        children:
          - retryIfFails:
              maxRetries: 2
              gracePeriod: 1
              releaseTokens: true
              children: [callKeyword: { keyword: Count, children: [check: { expression: output.count == 2 }] }]
`,
  'text/a.plan': 'Price count="ab"\nAssert Set all = total\nRecord all="${all}"\nAssert all = "ababab"\n',
  'text/b.plan': 'Echo nowhere\n',
  'data/orders.csv': '\uFEFFitem;count\r\n"tea; green";2\r\nkettle;4\r\n',
  'project/package.json': {},
  'project/keywords/k.js': `
    exports.Count = (input, output, session) => output.add('count', (session.count = (session.count ?? 0) + 1));
    exports.Record = (input, output) => {
      require('node:fs').appendFileSync(process.env.TRACE, JSON.stringify(input) + '\\n');
      output.attach({ name: 'note.txt', hexContent: btoa('noted') });
      output.send(input);
    };`,
};

const verdictsOf = ({ stdout }) =>
  stdout
    .match(/^(PASSED|FAILED|TECHNICAL_ERROR) [^(]+/gm)
    .map((line) => line.trim())
    .sort();

test('a folder run here and a zip run on a controller give the same inputs and verdicts', async ({
  user,
  startController,
  startAgent,
}) => {
  user.write(PACKAGE);
  const args = ['-ep', 'env=QA', '--excludeCategories=Helper'];
  const verdicts = [
    'FAILED Retry in a fresh session',
    'FAILED Rows',
    'PASSED Old load',
    'PASSED a.plan',
    'TECHNICAL_ERROR b.plan',
  ];
  const inputs = ['{"all":"ababab"}', '{"item":"kettle","total":"12"}', '{"item":"tea; green","total":"6"}'];

  const local = await user.execute(args);
  expect([local.code, verdictsOf(local), user.trace().sort()]).toEqual([1, verdicts, inputs]);
  expect(local.stdout).toContain('text/b.plan:1');
  expect(fs.readdirSync(path.join(user.dir, 'out')).sort()).toEqual(['1-note.txt', '2-note.txt']);

  fs.rmSync(user.env.TRACE);
  fs.writeFileSync(path.join(user.root, 'p.zip'), zip(PACKAGE));
  const controller = await startController();
  await startAgent(controller, { capacity: 5 });
  const remote = await controller.execute([...args, '--package=../p.zip']);
  expect([remote.code, verdictsOf(remote), user.trace().sort()]).toEqual([1, verdicts, inputs]);
  expect(findFiles(controller.dataDir, /exports\/out\/\d-note\.txt$/)).toHaveLength(2);
  await until(() => findFiles(controller.dataDir, /orders\.csv$/).length === 0);
});

test('more users than tokens get through a lock', async ({ user }) => {
  const children = [{ synchronized: { children: [call('Echo')] } }];
  user.write(packageOf({ Plan: { threadGroup: { users: 4, iterations: 3, children } } }));
  expect(await user.execute(['--localAgentMaxTokens=2'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('12 calls'),
  });
});

test('a keyword is found by a computed name, and a plan file runs by itself', async ({ user }) => {
  user.write(packageOf({ Plan: testCase(call({ name: code('"Tra" + "ce"') }, { text: 'found' })) }));
  user.write({ 'one.yml': { name: 'Alone', root: sequence({ check: { expression: 'n == "1"' } }) } });
  expect([(await user.execute()).code, user.trace()]).toEqual([0, ['found']]);
  expect(await user.execute(['-p', 'one.yml', '-ep', 'n=1'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('PASSED Alone'),
  });
});

test("a deployment's attributes select keywords and scope parameters", async ({
  user,
  startController,
  startAgent,
}) => {
  const files = packageOf({ Plan: testCase(call({ application: 'Shop', name: 'Trace' }, { text: code('zone') })) });
  const parameters = [{ key: 'zone', value: 'north', scope: 'APPLICATION', scopeEntity: 'Shop' }];
  user.write({ ...files, 'automation-package.yaml': { ...files['automation-package.yaml'], parameters } });
  const controller = await startController();
  await startAgent(controller);
  const { stdout } = await controller.stride(['ap', 'deploy', '--keywordsAttributes=application=Shop']).ended;
  const {
    json: [id],
  } = await controller.post(`/rest/automation-packages/execute/${stdout.split(' ')[1]}`, {});
  expect([(await controller.reportOf(id)).status, user.trace()]).toEqual(['PASSED', ['north']]);
});

test('Ctrl-C ends a loop that never waits, and after still runs', async ({ user }) => {
  const endless = { while: { children: [{ set: { key: 'a', value: 'b' } }] } };
  user.write(
    packageOf({ Plan: { sequence: { children: [trace('began'), endless], after: { steps: [trace('after')] } } } }),
  );
  const run = user.begin();
  await until(() => user.trace().length > 0);
  run.child.kill('SIGINT');
  expect([(await run.ended).code, user.trace()]).toEqual([130, ['began', 'after']]);
});
