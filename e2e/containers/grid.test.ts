// One grid serves all these tests, in order, and each leaves it whole.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { call, equals, packageOf, testCase } from '../support/cli-fixture.ts';
import { startGrid } from './container-grid.ts';
import { docker, startContainers } from './containers.ts';

const MB = 2 ** 20;
const AGENTS = { north: {}, south: {}, outbound: { STRIDE_AGENT_CONNECTION: 'outbound' } };
const KEYWORDS = `
  exports.Where = (input, output, session) => output.send({ host: require('os').hostname(), n: (session.n = (session.n ?? 0) + 1) });
  exports.Size = (input, output) => output.send({ bytes: fs.statSync('data').size });
  exports.Hold = async ({ name }) => {
    fs.appendFileSync('/tmp/' + name, 'started\\n');
    while (!fs.existsSync('/tmp/' + name + '-go')) await sleep(20);
  };
  exports.Live = async (input, output, session, properties, { fileUploads }) => {
    fs.writeFileSync('run.log', 'live');
    output.send({ status: (await fileUploads.uploadTextFile('run.log')).transferStatus });
  };
  exports.Orphan = () => require('child_process').execSync('sleep 0.1 >/dev/null 2>&1 &');`;

let containers, grid, all;
beforeAll(async () => {
  ({ all } = containers = await startContainers());
  grid = await startGrid(containers, { agents: AGENTS, proxyVolumeMb: 16 }).catch(async (error) => {
    await containers.saveLogs('start');
    throw error;
  });
});
afterEach(({ task }) => (task.result.state === 'fail' ? containers.saveLogs(task.name) : undefined));
afterAll(() => (grid ?? containers).stop());

const at = (name, ...children) => ({ session: { routing: [{ name }], children } });
const where = (name, n) => call('Where', {}, equals('host', name), equals('n', String(n)));
const everywhere = (...steps) => testCase(...Object.keys(AGENTS).map((name) => at(name, where(name, 1), ...steps)));
const run = (root, files = {}, ...args) => grid.execute(packageOf({ Plan: root }, KEYWORDS, files), ...args);
const expectPassed = ({ exitCode, output }) =>
  expect([exitCode, output]).toEqual([0, expect.stringContaining('1 PASSED')]);
const metric = async (name) =>
  Number(new RegExp(`^${name} (.*)`, 'm').exec((await grid.get('https://proxy:8082/metrics')).text)?.[1]);

/** Starts a session whose second call waits on an agent. `end` lets it go on, and resolves to the run. */
async function hold(agent, ...args) {
  const name = randomBytes(4).toString('hex');
  const ended = run(testCase(at(agent, where(agent, 1), call('Hold', { name }), where(agent, 2))), {}, ...args);
  const starts = async () => (await all[agent].exec('cat', `/tmp/${name}`)).stdout;
  await expect.poll(starts).toBe('started\n');
  return { ended, starts, end: () => all[agent].write({ [`/tmp/${name}-go`]: 'go' }).then(() => ended) };
}

test('calls are routed by attribute, and all agents share one download', async () => {
  const sentByControllers = async () => {
    const read = async (name) =>
      Number((await all[name].exec('cat', '/sys/class/net/eth0/statistics/tx_bytes')).stdout);
    return (await read('controller-1')) + (await read('controller-2'));
  };
  const before = await sentByControllers();
  const lanes = Object.keys(AGENTS).map((name) =>
    testCase(at(name, where(name, 1), call('Size', {}, equals('bytes', String(4 * MB))))),
  );
  expectPassed(await run({ testSet: { threads: 3, children: lanes } }, { 'project/data': randomBytes(4 * MB) }));
  expect(Math.round(((await sentByControllers()) - before) / (4 * MB))).toBe(1);
  expect(await metric('stride_proxy_files_total{outcome="downloaded"}')).toBe(1);
});

test('agents reach only the proxy, which passes their live data on', async () => {
  const address = (
    await docker('inspect', '--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}', all['controller-1'].id)
  ).trim();
  for (const host of ['controller', address])
    expect((await grid.get(`https://${host}:8081/running`, { from: all.north })).status).toMatch(
      /ENOTFOUND|EAI_AGAIN|ENETUNREACH|Timeout/,
    );
  expectPassed(await run(everywhere(call('Live', {}, equals('status', 'COMPLETED')))));
});

test('the outbound agent has no port, and every other door needs TLS and its secret', async () => {
  const statusOf = async (url) => (await grid.get(url, { from: all.proxy })).status;
  const doors = [
    'outbound:8083/running',
    'north:8083/token/list',
    'proxy:8082/grid/file/a/1',
    'controller:8081/grid/token/list',
    'controller:8081/rest/executions',
  ];
  expect(await Promise.all(doors.map((door) => statusOf(`https://${door}`)))).toEqual([
    'ECONNREFUSED',
    401,
    401,
    401,
    401,
  ]);
  expect(await statusOf('http://proxy:8082/running')).toBe('UND_ERR_SOCKET');
  expect((await grid.stride('grid', 'status', '--token=wrong')).output).toContain('API key is missing or wrong');
});

test('services run as no root, and orphans are reaped', async () => {
  for (const name of ['north', 'proxy', 'controller-1', 'cli'])
    expect((await all[name].exec('node', '-p', 'process.getuid()')).stdout).toBe('1000\n');
  expectPassed(await run(testCase(at('north', call('Orphan')))));
  await expect
    .poll(async () => (await all.north.exec('sh', '-c', 'cat /proc/[0-9]*/stat')).stdout)
    .not.toContain('(sleep)');
});

test('a rolling restart of the agents under load fails no call', async () => {
  const steps = { session: { children: [1, 2, 3].map((n) => call('Where', {}, equals('n', String(n)))) } };
  const load = (child, maxDuration) => ({
    threadGroup: { users: 2, iterations: 1e6, maxDuration, pacing: 20, children: [child] },
  });
  let isRestarting = true;
  const results = [];
  // Two lanes of unequal runs, so that there is no moment without load.
  const lanes = [load(steps, 2_000), load(call('Echo'), 2_700)].map(async (root) => {
    while (isRestarting) results.push(await run(root));
  });
  await expect.poll(async () => (await grid.stride('grid', 'status', '--json')).stdout).toContain('heldForMs');
  const exitCodes = [];
  for (const name of Object.keys(AGENTS)) {
    exitCodes.push(await all[name].stop());
    await all[name].start();
  }
  isRestarting = false;
  await Promise.all(lanes);
  expect(exitCodes).toEqual([0, 0, 0]);
  results.forEach(expectPassed);
});

test('a cut network loses no call of the outbound agent, and runs none twice', async () => {
  const session = await hold('outbound');
  await all.outbound.leave('site');
  const ended = session.end();
  await expect.poll(all.outbound.logs).toContain('was cut. Dialling again');
  await all.outbound.join('site');
  expectPassed(await ended);
  expect(await session.starts()).toBe('started\n');
});

test('a full cache volume fails no run', async () => {
  const runWith = async (megabytes) => {
    const bytes = megabytes * MB;
    expectPassed(
      await run(everywhere(call('Size', {}, equals('bytes', String(bytes)))), { 'project/data': randomBytes(bytes) }),
    );
  };
  for (const megabytes of [7, 7, 17]) await runWith(megabytes);
  expect(await metric('stride_cache_events_total{event="evictions"}')).toBeGreaterThan(0);
  expect((await all.proxy.exec('sh', '-c', 'cat /dev/zero > /data/other')).output).toContain('No space left');
  await runWith(8);
  await all.proxy.exec('rm', '/data/other');
});

test('a killed Redis loses no session', async () => {
  const session = await hold('south');
  await all.redis.kill();
  await all.redis.start();
  await sleep(1_000);
  expectPassed(await session.end());
  expectPassed(await run(everywhere()));
});

test('a killed proxy fails the call in flight with its cause, and does not run it again', async () => {
  const session = await hold('north');
  await all.proxy.kill();
  await all.proxy.start();
  expect(await session.ended).toMatchObject({ exitCode: 1, output: expect.stringContaining('did not answer') });
  expect(await session.starts()).toBe('started\n');
  expectPassed(await run(everywhere()));
});

test("a killed agent fails its call, and a killed controller's run is ended by the other", async () => {
  const [onSouth, onNorth] = await Promise.all([
    hold('south'),
    hold('north', '--stepUrl=https://controller-2:8081', '--async'),
  ]);
  await Promise.all([all.south.kill(), all['controller-2'].kill()]);
  expect(await onSouth.ended).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining('got no answer from https://south'),
  });
  const [id] = /^\w{24}/m.exec((await onNorth.ended).stdout);
  const headers = { authorization: `Bearer ${grid.apiKey}` };
  await all.south.start();
  await expect
    .poll(async () => (await grid.get(`https://controller-1:8081/rest/executions/${id}`, { headers })).text)
    .toContain('"result":"TECHNICAL_ERROR"');
  expectPassed(await run(everywhere()));
  expect((await grid.stride('grid', 'status', '--json')).stdout).not.toContain('heldForMs');
});
