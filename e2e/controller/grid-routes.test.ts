// The /grid routes, as Step's remote Java clients call them.
import fs from 'node:fs';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { call, packageOf, testCase } from '../support/cli-fixture.ts';
import { findFiles, writeFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { bearer } from '../support/mock-grid.ts';
import { freePort } from '../support/servers.ts';

const AGENT = { agentId: 'agent-one-id', agentUrl: 'http://127.0.0.1:9', agentType: 'node' };
const register = (controller, ids = ['t1']) =>
  controller.post('/grid/register', {
    agentRef: AGENT,
    tokens: ids.map((id) => ({ id, agentid: AGENT.agentId, attributes: { cores: 4 }, selectionPatterns: null })),
  });
const select = (controller, more = {}, signal) =>
  controller.post(
    '/grid/token/select',
    { attributes: null, interests: {}, matchTimeout: 5_000, noMatchTimeout: 50, tokenOwner: null, ...more },
    { signal },
  );

describe('tokens', () => {
  test('are listed, selected, failed, maintained, returned and invalidated in the form that Java reads', async ({
    startController,
  }) => {
    const controller = await startController();
    expect((await register(controller)).status).toBe(204);
    const tokenOwner = { _class: 'step.grid.GenericTokenWrapperOwner', user: 'a' };
    const record = {
      token: { id: 't1', agentid: AGENT.agentId, attributes: { cores: '4' }, selectionPatterns: {} },
      agent: AGENT,
      tokenHealth: { tokenWrapperOwner: null, errorMessage: null, exception: null },
      state: 'IN_USE',
      currentOwner: tokenOwner,
      attributes: { cores: '4' },
      interests: {},
    };
    expect(
      (await select(controller, { tokenOwner, interests: { cores: { selectionPattern: '\\d', must: true } } })).json,
    ).toEqual(record);
    expect([
      (await controller.request('/grid/token/list')).json,
      (await controller.request('/grid/agent/list')).json,
    ]).toEqual([[record], [AGENT]]);

    const after = async (method, route, body) =>
      [(await controller.post(`/grid/token/${route}`, body, { method })).status, ...(await controller.states())].join();
    expect(await after('POST', 't1/error/add', 'it "broke"')).toBe('204,ERROR');
    expect((await controller.request('/grid/token/list')).json[0].tokenHealth).toEqual({
      tokenWrapperOwner: tokenOwner,
      errorMessage: 'it "broke"',
      exception: null,
    });
    expect(await after('DELETE', 't1/error')).toBe('204,IN_USE');
    expect(await after('POST', 't1/maintenance')).toBe('204,MAINTENANCE_REQUESTED');
    expect(await after('DELETE', 't1/maintenance')).toBe('204,MAINTENANCE_REQUESTED');
    expect(await after('POST', 'return', 't1')).toBe('204,MAINTENANCE');
    expect(await after('DELETE', 't1/maintenance')).toBe('204,FREE');
    for (const route of ['x/maintenance', 'x/error/add']) expect(await after('POST', route, 'x')).toBe('500,FREE');
    expect([await after('POST', 'return', 'x'), await after('POST', 'invalidate', 't1')]).toEqual(['204,FREE', '204']);
    expect(await select(controller)).toMatchObject({
      status: 500,
      text: expect.stringContaining('Not able to find any agent token matching'),
    });
    expect((await controller.post('/grid/register', { agentRef: { agentId: 'x' } })).status).toBe(400);
  });

  test('a caller that hangs up while waiting is forgotten, and takes no token with it', async ({ startController }) => {
    const controller = await startController({ exposeMetrics: true });
    await register(controller);
    await select(controller);
    const caller = new AbortController();
    select(
      controller,
      { matchTimeout: 0, interests: { cores: { selectionPattern: '4', must: true } } },
      caller.signal,
    ).catch(() => {});
    const metrics = async () => (await controller.request('/metrics')).text;
    await expect.poll(metrics).toContain('stride_grid_queue_depth{criteria="cores=4"} 1');
    expect((await metrics()).split('\n')).toEqual(
      expect.arrayContaining([
        'stride_grid_tokens{state="IN_USE"} 1',
        'stride_grid_agents 1',
        'stride_grid_wait_seconds_count 1',
      ]),
    );
    caller.abort();
    await expect.poll(metrics).not.toContain('stride_grid_queue_depth{');
    await controller.post('/grid/token/return', 't1');
    expect(await controller.states()).toEqual(['FREE']);
  });
});

describe('files', () => {
  const upload = async (controller, query, name, content) => {
    const body = new FormData();
    body.set('file', new Blob([content]), name);
    return (await controller.request(`/grid/file/register?${query}`, { method: 'POST', body })).json;
  };

  test('one that is registered at one replica is served by another, until it is unregistered', async ({
    startReplicas,
  }) => {
    const [first, second] = await startReplicas();
    const file = await upload(first, 'type=dir&cleanable=true', '../my shop', 'zip bytes');
    expect(file).toEqual({
      file: 'my_shop.zip',
      versionId: { fileId: expect.any(String), version: expect.any(String) },
      directory: true,
    });
    const download = () => second.request(`/grid/file/${file.versionId.fileId}/${file.versionId.version}`);
    const [served, content] = [await download(), await second.post('/grid/file/content', file.versionId)];
    expect([served, content].map(({ text, headers }) => [text, headers.get('content-disposition')])).toEqual([
      ['zip bytes', 'attachment; filename = my_shop.zip; type = dir'],
      ['zip bytes', 'attachment; filename="my_shop.zip"'],
    ]);
    const statuses = [
      await first.post('/grid/file/release', file),
      await first.post('/grid/file/unregister', file.versionId),
      await download(),
    ];
    expect(statuses.map(({ status }) => status)).toEqual([204, 204, 500]);
    expect((await second.request('/grid/file/x/..%2F..%2Fformat.json')).status).toBe(500);
  });

  test('only one that is cleanable expires', async ({ startController }) => {
    const controller = await startController({
      fileManagerConfiguration: { cleanupTimeToLiveMinutes: 0, cleanupFrequencyMinutes: 0.001 },
    });
    const files = [
      await upload(controller, 'type=file&cleanable=true', 'a.jar', 'a'),
      await upload(controller, 'type=file&cleanable=false', 'b.jar', 'b'),
    ];
    // A file counts as in use for eight seconds after it was touched.
    await sleep(9_000);
    const statuses = await Promise.all(
      files.map(async ({ versionId }) => (await controller.post('/grid/file/content', versionId)).status),
    );
    expect(statuses).toEqual([500, 200]);
  });
});

describe('safe defaults', () => {
  const SECRET = 'a-secret-of-at-least-thirty-two-bytes';
  const statusWith = (url, headers) =>
    new Promise((resolve) => http.get(url, { headers }, (response) => resolve(response.resume().statusCode)));

  test('with no configuration it listens on loopback, and refuses a foreign Host or Origin', async ({ user }) => {
    const port = await freePort();
    const run = user.stride(['controller', `-port=${port}`]);
    await run.printed(/listens at http:\/\/127\.0\.0\.1.*package\/stride-data\. It serves this machine only/);
    await expect(fetch(`http://127.0.0.2:${port}/running`)).rejects.toThrow();
    for (const route of ['/grid/token/list', '/rest/executions']) {
      const ask = (headers) => statusWith(`http://127.0.0.1:${port}${route}`, headers);
      const strangers = [
        { host: `evil.example:${port}` },
        { origin: 'http://evil.example' },
        { origin: 'null' },
        { 'sec-fetch-site': 'cross-site' },
      ];
      expect(await Promise.all([{}, { host: `localhost:${port}` }, ...strangers].map(ask))).toEqual([
        200, 200, 403, 403, 403, 403,
      ]);
    }
  });

  test.for([
    [{}, "Add 'gridSecurity: { jwtSecretKey: SECRET }' and 'apiKeys: [KEY]' to the configuration"],
    [{ gridSecurity: { jwtSecretKey: SECRET } }, "Add 'apiKeys: [KEY]' to the configuration"],
    [{ apiKeys: ['key'] }, "Add 'gridSecurity: { jwtSecretKey: SECRET }' to the configuration"],
    [{ apiKeys: [''] }, "'apiKeys' cannot be empty"],
  ])('with %j, listening wider is refused with the line to add', async ([settings, message], { user }) => {
    user.write({ 'conf.yaml': { port: 0, bindAddress: '0.0.0.0', ...settings } });
    expect(await user.stride(['controller', '-f', 'conf.yaml']).ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });

  test('allowUnauthenticated lets any Host in', async ({ startController }) => {
    const { url } = await startController({ bindAddress: '127.0.0.1', gridSecurity: { allowUnauthenticated: true } });
    expect(await statusWith(`${url}/rest/executions`, { host: 'controller:8081' })).toBe(200);
  });

  test('the secret guards /grid and the keys guard /rest, a run works with both, and neither is logged or stored', async ({
    user,
    startController,
    startAgent,
  }) => {
    const controller = await startController({
      bindAddress: '127.0.0.1',
      gridSecurity: { jwtSecretKey: SECRET },
      apiKeys: ['key-one', 'key-two'],
      logging: { level: 'trace' },
    });
    const statuses = (route) =>
      Promise.all(
        ['', 'Bearer key-two', bearer(SECRET)].map((authorization) =>
          statusWith(controller.url + route, { authorization }),
        ),
      );
    expect(await statuses('/grid/token/list')).toEqual([401, 401, 200]);
    for (const route of ['/rest/executions', '/rest/automation-packages', '/rest/grid/status'])
      expect(await statuses(route)).toEqual([401, 200, 401]);
    expect(await statuses('/ready')).toEqual([200, 200, 200]);

    await startAgent(controller);
    user.write(packageOf({ Plan: testCase(call('Echo')) }));
    expect(await user.stride(['ap', 'execute', `-u`, controller.url]).ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('with --token'),
    });
    const run = await controller.execute(['-ep', 'password=hunter2', '--verbose']);
    expect(run.code).toBe(0);
    const stored = findFiles(controller.dataDir, /\.jsonl?$/).map((file) => fs.readFileSync(file, 'utf8'));
    expect([run.output, controller.output, ...stored].join()).not.toMatch(new RegExp(`${SECRET}|key-one|hunter2`));
  });
});

test('a step.properties configures it, and a bad value in one is named', async ({ user }) => {
  const port = await freePort();
  writeFiles(user.dir, {
    'step.properties': `port=8080\r\ndb.host=localhost\r\ngrid.port = ${port} \r\ngrid.ttl=500\r\ngrid.client.max.string.length.bytes=1\r\nstride.dataDir=data\r\nstride.gridSecurity.allowUnauthenticated=false`,
    'bad.properties': 'grid.ttl=soon\nstride.bogus=1',
  });
  const run = user.stride(['controller', '-config=step.properties']);
  await run.printed(
    new RegExp(`ignored: grid.client.max.string.length.bytes.\n.*:${port}, with its data in .*/data\\.`),
  );
  await fetch(`http://127.0.0.1:${port}/grid/register`, {
    method: 'POST',
    body: JSON.stringify({ agentRef: AGENT, tokens: [] }),
  });
  await run.printed(/The agent agent-one-id stopped sending heartbeats/);
  expect(await user.stride(['controller', '-f', 'bad.properties']).ended).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(
      /bad.properties: grid.ttl must be a whole number.\n.*bad.properties: stride.bogus is no setting/,
    ),
  });
});
