import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished } from 'vitest';
import { BASICS, pidIn } from '../support/agent-fixture.ts';
import { bearer } from '../support/mock-grid.ts';
import { isAlive, until } from '../support/processes.ts';
import { get, test } from '../support/proxy-fixture.ts';
import { CERTIFICATE } from '../support/redis.ts';
import { freePort, serve } from '../support/servers.ts';

const SECURE = { gridSecurity: { jwtSecretKey: 'a-secret-of-at-least-thirty-two-bytes' } };

/** Registers a stand-in agent, and resolves to the path under which the proxy serves it. */
async function standIn(proxy, grid, handle) {
  const agent = await serve(handle);
  onTestFinished(agent.close);
  await proxy.register(agent.url);
  return Object.assign(agent, { context: new URL(grid.registrations.at(-1).agentRef.agentUrl).pathname });
}

describe('registration', () => {
  test("is rewritten as by Step's proxy, with no field that a Java grid rejects", async ({ grid, startProxy }) => {
    const proxy = await startProxy({ gridProxyName: 'east' });
    expect((await proxy.register('http://localhost:8082', { cores: 4, $gridProxyName: 'other' })).status).toBe(204);
    await proxy.register('http://localhost');
    expect(grid.registrations[0]).toEqual({
      agentRef: { agentId: 'a', agentUrl: `${proxy.url}/localhost-8082`, localAgentUrl: 'http://localhost:8082' },
      tokens: [{ id: 't', agentid: 'a', attributes: { cores: '4', $gridProxyName: 'east' } }],
    });
    expect(grid.registrations[1].agentRef.agentUrl).toBe(`${proxy.url}/localhost--1`);
  });

  test("gets the grid's own status, and an agent that was refused is not forwarded to", async ({
    grid,
    startProxy,
  }) => {
    const proxy = await startProxy();
    grid.statusOf = { register: 401, maintenance: 500 };
    let calls = 0;
    const { context } = await standIn(proxy, grid, (_, response) => response.end(String(++calls)));
    expect((await proxy.register('http://localhost:1')).status).toBe(401);
    expect((await proxy.request('/grid/token/t/maintenance', { method: 'POST' })).status).toBe(500);
    const refused = await proxy.request(`${context}/token/t/reserve`, { headers: { 'stride-lease': 'none' } });
    expect([refused.text, calls]).toEqual([`No agent '${context.slice(1)}' has registered with this proxy.`, 0]);
    expect(proxy.output).toContain("compare this proxy's gridSecurity.jwtSecretKey");
    await grid.close();
    expect(await proxy.register('http://localhost:1')).toMatchObject({
      status: 502,
      text: expect.stringContaining('ECONNREFUSED'),
    });
    expect((await proxy.register('file:///etc/passwd')).status).toBe(400);
  });
});

describe('calls', () => {
  test('statuses and bodies pass as they are, and only the routes of the protocol do', async ({ grid, startProxy }) => {
    const proxy = await startProxy();
    const seen = [];
    const agent = await standIn(proxy, grid, ({ method, url, headers }, response, body) => {
      seen.push(`${method} ${url} ${headers.cookie ?? ''}${body}`);
      response.writeHead(500, { 'content-type': 'text/plain' }).end('dispose failed');
    });
    const ask = (method, route, body) =>
      proxy.request(agent.context + route, { method, body, headers: { cookie: 'c' } });
    expect(await ask('GET', '/token/a%2Fb/release')).toMatchObject({ status: 500, text: 'dispose failed' });
    await ask('POST', '/token/t/process', 'not JSON');
    await ask('POST', '/token/t/interrupt-execution');
    for (const route of [
      '/shutdown',
      '/token/../process',
      '/token/%2e%2e/process',
      '/token/t/process/../../../shutdown',
    ])
      expect((await ask('POST', route)).status).toBeOneOf([400, 404]);
    expect(seen).toEqual([
      'GET /token/a%2Fb/release ',
      'POST /token/t/process not JSON',
      'POST /token/t/interrupt-execution ',
    ]);

    await agent.close();
    const gone = await ask('POST', '/token/t/process', randomBytes(3e6));
    expect(gone).toMatchObject({ status: 502, headers: { 'stride-not-delivered': '1' } });
    expect(gone.text).toContain(`got no answer from ${agent.url}`);
  });

  test('a call that may have arrived is never marked as safe to repeat', async ({ grid, startProxy }) => {
    const proxy = await startProxy();
    const { context } = await standIn(proxy, grid, (request) => request.socket.destroy());
    const { status, headers } = await proxy.request(`${context}/token/t/process`, { method: 'POST', body: '{}' });
    expect([status, headers['stride-not-delivered']]).toEqual([502, undefined]);
  });

  test('bodies stream both ways', async ({ grid, startProxy }) => {
    const proxy = await startProxy();
    const echo = http.createServer((request, response) => request.pipe(response)).listen(0, '127.0.0.1');
    onTestFinished(() => echo.close().closeAllConnections());
    await once(echo, 'listening');
    await proxy.register(`http://127.0.0.1:${echo.address().port}`);
    const request = http.request(`${grid.registrations[0].agentRef.agentUrl}/token/t/process`, { method: 'POST' });
    request.write('first');
    const [response] = await once(request, 'response');
    expect(String((await once(response, 'data'))[0])).toBe('first');
    const rest = randomBytes(40e6);
    request.end(rest);
    expect(Buffer.concat(await response.toArray()).equals(rest)).toBe(true);
  });

  test('a slow release works, unless agentReleaseTimeout says otherwise', async ({ grid, startProxy }) => {
    const release = async (settings) => {
      const proxy = await startProxy(settings);
      const { context } = await standIn(proxy, grid, (_, response) => setTimeout(() => response.end('{}'), 3_500));
      return { answer: proxy.request(`${context}/token/t/release`) };
    };
    const [patient, limited] = [await release(), await release({ agentReleaseTimeout: 100, workingDir: 'other' })];
    expect((await limited.answer).text).toContain('no answer in 100 ms');
    expect(await patient.answer).toMatchObject({ status: 200, text: '{}' });
  });

  test('proxies chain, with JWT on every hop and TLS', async ({ dir, grid, startProxy, startAgent }) => {
    const env = { NODE_EXTRA_CA_CERTS: CERTIFICATE };
    const tls = {
      ssl: true,
      keyStorePath: CERTIFICATE,
      privateKeyPath: CERTIFICATE.replace('certificate.pem', 'key.pem'),
      keyManagerPassword: 'key-pass',
    };
    const common = { ...SECURE, gridProxyHost: '127.0.0.1' };
    const outer = await startProxy({ ...common, gridProxyName: 'outer' }, { env });
    const inner = await startProxy({ ...common, ...tls, gridUrl: outer.url, workingDir: 'inner' });
    expect(inner.url).toMatch(/^https:/);
    const project = grid.addProject(BASICS);
    const agents = [];
    for (const [workingDir, agentConnection] of [
      ['a', 'inbound'],
      ['b', 'inbound'],
      ['c', 'outbound'],
    ])
      agents.push(await startAgent({ ...SECURE, gridHost: inner.url, workingDir, agentConnection }, { env }));
    for (const [index, agent] of agents.entries()) {
      expect(agent.url.startsWith(`${outer.url}/`)).toBe(true);
      expect((await agent.token(project).call('Pid')).payload.cwd).toContain(`${dir}/${'abc'[index]}/`);
    }
    expect(project.downloads).toBe(1);
    for (const authorization of ['', bearer('another-secret')])
      expect((await agents[0].request('/token/t/reserve', { headers: { authorization } })).status).toBe(401);
    expect((await get(`${outer.url}/grid/file/${project.id}/1`)).status).toBe(401);
    expect((await get(`${outer.url}/stop`, { method: 'POST' })).status).toBe(401);
    expect((await get(`${outer.url}/ready`)).status).toBe(200);
  });

  describe.for(['inbound', 'outbound'])('of an %s agent', (agentConnection) => {
    test('an interruption, and a caller that hangs up, stop the keyword', async ({
      dir,
      grid,
      startProxy,
      startAgent,
    }) => {
      const agent = await startAgent({ gridHost: (await startProxy()).url, agentConnection });
      const project = grid.addProject(BASICS);
      const [first, second] = [await agent.reserve(project, 0), await agent.reserve(project, 1)];
      const hangUp = new AbortController();
      const interrupted = first.call('Sleep', { ms: 60_000, started: `${dir}/1` });
      second.call('Sleep', { ms: 60_000, started: `${dir}/2` }, { signal: hangUp.signal }).catch(() => {});
      const [, pid] = [await pidIn(`${dir}/1`), await pidIn(`${dir}/2`)];
      expect((await first.interrupt()).status).toBe(204);
      expect((await interrupted).error).toContain('interrupted');
      hangUp.abort();
      await until(() => !isAlive(pid));
    });

    test('sessions survive a kill of the proxy, before any heartbeat', async ({ grid, startProxy, startAgent }) => {
      const proxy = await startProxy();
      const agent = await startAgent({ gridHost: proxy.url, agentConnection, registrationPeriod: 600_000 });
      const session = await agent.reserve(grid.addProject(BASICS));
      await session.call('Count');
      await proxy.restart();
      expect((await session.call('Count')).payload).toEqual({ count: 2 });
    });

    test('sessions survive the loss of its volume too', async ({ dir, grid, startProxy, startAgent }) => {
      const proxy = await startProxy();
      const agent = await startAgent({ gridHost: proxy.url, agentConnection, registrationPeriod: 1_000 });
      const session = await agent.reserve(grid.addProject(BASICS));
      await session.call('Count');
      await proxy.restart('SIGKILL', () => fs.rmSync(`${dir}/proxy`, { recursive: true }));
      expect((await session.call('Count')).payload).toEqual({ count: 2 });
    });

    test('a stopping agent posts maintenance, and its last call is answered', async ({
      dir,
      grid,
      startProxy,
      startAgent,
    }) => {
      const agent = await startAgent({ gridHost: (await startProxy()).url, agentConnection });
      const call = agent
        .token(grid.addProject(BASICS))
        .call('Sleep', { ms: 600, started: `${dir}/1`, pad: 'x'.repeat(3e6) });
      await pidIn(`${dir}/1`);
      agent.child.kill();
      expect((await call).payload.pad).toHaveLength(3e6);
      expect((await agent.ended).code).toBe(0);
      expect(grid.requests.filter(({ url }) => url.endsWith('/maintenance'))).toHaveLength(4);
    });
  });
});

describe('operating', () => {
  test.for(['SIGTERM', '/stop'])('%s lets a running call end', async (how, { grid, startProxy }) => {
    const proxy = await startProxy();
    const held = [];
    const { context } = await standIn(proxy, grid, (_, response) => held.push(response));
    const call = proxy.request(`${context}/token/t/process`, { method: 'POST', body: '{}' });
    await until(() => held.length);
    if (how === 'SIGTERM') proxy.child.kill();
    else expect((await proxy.request('/stop', { method: 'POST' })).status).toBe(204);
    await expect.poll(async () => (await proxy.request('/ready')).status).toBe(503);
    const late = await proxy.request(`${context}/token/t/reserve`, { headers: { 'stride-lease': '1 x' } });
    expect(late).toMatchObject({ status: 503, headers: { 'stride-not-delivered': '1' } });
    await sleep(400);
    expect((await proxy.request('/running')).text).toBe('Grid Proxy is running');
    held[0].end('done');
    expect([(await call).text, (await proxy.ended).code]).toEqual(['done', 0]);
  });

  test('without a secret it serves this machine only, and says what to add', async ({ launchProxy, startProxy }) => {
    for (const settings of [{ gridProxyUrl: 'http://proxy.example:8082' }, { bindAddress: '0.0.0.0' }]) {
      const { code, stderr } = await launchProxy(settings).ended;
      expect([code, stderr]).toEqual([2, expect.stringContaining("Add 'gridSecurity: { jwtSecretKey: SECRET }'")]);
    }
    const proxy = await startProxy();
    const upgrade = { connection: 'upgrade', upgrade: 'websocket' };
    for (const headers of [{ host: 'other.example' }, { origin: 'http://other.example' }]) {
      expect((await proxy.request('/stop', { method: 'POST', headers })).status).toBe(403);
      expect((await proxy.request('/grid/tunnel/v1', { headers: { ...headers, ...upgrade } })).status).toBe(403);
    }
  });

  test("it takes its port from gridProxyUrl, and names an agent's key that is no key of its own", async ({
    launchProxy,
    startProxy,
  }) => {
    const gridProxyUrl = `http://localhost:${await freePort()}`;
    expect((await (await startProxy({ gridProxyUrl })).request('/ready')).status).toBe(200);
    const { code, stderr } = await launchProxy({ gridHost: 'http://localhost:1' }).ended;
    expect([code, stderr]).toEqual([2, expect.stringMatching(/GridProxyConf.yaml:\d+:\d+: Unknown key 'gridHost'/)]);
  });
});
