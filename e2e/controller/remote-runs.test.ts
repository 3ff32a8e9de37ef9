import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { call, equals, packageOf, sequence, testCase, trace, waiting } from '../support/cli-fixture.ts';
import { test } from '../support/grid-fixture.ts';
import { serve } from '../support/servers.ts';

const withoutTimes = (text) => text.replace(/[\d.]+ m?s\)/g, ')').replace(/ at http\S+| +rate .*| +[\d.]+\/s .*/g, '');

test('a remote run prints what a local one does, and exits as it does', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  await startAgent(controller);
  const load = { threadGroup: { users: 2, iterations: 3, children: [call('Echo')], after: { steps: [call('Echo')] } } };
  const plans = {
    Good: load,
    Wrong: testCase(call('Echo', { n: 1 }, equals('n', '2'))),
    Thrown: sequence(call('Throw')),
  };
  user.write(
    packageOf(
      plans,
      'exports.Throw = (i, output) => { console.log("before"); output.add("map", new Map()); throw new Error("no"); };',
    ),
  );
  const [local, remote] = [await user.execute(), await controller.execute()];
  expect([remote.code, remote.stderr, withoutTimes(remote.stdout)]).toEqual([
    1,
    local.stderr,
    withoutTimes(local.stdout),
  ]);
  expect(remote.stdout).toContain('3 plans: 1 TECHNICAL_ERROR, 1 FAILED, 1 PASSED');
  expect(await controller.states()).toEqual(['FREE', 'FREE']);
});

test('filters, parameters and routing reach the right agent, and a plan that fits none is told why', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController({ noMatchTimeoutMs: 200 });
  await Promise.all(
    ['linux', 'mac'].map((os) => startAgent(controller, { attributes: { os }, properties: { agent: os } })),
  );
  const on = (...routing) => ({ callKeyword: { keyword: 'Where', routing } });
  const plans = {
    Both: { categories: ['A'], ...testCase(on({ os: 'mac' }), on({ os: 'lin.*' }), on({ os: 'mac' })) },
    Nowhere: testCase(on({ os: 'linux' }, { browser: 'firefox' })),
  };
  user.write(
    packageOf(
      plans,
      "exports.Where = (i, o, session, p) => trace([p.agent, (session.n = (session.n ?? 0) + 1), p['a.b'], p.user].join());",
    ),
  );
  expect((await controller.execute(['--includeCategories=A', '-ep', 'a.b=c', '--stepUser=tester'])).code).toBe(0);
  expect(user.trace()).toEqual(['mac,1,c,tester', 'linux,1,c,tester', 'mac,2,c,tester']);
  expect((await controller.execute(['--excludePlans=Both'])).stdout).toContain(
    '1 agent has $agenttype=node, os=linux, none has browser=firefox.',
  );
  expect(await controller.execute(['--includePlans=None'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('The filters leave no plan to run.'),
  });
});

test('a bad package is refused with its file and line, and a controller that is away is named', async ({
  user,
  startController,
}) => {
  const controller = await startController({ maxUploadSizeMb: 1 });
  user.write({
    'automation-package.yaml': 'name: a\nplan: []',
    'not.zip': 'text',
    'big.zip': Buffer.alloc(3 * 2 ** 20),
  });
  expect(await controller.execute(['-p', 'big.zip'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('maxUploadSizeMb'),
  });
  expect(await controller.execute(['-p', 'not.zip'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not a zip archive'),
  });
  expect(await controller.execute()).toMatchObject({
    code: 2,
    stderr: "Error: automation-package.yaml:2:1: Unknown key 'plan'. Did you mean 'plans'?\n",
  });
  controller.child.kill('SIGTERM');
  expect([(await controller.ended).code, fs.readdirSync(path.join(controller.dataDir, 'replicas'))]).toEqual([0, []]);
  expect(await controller.execute()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`The controller at ${controller.url} did not answer: connect ECONNREFUSED`),
  });
});

test('--wrapIntoTestSet makes one execution, whose plans run as test cases on the threads asked for', async ({
  user,
  startController,
  startAgent,
}) => {
  const [controller, file] = [await startController(), path.join(user.root, 'go')];
  await startAgent(controller);
  const keywords = 'exports.Count = (i, output, session) => output.add("n", (session.n = (session.n ?? 0) + 1));';
  user.write(
    packageOf(
      {
        A: testCase(call('WaitFor', { file })),
        B: sequence(call('WaitFor', { file }), call('Count'), call('Count', {}, equals('n', '2'))),
      },
      keywords,
    ),
  );
  const run = controller.stride(['ap', 'execute', '--wrapIntoTestSet', '--numberOfThreads=2']);
  await waiting(user, 2);
  fs.writeFileSync(file, '');
  expect(await run.ended).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^PASSED test .*\n {2}A: PASSED.*\n {2}B: PASSED.*^1 plan: 1 PASSED/ms),
  });
});

const STOPPABLE = (file) =>
  packageOf({
    Plan: {
      testCase: {
        children: [call('Echo'), call('WaitFor', { file }), trace('never')],
        after: { steps: [trace('after')] },
      },
    },
  });

test('any replica shows the progress of a run, stops it, and has its result', async ({
  user,
  startReplicas,
  startAgent,
}) => {
  const [owner, other] = await startReplicas();
  await startAgent(other);
  user.write(STOPPABLE(path.join(user.root, 'never')));
  const [id] = await owner.begin();
  const ask = async (route = '') => (await other.request(`/rest/executions/${id}${route}`)).json;
  await expect
    .poll(() => ask('/progress'))
    .toEqual({ progress: { calls: 1, failures: 0, running: ['WaitFor'], warnings: [] } });
  expect(await ask()).toMatchObject({ id, description: 'Plan', status: 'RUNNING', result: null });
  expect((await other.stride(['ap', 'stop', '0'.repeat(24), id]).ended).code).toBe(2);
  expect((await ask()).status).toBe('ABORTING');
  await other.stride(['ap', 'stop', '--force', id]).ended;
  await expect
    .poll(ask)
    .toMatchObject({ status: 'ENDED', result: 'INTERRUPTED', importResult: { successful: true }, lifecycleErrors: [] });
  expect(await ask('/reportnodes-with-errors?skip=0&limit=10')).toMatchObject([
    { _class: expect.any(String), error: { msg: expect.stringContaining('interrupted') } },
  ]);
  expect([user.trace(), await other.states()]).toEqual([
    ['waiting', 'after'],
    ['FREE', 'FREE'],
  ]);
});

test('Ctrl-C stops the executions, and --executionTimeoutS only stops waiting for them', async ({
  user,
  startController,
  startAgent,
}) => {
  const [controller, file] = [await startController(), path.join(user.root, 'go')];
  await startAgent(controller);
  user.write(STOPPABLE(file));
  const interrupted = controller.stride(['ap', 'execute']);
  await waiting(user);
  interrupted.child.kill('SIGINT');
  expect(await controller.execute(['--executionTimeoutS=1'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/within 1 s, and go on.*stride ap stop \w{24}/),
  });
  fs.writeFileSync(file, '');
  expect(await interrupted.ended).toMatchObject({ code: 130, stdout: expect.stringContaining('INTERRUPTED Plan') });
  await expect
    .poll(async () => (await controller.request('/rest/executions')).json.map(({ result }) => result))
    .toEqual(['PASSED', 'INTERRUPTED']);
});

test('SIGTERM lets a run end, takes no new one, and ends one that outlasts the wait with that cause', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController({ gracefulShutdownTimeout: 3_000 });
  await startAgent(controller);
  const file = path.join(user.root, 'go');
  user.write(
    packageOf({
      Short: testCase(call('WaitFor', { file })),
      Long: testCase(call('WaitFor', { file: `${file}-never` })),
    }),
  );
  const ids = await controller.begin();
  await waiting(user, 2);
  controller.child.kill('SIGTERM');
  await expect.poll(async () => (await controller.request('/ready')).status).toBe(503);
  expect((await controller.execute()).stderr).toContain('The controller is stopping.');
  fs.writeFileSync(file, '');
  expect((await controller.ended).code).toBe(0);
  const [short, long] = await Promise.all(ids.map((await startController()).reportOf));
  expect([short.status, long.status, long.failures.at(-1).message]).toEqual([
    'PASSED',
    'TECHNICAL_ERROR',
    'The controller was stopped before this execution had ended.',
  ]);
});

test('grid status, drain and resume show and change agents, as text and as JSON', async ({
  user,
  startController,
  startAgent,
}) => {
  const [controller, file] = [await startController(), path.join(user.root, 'go')];
  const grid = (...args) => controller.stride(['grid', ...args]).ended;
  expect((await grid('status')).stdout).toBe('No agent is connected.\n');
  const agent = await startAgent(controller, { attributes: { os: 'linux' } });
  user.write(packageOf({ Busy: { threadGroup: { users: 3, children: [call('WaitFor', { file })] } } }));
  const [id] = await controller.begin();
  await waiting(user, 2);
  expect((await grid('status')).stdout).toMatch(
    /^AGENT +URL +FREE +IN USE.*\n\w{8} +http\S+ +0 +2 +0 +0 +0 +os=linux \$agenttype=node\nWaiting: 1 request for \$agenttype=node, the oldest for/,
  );
  expect(JSON.parse((await grid('status', '--json')).stdout).agents).toMatchObject([
    { url: agent.url, holders: [{ name: 'Busy' }, { name: 'Busy' }] },
  ]);
  expect(await grid('drain', 'elsewhere')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("No agent is named 'elsewhere'"),
  });

  const draining = grid('drain', agent.url, '--wait', '--json');
  await expect.poll(controller.states).toEqual(['MAINTENANCE_REQUESTED', 'MAINTENANCE_REQUESTED']);
  fs.writeFileSync(file, '');
  expect(JSON.parse((await draining).stdout).agents[0].tokens).toMatchObject({ MAINTENANCE: 2, FREE: 0 });
  await controller.post(
    `/grid/token/${(await controller.request('/grid/token/list')).json[0].token.id}/error/add`,
    'broken',
  );
  expect((await grid('status')).stdout).toMatch(/Error on \w{8}: broken/);
  expect(JSON.parse((await grid('resume', '--all', '--json')).stdout).agents[0].tokens).toMatchObject({
    MAINTENANCE: 0,
    ERROR: 0,
  });
  expect((await controller.reportOf(id)).status).toBe('PASSED');
});

test("against a server with only Step's routes, the command polls, and reports the errors of a failed run", async ({
  user,
  onTestFinished,
}) => {
  const [requests, id] = [[], 'a'.repeat(24)];
  let version = { major: 3, minor: 30, revision: 0 };
  const step = await serve((request, response, body) => {
    requests.push({ route: `${request.method} ${request.url}`, headers: request.headers, body: String(body) });
    const polls = requests.filter(({ route }) => route === `GET /rest/executions/${id}`).length;
    const answer = {
      'GET /rest/controller/version': version,
      'PUT /rest/automation-packages': { id: 'task', ready: false },
      'GET /rest/async/task': {
        id: 'task',
        ready: true,
        error: null,
        result: { status: 'UPDATE_DELAYED', id, warnings: ['careful'] },
      },
      'POST /rest/automation-packages/execute': [id],
      [`GET /rest/executions/${id}`]: {
        description: 'Checkout',
        status: polls < 3 ? 'RUNNING' : 'ENDED',
        result: 'FAILED',
        importResult: { successful: true },
      },
      [`GET /rest/executions/${id}/reportnodes-with-errors?skip=0&limit=10`]: [{ error: { msg: 'Out of stock' } }],
    }[requests.at(-1).route];
    response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer));
  });
  onTestFinished(step.close);
  user.write(packageOf({ Plan: testCase({ forEach: {} }) }));
  const stride = (...args) =>
    user.stride(['ap', ...args, `--stepUrl=${step.url}/`, '--token=key', '--projectName=shop']).ended;
  expect(await stride('deploy')).toMatchObject({ code: 1, stderr: expect.stringContaining('Add --force') });
  expect(await stride('deploy', '--force', '--tokenSelectionCriteria=os=linux')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`UPDATE_DELAYED ${id}`),
    stderr: expect.stringContaining('careful'),
  });
  expect(requests.at(-2)).toMatchObject({
    headers: { authorization: 'Bearer key', 'step-project': 'shop' },
    body: expect.stringMatching(/filename="package.stz".*name="tokenSelectionCriteria"\s+\{"os":"linux"\}/s),
  });
  version = { ...version, minor: 31 };
  expect(await stride('execute', '--includePlans=Checkout')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAILED Checkout.*error +Out of stock/ms),
  });
  expect(requests.find(({ route }) => route.startsWith('POST')).body).toMatch(
    /name="executionParams".*application\/json.*PlanByIncludedNamesFilter","includedNames":\["Checkout"\]/s,
  );
});

test('a command that follows a run gets every result from a controller that is stopping', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  await startAgent(controller);
  const file = path.join(user.root, 'go');
  const quick = Object.fromEntries(['B', 'C', 'D', 'E'].map((name) => [name, testCase(call('Echo'))]));
  user.write(packageOf({ A: testCase(call('WaitFor', { file })), ...quick }));
  const run = controller.execute();
  await waiting(user);
  controller.child.kill('SIGTERM');
  await controller.printed(/Draining/);
  fs.writeFileSync(file, '');
  expect(await run).toMatchObject({ code: 0, stdout: expect.stringContaining('5 PASSED') });
  expect((await controller.ended).code).toBe(0);
});

test('a wrong stepUrl is explained', async ({ user, startController }) => {
  const { url } = await startController();
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  const errorAt = async (wrong) => (await user.stride(['ap', 'execute', `--stepUrl=${wrong}`]).ended).stderr;
  expect(await errorAt(`${url}/rest`)).toContain('without /rest');
  expect(await errorAt(url.replace('http', 'https'))).toContain('it speaks http, not https');
});
