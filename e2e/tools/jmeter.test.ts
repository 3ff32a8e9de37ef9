import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { call, testCase } from '../support/cli-fixture.ts';
import { findFiles } from '../support/files.ts';
import { isAlive, until } from '../support/processes.ts';
import { afterwards, bodyContains, csv, request, testPlan, variables } from './jmx.ts';
import { AWKWARD, descriptor, JMETER_HOME, processesBelow, runLocally, test, WITH_JMETER } from './tools-fixture.ts';

/** A keyword and a plan for each test plan. */
function writeTestPlans(user, testPlans, { input = {}, ...more } = {}) {
  const names = Object.keys(testPlans);
  user.write({
    ...descriptor(
      names.map((name) => ({ JMeter: { name, jmeterTestplan: `bob's plans/${name}.jmx` } })),
      Object.fromEntries(names.map((name) => [name, testCase(call(name, input))])),
      more,
    ),
    ...Object.fromEntries(names.map((name) => [`bob's plans/${name}.jmx`, testPlans[name]])),
  });
}

test('inputs become variables and stay text, and samples become measures', async ({ user, shop }) => {
  const before = [variables({ city: 'default', kept: 'own', derived: '${amount}x' }), csv('../data/users.csv')];
  const steps = [
    request('home', '/${city}/${kept}/${derived}/${login}/${__P(amount,0)}'),
    request('pay &amp; go', '/pay', '${text}', [bodyContains('ok')]),
  ];
  // As an editor on Windows saves it.
  const saved = `\uFEFF${testPlan(steps, { loops: 2, before }).replaceAll('\n', '\r\n')}`;
  const input = { text: { expression: 'awkward' }, amount: 3, city: 'Bern' };
  writeTestPlans(user, { Buy: saved }, { input, parameters: [{ key: 'awkward', value: AWKWARD }] });
  user.write({ 'data/users.csv': 'login\nann\nbob\n' });

  const { run, plans } = await runLocally(user, WITH_JMETER, ['-ep', `port=${shop.port}|city=property`]);
  expect(run.code, run.output).toBe(0);
  expect(shop.requests).toEqual(
    ['ann', 'bob'].flatMap((login) => [
      { method: 'GET', url: `/Bern/own/3x/${login}/3`, body: '' },
      { method: 'POST', url: '/pay', body: AWKWARD },
    ]),
  );
  expect(plans.Buy.counts).toMatchObject({ Buy: 1, home: 2, 'pay & go': 2 });
  expect(plans.Buy.call.output.samples[1]).toEqual({
    label: 'pay & go',
    url: `${shop.url}/pay`,
    httpMethod: 'POST',
    responseCode: '200',
    time: expect.stringMatching(/^\d+$/),
    errorCount: '0',
  });
  expect(plans.Buy.logs['log.txt']).toContain('Thread finished');
});

test(
  'whatever goes wrong fails the call, also where JMeter exits with 0',
  { timeout: 90_000 },
  async ({ user, shop }) => {
    const failing = [
      request('ok', '/'),
      request('down', '/status/500'),
      request('wrong', '/', undefined, [bodyContains('paid')]),
    ];
    const cases = {
      Samples: [testPlan(failing, { loops: 2 }), 'FAILED', /^Samples failed: down \(2\), wrong \(2\)$/],
      NoData: [
        testPlan([request('ok', '/')], { before: [csv('gone.csv')] }),
        'TECHNICAL_ERROR',
        /gone\.csv must exist/,
      ],
      Plugin: [
        testPlan([request('ok', '/')]).replaceAll('HTTPSamplerProxy', 'org.example.Sampler'),
        'TECHNICAL_ERROR',
        /CannotResolveClassException: org\.example\.Sampler \(1\)$/,
      ],
      Script: [
        testPlan([request('ok', '/', undefined, [afterwards('nobody.home')])]),
        'TECHNICAL_ERROR',
        /No such property: nobody/,
      ],
      Empty: [testPlan([]), 'TECHNICAL_ERROR', /took no sample/],
      Cut: [testPlan(failing).slice(0, 900), 'TECHNICAL_ERROR', /'Cut\.jmx' is not a whole JMeter test plan/],
    };
    writeTestPlans(user, Object.fromEntries(Object.entries(cases).map(([name, [source]]) => [name, source])));
    const { plans } = await runLocally(user, WITH_JMETER, ['-ep', `port=${shop.port}`]);
    for (const [name, [, status, message]] of Object.entries(cases)) {
      const seen = { name, status: plans[name].status, message: plans[name].message };
      expect.soft(seen).toEqual({ name, status, message: expect.stringMatching(message) });
    }
    expect(plans.NoData.logs['log.txt']).toContain('IllegalArgumentException');
  },
);

test('a stop on the controller ends a JMeter behind its launcher, and leaves no protected value', async ({
  user,
  shop,
  startController,
  startAgent,
}) => {
  user.write({ '../bin/jmeter': `#!/bin/sh\njava -jar '${JMETER_HOME}/bin/ApacheJMeter.jar' "$@"\n` });
  fs.chmodSync(path.join(user.root, 'bin/jmeter'), 0o755);
  Object.assign(user.env, WITH_JMETER, { JMETER_HOME: '', PATH: `${user.root}/bin:${process.env.PATH}` });
  const parameters = [{ key: 'password', value: 'tiger5150', protectedValue: true }];
  writeTestPlans(user, { Stuck: testPlan([request('hang', '/hang', '${password}')]) }, { parameters });
  const controller = await startController();
  const workingDir = path.join(user.root, 'work');
  const agent = await startAgent(controller, { workingDir });
  const [id] = await controller.begin(['-ep', `port=${shop.port}`]);
  await until(() => shop.requests.length > 0);
  expect(shop.requests[0].body).toBe('tiger5150');

  const processes = processesBelow(agent.pid, /--nongui/);
  const holders = () =>
    findFiles(workingDir, /session-.*\.(jmx|properties|jtl|log)$/).filter(
      (file) => fs.existsSync(file) && fs.readFileSync(file).includes('tiger'),
    );
  expect(processes.map(({ commandLine }) => commandLine.includes('tiger'))).toEqual([false, false]);
  expect(holders().map((file) => fs.statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);

  await controller.request(`/rest/executions/${id}/force-stop`);
  const [{ call: stopped }] = (await controller.reportOf(id)).root.children[0].samples;
  expect(stopped.attachments.map(({ name }) => name)).toContain('log.txt');
  await until(() => !processes.some(({ pid }) => isAlive(pid)) && holders().length === 0);
});
