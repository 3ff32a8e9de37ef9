import { expect } from 'vitest';
import { call, equals, packageOf, testCase, trace } from '../support/cli-fixture.ts';
import { request, testPlan } from './jmx.ts';
import { test, WITH_JMETER, WITH_K6, WITH_NEITHER } from './tools-fixture.ts';

const KEYWORDS = [
  { K6: { name: 'Load', scriptFile: 'load.js' } },
  { JMeter: { name: 'Old', jmeterTestplan: 'old.jmx' } },
];

function writePackage(user, plans, keywords = KEYWORDS) {
  const files = packageOf(plans, '', {
    'load.js': `import http from 'k6/http'; export default () => http.get('http://127.0.0.1:' + __ENV.port + '/k6/' + __ENV.agent);`,
    'old.jmx': testPlan([request('old', '/jmeter/${agent}')]),
  });
  files['automation-package.yaml'].keywords.push(...keywords);
  user.write(files);
}

test('calls go to the agents that have their tool, also within one session', async ({
  user,
  shop,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  const tools = { none: WITH_NEITHER, a: WITH_K6, b: { ...WITH_JMETER, PATH: process.env.PATH } };
  for (const [agent, env] of Object.entries(tools)) {
    Object.assign(user.env, env);
    await startAgent(controller, { properties: { agent }, attributes: agent === 'b' ? { $k6: 'false' } : {} });
  }
  const { json: tokens } = await controller.request('/grid/token/list');
  const offers = tokens.map(({ token: { attributes } }) => `${attributes.$k6} ${attributes.$jmeter}`);
  expect([...new Set(offers)].toSorted()).toEqual(['false true', 'true undefined', 'undefined undefined']);

  const calls = [trace('first'), call('Load'), call('Old', {}, equals('$.samples[0].label', 'old')), call('Load')];
  writePackage(user, { Plan: testCase(...calls) });
  const run = await controller.execute(['-ep', `port=${shop.port}`]);
  expect(run.code, run.output).toBe(0);
  expect(shop.requests.map(({ url }) => url)).toEqual(['/k6/a', '/jmeter/b', '/k6/a']);
});

test('a grid without the tool says which attribute no agent has', async ({ user, startController, startAgent }) => {
  Object.assign(user.env, WITH_NEITHER);
  const controller = await startController({ noMatchTimeoutMs: 100 });
  await startAgent(controller);
  writePackage(user, { Plan: testCase(call('Load')) });
  expect(await controller.execute()).toMatchObject({ code: 1, output: expect.stringContaining('$k6') });
});

test('a local run without the tools stops before anything runs, and says what to install', async ({ user }) => {
  writePackage(user, { First: testCase(trace('ran')), Second: testCase(call('Load'), call('Old')) });
  const run = await user.execute([], { env: WITH_NEITHER });
  expect(run).toMatchObject({ code: 2, stdout: '' });
  expect(run.stderr).toMatch(/not available for local execution: k6, jmeter\.[^]*put k6 on the PATH[^]*JMETER_HOME/);
  expect(user.trace()).toEqual([]);
  expect((await user.execute(['--includePlans=First'], { env: WITH_NEITHER })).code).toBe(0);
});

test.for(['SoapUI', 'Oryon', 'Cypress'])(
  'a %s keyword is refused by name before anything runs',
  async (type, { user, startController }) => {
    const plans = { First: testCase(trace('ran')), Second: testCase(call('Other')) };
    writePackage(user, plans, [{ [type]: { name: 'Other', anyField: 'x' } }]);
    const refusal = { code: 2, stderr: expect.stringContaining(`The keyword 'Other' is of type ${type},`) };
    expect(await user.execute()).toMatchObject(refusal);
    expect(await (await startController()).execute()).toMatchObject(refusal);
    expect(user.trace()).toEqual([]);
    expect((await user.execute(['--includePlans=First'])).code).toBe(0);
  },
);

test('mistakes in a declaration are named with their place', async ({ user }) => {
  const keywords = [
    { K6: { name: 'A', scriptFile: 'laod.js' } },
    { K6: { name: 'B', scriptFile: 'load.js', vus: 0 } },
    { JMeter: { name: 'C' } },
  ];
  writePackage(user, { Plan: testCase(call('A')) }, keywords);
  const { code, stderr } = await user.execute();
  expect(code).toBe(2);
  expect(stderr).toMatch(
    /yaml:\d+:\d+: The k6 script 'laod.js' does not exist. Did you mean 'load.js'\?[^]*vus[^]*jmeterTestplan/,
  );
});
