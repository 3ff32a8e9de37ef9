import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { BASICS, pidIn } from '../support/agent-fixture.ts';
import { linesOf } from '../support/files.ts';
import { isAlive, until } from '../support/processes.ts';
import { get, test as base } from '../support/proxy-fixture.ts';
import { startWire } from '../support/wire.ts';

const KEYWORDS = `${BASICS}
  exports.Note = async (input, output, session) => {
    fs.appendFileSync(input.file, input.id + '\\n');
    await sleep(input.ms ?? 0);
    output.send({ id: input.id, count: (session.count = (session.count ?? 0) + 1), pad: input.id.padEnd(input.size ?? 0, input.id) });
  };`;

/** An outbound agent whose way to its proxy is a wire that the test can cut. */
const test = base.extend({
  site: async ({ dir, grid, startProxy, startAgent }, use) => {
    await use(async (settings = {}) => {
      const proxy = await startProxy();
      const wire = await startWire(proxy.url);
      const agent = await startAgent({
        gridHost: wire.url,
        fileServerHost: proxy.url,
        agentConnection: 'outbound',
        ...settings,
      });
      const project = grid.addProject(KEYWORDS);
      const file = `${dir}/notes`;
      const open = async (index) => {
        const session = await agent.reserve(project, index);
        return Object.assign(session, { note: (id, more) => session.call('Note', { file, id, ...more }) });
      };
      return { proxy, wire, agent, open, notes: () => linesOf(file) };
    });
  },
});

function listeningPorts(pid) {
  const own = fs
    .readdirSync(`/proc/${pid}/fd`)
    .flatMap((fd) => (fs.existsSync(`/proc/${pid}/fd/${fd}`) ? fs.readlinkSync(`/proc/${pid}/fd/${fd}`) : []));
  return ['tcp', 'tcp6']
    .flatMap((table) => linesOf(`/proc/${pid}/net/${table}`).map((line) => line.trim().split(/\s+/)))
    .filter((fields) => fields[3] === '0A' && own.includes(`socket:[${fields[9]}]`))
    .map((fields) => parseInt(fields[1].split(':')[1], 16));
}

test('it opens no port, and looks like any agent to the grid', async ({ site }) => {
  const { proxy, agent, open } = await site({ agentPort: 1 });
  expect(agent.registration.agentRef).toEqual({
    agentId: expect.any(String),
    agentType: 'node',
    agentUrl: expect.stringMatching(new RegExp(`^${proxy.url}/[\\w-]+$`)),
  });
  const session = await open(0);
  expect((await session.note('a')).payload.id).toBe('a');
  expect(await session.release()).toEqual({ status: 200, text: '{}' });
  expect([listeningPorts(agent.pid).length, listeningPorts(proxy.pid).length]).toEqual([0, 1]);
});

test('probePort serves probes and metrics, and no calls', async ({ site }) => {
  const { agent } = await site({ probePort: 0, bindAddress: '127.0.0.1', exposeMetrics: true });
  const url = `http://127.0.0.1:${listeningPorts(agent.pid)[0]}`;
  await expect.poll(async () => (await get(`${url}/registered`)).status).toBe(200);
  expect((await get(`${url}/metrics`)).text).toContain('stride_cache_bytes');
  for (const route of [`/token/${agent.registration.tokens[0].id}/reserve`, '/token/list'])
    expect((await get(url + route)).status).toBe(404);
});

test('it does not register where it cannot be called, and says why', async ({ grid, launch, startProxy }) => {
  await launch({ agentConnection: 'outbound' }).printed(/needs Stride's proxy or controller as its gridHost/);
  const proxy = await startProxy({ gridProxyHost: '127.0.0.1', gridSecurity: { jwtSecretKey: 'one' } });
  const settings = { gridHost: proxy.url, workingDir: 'other', gridSecurity: { jwtSecretKey: 'another' } };
  await launch({ ...settings, agentConnection: 'outbound' }).printed(/refused our token/);
  expect([grid.registrations, await proxy.metric('stride_proxy_tunnels')]).toEqual([[], 0]);
});

test('a reply made during a cut is delivered after it, and a call made during it waits', async ({ site }) => {
  const { wire, open, notes } = await site();
  const [first, second] = [await open(0), await open(1)];
  const running = first.note('before', { ms: 200 });
  await until(() => notes().length);
  wire.isDown = true;
  wire.cut();
  const waiting = second.note('during');
  await sleep(800);
  expect(notes()).toEqual(['before']);
  wire.isDown = false;
  expect([(await running).payload.id, (await waiting).payload.id]).toEqual(['before', 'during']);
  expect([(await first.note('after')).payload.count, notes()]).toEqual([2, ['before', 'during', 'after']]);
});

test('a network that falls silent is noticed, and what it swallowed is sent again', async ({ site }) => {
  const { wire, open, notes } = await site();
  const session = await open(0);
  wire.isMute = true;
  const call = session.note('swallowed');
  await sleep(300);
  wire.isMute = false;
  expect([(await call).payload.count, notes()]).toEqual([1, ['swallowed']]);
});

test('after the grace period the call fails, its keyword stops, and other sessions go on', async ({ dir, site }) => {
  const { wire, open } = await site({ reconnectGraceMs: 300 });
  const [first, second] = [await open(0), await open(1)];
  await second.note('a');
  const call = first.call('Sleep', { ms: 60_000, started: `${dir}/pid` });
  const pid = await pidIn(`${dir}/pid`);
  wire.isDown = true;
  wire.cut();
  await expect(call).rejects.toThrow(/502.*not restored within 300 ms/);
  await expect(second.note('lost')).rejects.toThrow(/502.*no longer connected/);
  await until(() => !isAlive(pid));
  wire.isDown = false;
  await expect.poll(async () => (await second.note('b')).payload.count).toBe(2);
});

test('under many cuts every call runs once, and gets its own whole reply', async ({ site }) => {
  const { wire, agent, open, notes } = await site();
  let isCutting = true;
  const sent = [];
  const lanes = [0, 1, 2, 3].map(async (lane) => {
    const session = await open(lane);
    for (let count = 1; isCutting; count++) {
      const [id, size] = [`${lane}-${count};`, count % 5 === lane ? 900_000 : 0];
      sent.push(id);
      const { payload } = await session.note(id, { size, ballast: 'x'.repeat(size) });
      expect([payload.id, payload.count, payload.pad === id.padEnd(size, id)]).toEqual([id, count, true]);
    }
  });
  for (let cuts = 1; cuts <= 25; cuts++) {
    await sleep((cuts * 37) % 60);
    wire.cut();
    await until(() => agent.output.split('with no call lost').length > cuts);
  }
  isCutting = false;
  await Promise.all(lanes);
  expect(notes().toSorted()).toEqual(sent.toSorted());
});

test('a large reply does not hold up other tokens', async ({ site }) => {
  const { wire, open, notes } = await site();
  const [large, small] = [await open(0), await open(1)];
  await small.note('warm');
  wire.bytesPerSecond = 10e6;
  let hasArrived = false;
  const call = large.note('large', { size: 20e6 }).finally(() => (hasArrived = true));
  await until(() => notes().includes('large'));
  await sleep(400);
  for (let count = 0; count < 5; count++) await small.note('small');
  expect(hasArrived).toBe(false);
  expect((await call).payload.pad).toHaveLength(20e6);
});
