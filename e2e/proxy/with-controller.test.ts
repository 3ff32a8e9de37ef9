import fs from 'node:fs';
import { expect } from 'vitest';
import { call, equals, packageOf, testCase, waiting } from '../support/cli-fixture.ts';
import { test } from '../support/grid-fixture.ts';
import { bearer } from '../support/mock-grid.ts';
import { until } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';
import { startWire } from '../support/wire.ts';

const OUTBOUND = { agentConnection: 'outbound' };
const KEYWORDS = `
  exports.Count = (input, output, session) => output.add('n', (session.n = (session.n ?? 0) + 1));
  exports.Live = async (input, output, session, properties, { measures, fileUploads }) => {
    measures.addMeasure('look', 1);
    fs.writeFileSync('run.log', 'line\\n'.repeat(100000));
    await fileUploads.uploadTextFile('run.log');
  };`;
const counted = (n) => call('Count', {}, equals('n', String(n)));
const session = (...children) => ({ session: { children } });

test('a run is routed by proxy, and its live data goes through it', async ({
  user,
  startController,
  startProxy,
  startAgent,
}) => {
  const port = await freePort();
  const controller = await startController({ port, url: 'http://127.0.0.1:1', exposeMetrics: true });
  const grid = { url: `http://127.0.0.1:${port}` };
  await startAgent(await startProxy(grid, { gridProxyName: 'east' }), OUTBOUND);
  user.write(
    packageOf(
      { Live: testCase({ session: { routing: [{ $gridProxyName: 'east' }], children: [call('Live')] } }) },
      KEYWORDS,
    ),
  );
  const run = await user.stride(['ap', 'execute', `--stepUrl=${grid.url}`]).ended;
  expect(run).toMatchObject({ code: 0, stderr: '' });
  const read = async (route) => (await fetch(grid.url + route)).text();
  const execution = `/rest/executions/${JSON.parse(await read('/rest/executions'))[0].id}`;
  expect(await read(`${execution}/measures`)).toContain('"look"');
  const [upload] = JSON.parse(await read(`${execution}/attachments`));
  expect(await read(`${execution}/attachments/${upload}`)).toHaveLength(500_000);

  expect(await read('/metrics')).toMatch(/^stride_cache_entries 1$.*event="misses"\} 1$/ms);
  expect((await user.stride(['cache', 'status', controller.dataDir]).ended).stdout).toMatch(/^test\/project.zip +1 /m);
});

test.for(['inbound', 'outbound'])(
  'a proxy restarts under load on an %s agent, and no call fails',
  async (agentConnection, { user, startController, startProxy, startAgent }) => {
    const controller = await startController();
    const settings = { gridProxyPort: await freePort(), workingDir: `${user.root}/proxy` };
    const proxy = await startProxy(controller, settings);
    await startAgent(proxy, { agentConnection, capacity: 8 });
    const calls = Array.from({ length: 300 }, (_, index) => counted(index + 1));
    const load = (step) => ({
      threadGroup: { users: 2, iterations: 3, children: [call('Trace', { text: 'x' }), step] },
    });
    user.write(
      packageOf({ Sessions: load(session(...calls)), Alone: testCase(...calls.map(() => call('Echo'))) }, KEYWORDS),
    );
    const run = controller.stride(['ap', 'execute']);
    await until(() => user.trace().length);
    proxy.child.kill();
    expect([(await proxy.ended).code, run.code]).toEqual([0, undefined]);
    await startProxy(controller, settings);
    expect(await run.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('2 PASSED') });
  },
);

test.for(['inbound', 'outbound'])(
  'calls go to another agent when an %s one behind a proxy is killed',
  async (agentConnection, { user, startController, startProxy, startAgent }) => {
    const controller = await startController();
    const proxy = await startProxy(controller);
    const [dead] = [await startAgent(proxy, { agentConnection }), await startAgent(proxy, { agentConnection })];
    dead.child.kill('SIGKILL');
    await dead.ended;
    user.write(
      packageOf(
        { A: { threadGroup: { users: 4, children: [counted(1)] } }, B: testCase(call('Echo'), call('Echo')) },
        KEYWORDS,
      ),
    );
    expect(await controller.execute()).toMatchObject({ code: 0 });
  },
);

test("an agent dials the controller itself, and Step's clients can call it there", async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController({
    bindAddress: '127.0.0.1',
    apiKeys: ['key'],
    gridSecurity: { jwtSecretKey: 'secret' },
  });
  const agent = await startAgent(controller, OUTBOUND);
  user.write(packageOf({ Plan: testCase(session(counted(1), counted(2), call('Live'))) }, KEYWORDS));
  expect(await controller.execute()).toMatchObject({ code: 0, stderr: '' });

  const [{ agent: listed, token }] = (await controller.request('/grid/token/list')).json;
  const headers = { authorization: bearer('secret') };
  const route = `${listed.agentUrl.slice(controller.url.length)}/token/${token.id}/reserve`;
  expect((await controller.request(route)).status).toBe(401);
  expect((await controller.request(route, { headers })).json).toEqual({});
  await controller.request(route.replace('reserve', 'release'), { headers });
  agent.child.kill();
  await agent.ended;
  await expect.poll(() => fs.readdirSync(`${controller.dataDir}/tunnels`)).toEqual([]);
});

test('any replica calls an outbound agent, also after a load balancer has moved it', async ({
  user,
  startReplicas,
  startAgent,
}) => {
  const [first, second] = await startReplicas();
  const balancer = await startWire(first.url);
  const agent = await startAgent(balancer, OUTBOUND);
  const wait = (name) => call('WaitFor', { file: `${user.root}/${name}` });
  user.write(packageOf({ Plan: testCase(session(counted(1), wait('go'), counted(2))) }, KEYWORDS));
  const run = second.execute();
  await waiting(user);
  balancer.target = second.url;
  balancer.cut();
  await agent.printed(/with no call lost/);
  fs.writeFileSync(`${user.root}/go`, '');
  expect(await run).toMatchObject({ code: 0 });

  first.child.kill('SIGKILL');
  await first.ended;
  expect(await second.execute()).toMatchObject({ code: 0 });
  expect(user.trace()).toEqual(['waiting', 'waiting']);
});

test('an outbound agent that is killed or cut off is soon not offered, directly or behind proxies, until it is back', async ({
  startController,
  startProxy,
  startAgent,
}) => {
  const controller = await startController();
  const farProxy = await startProxy(await startProxy(controller));
  const wire = await startWire(controller.url);
  const agents = await Promise.all(
    [controller, farProxy, wire, controller].map((grid) => startAgent(grid, { ...OUTBOUND, capacity: 1 })),
  );
  expect(await controller.states()).toHaveLength(4);
  for (const { child } of agents.slice(0, 2)) child.kill('SIGKILL');
  wire.isDown = true;
  wire.cut();
  await expect.poll(controller.states).toEqual(['FREE']);
  wire.isDown = false;
  await expect.poll(controller.states).toEqual(['FREE', 'FREE']);
});
