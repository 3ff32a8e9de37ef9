import fs from 'node:fs';
import path from 'node:path';
import { XMLParser } from 'fast-xml-parser';
import { expect } from 'vitest';
import { call, equals, packageOf, sequence, testCase, waiting } from '../support/cli-fixture.ts';
import { findFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { serve } from '../support/servers.ts';

const KEYWORDS = `
  exports.Shot = (input, output) => {
    console.log('looking at ' + input.page);
    output.add('total', 79.8).attach({ name: 'page.png', hexContent: Buffer.from('picture of ' + input.page) });
  };
  exports.Crash = () => { throw new Error('Card declined'); };
`;
const named = (nodeName, ...children) => ({ testCase: { nodeName, children } });
const SHOP = packageOf(
  {
    Suite: {
      testSet: {
        children: [
          named('Home', call('Shot', { page: 'home' })),
          named('Cart', call('Shot', { page: 'cart' }, equals('total', '80'))),
          named('Pay', call('Crash')),
        ],
      },
    },
    Other: sequence({ echo: { text: 'hello' } }),
  },
  KEYWORDS,
);
const ALL_TYPES = ['--reportType=junit', '--reportType=json,html', '--reportType=aggregated;output=file,stdout'];

const only = (user, pattern) => {
  const files = findFiles(user.dir, pattern);
  expect(files).toHaveLength(1);
  return files[0];
};
const read = (user, pattern) => fs.readFileSync(only(user, pattern), 'utf8');
const parseXml = (text) => new XMLParser({ ignoreAttributes: false, attributeNamePrefix: '' }).parse(text);

function expectJunit(user) {
  const [suite, other] = parseXml(read(user, /reports\/(\d{8}-\d{6}-\d{6})-junit\/\1-junit\.xml$/)).testsuites
    .testsuite;
  expect([suite, other]).toMatchObject([
    {
      name: 'Suite',
      tests: '3',
      failures: '1',
      errors: '1',
      testcase: [
        { name: 'Home' },
        { name: 'Cart', failure: { message: expect.stringContaining('79.8') } },
        { name: 'Pay', error: { message: 'Card declined' } },
      ],
    },
    { name: 'Other', tests: '1', failures: '0', testcase: { name: 'Other' } },
  ]);
  const attached = suite.testcase.map((one) =>
    [...(one['system-out'] ?? '').matchAll(/\[\[ATTACHMENT\|(.*)]]/g)].map(([, file]) =>
      fs.readFileSync(path.join(user.dir, file), 'utf8'),
    ),
  );
  expect(attached).toEqual([[], ['picture of cart', 'looking at cart\n'], [expect.stringContaining('at ')]]);
  return suite;
}

function expectAggregated(user, stdout) {
  const text = read(user, /reports\/Suite-[\d-]+-aggregated\.txt$/);
  expect(text.split('\n').slice(0, 5)).toEqual([
    'Suite: 1x: TECHNICAL_ERROR',
    ' Home: 1x: PASSED',
    '  Shot: 1x: PASSED > Input={"page":"home"}, Output={"total":79.8}',
    ' Cart: 1x: FAILED',
    '  Shot: 1x: FAILED > Input={"page":"cart"}, Output={"total":79.8}',
  ]);
  expect(stdout).toContain(`${text}\nOther: 1x: PASSED\n Echo: 1x: PASSED > hello\n`);
}

function expectJson(user) {
  const file = only(user, /-report\.json$/);
  const { version, plans } = JSON.parse(fs.readFileSync(file, 'utf8'));
  expect([version, plans.map(({ status, calls }) => [status, calls])]).toEqual([
    1,
    [
      ['TECHNICAL_ERROR', 3],
      ['PASSED', 0],
    ],
  ]);
  const [attachment] = plans[0].root.children[0].children[0].samples[0].call.attachments;
  expect(fs.readFileSync(path.join(file, '../attachments', plans[0].id, attachment.file), 'utf8')).toBe(
    'picture of home',
  );
}

test('a local run writes every kind of report, with attachments', async ({ user }) => {
  user.write(SHOP);
  const { code, stdout } = await user.execute(ALL_TYPES);
  expect(code).toBe(1);
  expectJunit(user);
  expectAggregated(user, stdout);
  expectJson(user);
  expect(stdout).toContain(`Wrote ${path.relative(user.dir, only(user, /-report\.html$/))}\n`);
});

test("a remote run writes the same reports, and Step's routes give them too", async ({
  user,
  startController,
  startAgent,
  onTestFinished,
}) => {
  const controller = await startController({ apiKeys: ['a-key-of-some-length'] });
  await startAgent(controller);
  user.write(SHOP);
  const { code, stdout } = await controller.execute(ALL_TYPES);
  const [link, id] = /http\S+\/#\/executions\/(\w{24})/.exec(stdout);
  expect([code, expectJunit(user).testcase[0]['system-out']]).toEqual([1, link]);
  expectAggregated(user, stdout);
  expectJson(user);

  const route = `/rest/executions/${id}/report`;
  const xml = await controller.request(`${route}/JUNITXML`);
  expect([parseXml(xml.text).testsuite.tests, xml.headers.get('content-disposition')]).toEqual([
    '3',
    expect.stringMatching(/^attachment; filename="[\d-]+-junit\.xml"$/),
  ]);
  expect((await controller.request(`${route}/json`)).json.plans[0].id).toBe(id);
  const refused = [
    `${route}/pdf`,
    '/rest/executions/report/multi/junitzip',
    `/rest/executions/report/multi/junitzip?ids=${id};..`,
  ];
  expect(await Promise.all(refused.map(async (one) => (await controller.request(one)).status))).toEqual([
    404, 400, 404,
  ]);
  expect((await fetch(`${controller.url + route}/html`)).status).toBe(401);

  // Without the one route that is ours, the command takes the controller for Step's.
  const step = await serve(async (request, response, body) => {
    if (request.url.endsWith('/progress')) return response.writeHead(404).end();
    const { authorization, 'content-type': type = '' } = request.headers;
    const answer = await fetch(controller.url + request.url, {
      method: request.method,
      headers: { authorization, 'content-type': type },
      ...(request.method === 'POST' && { body }),
    });
    response.writeHead(answer.status, { 'content-disposition': answer.headers.get('content-disposition') ?? '' });
    return response.end(Buffer.from(await answer.arrayBuffer()));
  });
  onTestFinished(step.close);
  fs.rmSync(path.join(user.dir, 'reports'), { recursive: true });
  const onStep = await user.stride([
    'ap',
    'execute',
    `--stepUrl=${step.url}`,
    '--token=a-key-of-some-length',
    ...ALL_TYPES,
  ]).ended;
  expectJunit(user);
  expectAggregated(user, onStep.stdout);
});

test('a load plan ends with count, errors, rate and percentiles, live measures included', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  await startAgent(controller);
  const keywords = `exports.Buy = (input, output, session, { gcounter }, live) => {
    output.addMeasure('Query', gcounter * 10, { status: gcounter > 95 ? 'FAILED' : 'PASSED' });
    if (gcounter <= 2) live.measures.addMeasure('Streamed', 7);
  };`;
  user.write(packageOf({ Load: { threadGroup: { users: 2, iterations: 50, children: [call('Buy')] } } }, keywords));
  const [local, remote] = [await user.execute(), await controller.execute()];
  for (const { stdout } of [local, remote]) {
    expect(stdout).toMatch(/Measurement +count +errors +rate +mean +p50 +p90 +p95 +p99 +max\n/);
    expect(stdout).toMatch(/\n {2}Buy +100 +0 +[\d.]+\/s /);
    expect(stdout).toMatch(
      /Query \(custom\) +100 +5 \(5\.0%\) +[\d.]+\/s +505 ms +(498|499|50[0-2]) ms +(89[6-9]|90[0-4]) ms .* 1\.0 s\n/,
    );
  }
  expect(remote.stdout).toMatch(/Streamed \(custom\) +2 +0 .* 7\.0 ms\n/);
});

test('a report for a program has standard output to itself', async ({ user }) => {
  user.write({ ...packageOf({ Plan: sequence({ echo: { text: 'hello' } }) }), 'cli.properties': 'reportType=junit' });
  const { stdout, stderr } = await user.execute(['-c', 'cli.properties', '--reportType=JSON; output=stdout']);
  expect(JSON.parse(stdout).plans[0].root.children[0].samples).toMatchObject([{ details: 'hello' }]);
  expect([stderr, findFiles(user.dir, /reports/)]).toEqual([expect.stringContaining('1 plan: 1 PASSED'), []]);
});

test('protected values are in no report', async ({ user }) => {
  const files = packageOf(
    { Plan: testCase(call('Leak', { password: { expression: 'password' } })) },
    'exports.Leak = (input, output) => { console.log(input.password); output.add("was", input.password); throw new Error(input.password); };',
  );
  files['automation-package.yaml'].parameters = [{ key: 'password', value: 'correct-horse', protectedValue: true }];
  user.write(files);
  await user.execute(ALL_TYPES);
  const texts = findFiles(user.dir, /reports.*\.(xml|json|html|txt|log)$/).map((file) => fs.readFileSync(file, 'utf8'));
  expect(texts.map((text) => [text.includes('***password***'), text.includes('correct-horse')])).toEqual(
    Array.from({ length: 6 }, () => [true, false]),
  );
});

test('data that a plan writes back is saved although no report is asked for', async ({ user, startController }) => {
  const children = [{ script: { script: "row.state = 'done'" } }];
  user.write(
    packageOf({ Plan: sequence({ forEach: { dataSource: { csv: { file: 'data/rows.csv' } }, children } }) }, '', {
      'data/rows.csv': 'id,state\n1,new\n',
    }),
  );
  for (const execute of [user.execute, (await startController()).execute]) {
    const [, file] = /^Wrote (reports\/[\d-]+-data\/Plan\/data\/rows\.csv)$/m.exec((await execute()).stdout);
    expect(fs.readFileSync(path.join(user.dir, file), 'utf8')).toBe('id,state\n1,done\n');
  }
});

test('what a plan exports on a controller comes back to the command', async ({ user, startController, startAgent }) => {
  const controller = await startController();
  await startAgent(controller);
  const exported = { export: { value: { expression: 'callReport.attachments' }, file: 'shots', filter: '.*png' } };
  user.write(packageOf({ Plan: testCase(call('Shot', { page: 'home' }, exported)) }, KEYWORDS));
  expect((await controller.execute()).code).toBe(0);
  expect(read(user, /-data\/Plan\/shots\/page\.png$/)).toBe('picture of home');
});

test('an interrupted run still writes its reports, and they do not look as if it had passed', async ({ user }) => {
  const file = path.join(user.root, 'go');
  user.write(packageOf({ First: testCase(call('WaitFor', { file }), call('Echo')), Second: testCase(call('Echo')) }));
  const run = user.begin(['--reportType=junit']);
  await waiting(user);
  run.child.kill('SIGINT');
  await run.printed(/Interrupted/);
  fs.writeFileSync(file, '');
  expect((await run.ended).code).toBe(130);
  expect(parseXml(read(user, /\.xml$/)).testsuites.testsuite).toMatchObject([{ errors: '1' }, { skipped: '1' }]);
});

test('a command that gives up waiting reports the runs that have not ended as errors', async ({
  user,
  startController,
}) => {
  const controller = await startController();
  user.write(
    packageOf({ Slow: sequence({ sleep: { duration: 60_000 } }), Quick: sequence({ echo: { text: 'done' } }) }),
  );
  expect((await controller.execute(['--executionTimeoutS=1', '--reportType=junit'])).code).toBe(1);
  expect(parseXml(read(user, /\.xml$/)).testsuites.testsuite).toMatchObject([
    { testcase: { error: { message: 'The execution had not ended after 1 s.' } } },
    { name: 'Quick', errors: '0' },
  ]);
});

test('reports of earlier runs are not sent to the agent with the package', async ({ user }) => {
  user.write({
    'automation-package.yaml': {
      name: 'flat',
      keywords: [{ Node: { name: 'List', jsfile: '.' } }],
      plans: [{ name: 'Plan', root: testCase(call('List')) }],
    },
    'package.json': {},
    'keywords/list.js':
      "exports.List = (input, output) => output.add('files', require('node:fs').readdirSync('reports'));",
    'reports/mine.txt': '',
    'reports/20260101-120000-000001-report.html': '',
    'reports/20260101-120000-000001-junit/a.xml': '',
  });
  expect((await user.execute(['--reportType=aggregated'])).stdout).toContain('Output={"files":["mine.txt"]}');
});

test('a report that cannot be made is refused before the run, or else fails the command', async ({ user }) => {
  const keywords =
    "exports.Spoil = (input) => { fs.rmSync(input.folder, { recursive: true }); fs.writeFileSync(input.folder, ''); };";
  user.write(packageOf({ Plan: testCase(call('Spoil', { folder: path.join(user.dir, 'reports') })) }, keywords));
  const refusals = [
    [['--local', '--reportType=juint'], "Did you mean 'junit'?"],
    [['--local', '--reportType=junit;output=mail'], 'The report outputs are: file, stdout.'],
    [['--local', '--reportType=junit;to=file'], "unknown setting 'to=file'"],
    [['--local', '--reportType=html', '--reportDir=automation-package.yaml/out'], 'Give another --reportDir.'],
    [['--stepUrl=http://127.0.0.1:9', '--async', '--reportType=junit'], 'Remove --async or --reportType.'],
  ];
  for (const [args, message] of refusals)
    expect(await user.stride(['ap', 'execute', ...args]).ended).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  expect(await user.execute(['--reportType=junit', '--reportType=aggregated'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Plan: 1x: PASSED'),
    stderr: expect.stringContaining('The junit report could not be written'),
  });
});
