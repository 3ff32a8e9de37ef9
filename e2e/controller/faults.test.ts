// No token is granted twice and none is lost, whatever dies.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { call, equals, packageOf, sequence, testCase, waiting } from '../support/cli-fixture.ts';
import { test } from '../support/grid-fixture.ts';
import { callBody } from '../support/mock-grid.ts';
import { until } from '../support/processes.ts';
import { freePort, serve } from '../support/servers.ts';

const KEYWORDS = `
  exports.Open = (input, output, session) => session.set('browser', { close: () => trace('released') });
  exports.Count = async (input, output, session) => { await sleep(input.ms ?? 0); output.add('n', (session.n = (session.n ?? 0) + 1)); };`;
const held = (user) =>
  packageOf(
    { Plan: testCase(call('Open'), call('WaitFor', { file: path.join(user.root, 'go') }), call('Count')) },
    KEYWORDS,
  );

test('a reserve or a call that an agent turns down, or that cannot reach it, is tried on another token', async ({
  user,
  startController,
  startAgent,
  onTestFinished,
}) => {
  const controller = await startController();
  let refusals = 0;
  const draining = await serve(
    (_request, response) => (refusals++, response.writeHead(503).end('The agent is draining, and takes no new work.')),
  );
  onTestFinished(draining.close);
  for (const [agentId, agentUrl] of [
    ['dead', `http://127.0.0.1:${await freePort()}`],
    ['draining', draining.url],
  ]) {
    const tokens = [1, 2, 3].map((n) => ({ id: agentId + n, agentid: agentId, attributes: { $agenttype: 'node' } }));
    await controller.post('/grid/register', { agentRef: { agentId, agentUrl }, tokens });
  }
  await startAgent(controller);
  user.write(
    packageOf({
      InSessions: { threadGroup: { users: 4, children: [call('Echo')] } },
      Alone: sequence(call('Echo'), call('Echo'), call('Echo')),
    }),
  );
  expect(await controller.execute()).toMatchObject({ code: 0 });
  expect(refusals).toBeGreaterThan(0);
  await expect.poll(controller.states).toEqual(Array(8).fill('FREE'));
});

test('an agent that is killed ends its run with that cause, and its restart at the same URL replaces its tokens', async ({
  user,
  startController,
  startAgent,
}) => {
  const [controller, agentPort] = [await startController(), await freePort()];
  const agent = await startAgent(controller, { agentPort });
  user.write(held(user));
  const run = controller.stride(['ap', 'execute']);
  await waiting(user);
  agent.child.kill('SIGKILL');
  expect(await run.ended).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`The agent at ${agent.url} did not answer: other side closed`),
  });
  await startAgent(controller, { agentPort, capacity: 1 });
  expect(await controller.states()).toEqual(['FREE']);
  fs.writeFileSync(path.join(user.root, 'go'), '');
  expect((await controller.execute()).code).toBe(0);
});

test('an agent that freezes ends its run when it expires, also on a replica that it never talked to', async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  const settings = { redisUrl: redis.url, agentTtlMs: 2_000 };
  const [first, second] = [await startController(settings), await startController(settings)];
  const agent = await startAgent(first);
  user.write(held(user));
  const run = second.stride(['ap', 'execute']);
  await waiting(user);
  agent.child.kill('SIGSTOP');
  expect((await run.ended).stdout).toContain('The agent stopped sending heartbeats, and its sessions are lost.');
  agent.child.kill('SIGCONT');
  await expect.poll(second.states).toEqual(['FREE', 'FREE']);
});

test('a replica that is killed has its run ended with that cause, its session released and its token freed', async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  const settings = { redisUrl: redis.url, leaseMs: 2_000 };
  const [doomed, survivor] = [await startController(settings), await startController(settings)];
  await startAgent(survivor);
  user.write(held(user));
  const [id] = await doomed.begin();
  await waiting(user);
  await sleep(2_500);
  expect(await survivor.states()).toEqual(['FREE', 'IN_USE']);
  doomed.child.kill('SIGKILL');
  expect(await survivor.reportOf(id)).toMatchObject({
    status: 'TECHNICAL_ERROR',
    calls: 1,
    failures: [{ message: expect.stringContaining('controller that ran this execution was killed') }],
  });
  await expect
    .poll(async () => [await survivor.states(), user.trace()])
    .toEqual([
      ['FREE', 'FREE'],
      ['waiting', 'released'],
    ]);
});

test('a lone controller that is killed and started again ends its run, and the command that waited is told', async ({
  user,
  startController,
  startAgent,
}) => {
  const port = await freePort();
  const doomed = await startController({ port });
  await startAgent(doomed);
  user.write(
    packageOf(
      {
        Plan: {
          testCase: {
            children: [call('Open'), { sequence: { pacing: 600_000, children: [call('Trace', { text: 'waiting' })] } }],
          },
        },
      },
      KEYWORDS,
    ),
  );
  const run = doomed.stride(['ap', 'execute']);
  await Promise.all([waiting(user), run.printed(/Running/)]);
  doomed.child.kill('SIGKILL');
  await doomed.ended;
  await startController({ port });
  expect(await run.ended).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('was killed or lost before it ended'),
  });
  await expect.poll(user.trace).toEqual(['waiting', 'released']);
});

test("a replica that was frozen past its lease cannot touch the next holder's session", async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  const settings = { redisUrl: redis.url, leaseMs: 1_500 };
  const [frozen, other] = [await startController(settings), await startController(settings)];
  await startAgent(other, { capacity: 1 });
  const [early, late] = ['early', 'late'].map((name) => path.join(user.root, name));
  const plan = (file) => testCase(call('Count'), call('WaitFor', { file }), call('Count', {}, equals('n', '2')));
  user.write(packageOf({ Early: plan(early), Late: plan(late) }, KEYWORDS));
  const [earlyId] = await frozen.begin(['--includePlans=Early']);
  await waiting(user);
  frozen.child.kill('SIGSTOP');
  fs.writeFileSync(early, '');
  const [lateId] = await other.begin(['--includePlans=Late']);
  await waiting(user, 2);
  frozen.child.kill('SIGCONT');
  expect((await other.reportOf(earlyId)).failures[0].message).toMatch(
    /This session has ended|lease on this session's token ran out/,
  );
  fs.writeFileSync(late, '');
  expect((await other.reportOf(lateId)).status).toBe('PASSED');
});

test('an agent refuses a late reserve, call, interruption or release of an earlier lease', async ({
  startController,
  startAgent,
}) => {
  const controller = await startController();
  const { url } = await startAgent(controller);
  const [{ token }] = (await controller.request('/grid/token/list')).json;
  const send = async (action, lease) => {
    const post = /process|interrupt/.test(action) && { method: 'POST', body: JSON.stringify(callBody({}, 'K')) };
    return (await fetch(`${url}/token/${token.id}/${action}`, { ...post, headers: { 'stride-lease': lease } })).status;
  };
  expect(await send('reserve', '200 b')).toBe(200);
  for (const action of ['reserve', 'process', 'interrupt-execution', 'release'])
    expect(await send(action, '100 a')).toBe(409);
  expect([await send('process', '200 b'), await send('release', '200 b'), await send('process', '200 b')]).toEqual([
    200, 200, 409,
  ]);
});

test('Redis restarted empty under load fails no session, grants no held token, and keeps maintenance', async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  const settings = { redisUrl: redis.url, leaseMs: 2_500 };
  const replicas = [await startController(settings), await startController(settings)];
  await Promise.all(replicas.map((replica) => startAgent(replica)));
  const drained = await startAgent(replicas[0], { capacity: 1 });
  await replicas[0].stride(['grid', 'drain', drained.url]).ended;
  const selection = { matchTimeout: 0, noMatchTimeout: 0 };
  const { token } = (await replicas[1].post('/grid/token/select', selection)).json;

  // A token that was granted twice would lose one of the two sessions, and so its count.
  const counting = (ms) =>
    testCase(call('Count', { ms }), call('Trace', { text: 'session' }), call('Count', { ms }, equals('n', '2')));
  user.write(
    packageOf(
      {
        Load: { threadGroup: { users: 3, iterations: 0, maxDuration: 7_000, children: [counting(20)] } },
        Long: counting(3_000),
      },
      KEYWORDS,
    ),
  );
  const ids = [...(await replicas[0].begin()), ...(await replicas[1].begin(['--includePlans=Load']))];
  await until(() => user.trace().length > 5);
  await redis.kill();
  await expect.poll(async () => (await replicas[0].request('/ready')).status).toBe(503);
  await redis.start();
  const before = user.trace().length;

  const reports = await Promise.all(ids.map(replicas[1].reportOf));
  expect(reports.map(({ status, failures }) => [status, failures])).toEqual(ids.map(() => ['PASSED', []]));
  expect(user.trace().length).toBeGreaterThan(before + 5);
  await expect.poll(replicas[0].states).toEqual(['FREE', 'FREE', 'FREE', 'IN_USE', 'MAINTENANCE']);
  await replicas[0].post('/grid/token/return', token.id);
  expect(await replicas[1].states()).toEqual(['FREE', 'FREE', 'FREE', 'FREE', 'MAINTENANCE']);
});

test('agents that are stopped one after another under load fail no call', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  let agent = await startAgent(controller);
  const steps = [testCase(call('Count'), call('Count', {}, equals('n', '2')))];
  const alone = {
    sequence: { children: Array.from({ length: 40 }, () => ({ sequence: { pacing: 100, children: [call('Echo')] } })) },
  };
  user.write(
    packageOf(
      { Sessions: { threadGroup: { users: 3, iterations: 0, maxDuration: 5_000, children: steps } }, Alone: alone },
      KEYWORDS,
    ),
  );
  const run = controller.stride(['ap', 'execute']);
  for (let round = 0; round < 2; round++) {
    const [old, next] = [agent, await startAgent(controller)];
    await sleep(500);
    old.child.kill('SIGTERM');
    await old.ended;
    agent = next;
  }
  expect(await run.ended).toMatchObject({ code: 0 });
});

test('while Redis is down, a run names it as the cause, and the other metrics are still served', async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  const controller = await startController({
    redisUrl: redis.url,
    leaseMs: 500,
    busyTimeoutMs: 300,
    noMatchTimeoutMs: 300,
    exposeMetrics: true,
  });
  await startAgent(controller);
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  await redis.kill();
  expect(await controller.execute()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Redis at \S+ cannot be used/),
  });
  const { text } = await controller.request('/metrics');
  expect(text).toContain('stride_executions_total{result="TECHNICAL_ERROR"} 1');
  expect(text).not.toMatch(/^stride_grid_(agents|tokens)/m);
});

test('a replica with another dataDir is refused while the first lives, and so is a Redis URL that would mislead', async ({
  user,
  redis,
  startController,
}) => {
  const settings = { redisUrl: redis.url, leaseMs: 1_000 };
  const first = await startController(settings);
  user.write({ 'conf.yaml': { ...settings, port: 0 } });
  const errorWith = async (...args) => (await user.stride(['controller', '-f', 'conf.yaml', ...args]).ended).stderr;
  expect(await errorWith()).toContain('Replicas must share one dataDir');
  expect(await errorWith(`-redisUrl=${redis.url}/99`)).toContain('DB index is out of range');
  expect(await errorWith(`-redisUrl=${redis.url}/abc`)).toContain('must be redis://');
  expect(await errorWith(`-redisUrl=redis://:a%b@127.0.0.1:${redis.port}`)).toContain('% written as %25');
  expect(await errorWith('-apiKeys=abc')).toContain('-apiKeys= is no override');
  first.child.kill('SIGKILL');
  await startController({ ...settings, dataDir: path.join(user.root, 'other') });
});
