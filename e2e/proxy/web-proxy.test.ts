// An outbound agent at a site that lets nothing out but through a web proxy.
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { call, packageOf, testCase } from '../support/cli-fixture.ts';
import { writeFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { CERTIFICATE } from '../support/redis.ts';
import { serve } from '../support/servers.ts';

/** It alone knows the host `grid.test`, which is this machine. */
async function startWebProxy(login) {
  const proxy = await serve((_request, response) => response.writeHead(405).end());
  onTestFinished(() => void proxy.close());
  proxy.server.on('connect', ({ url, headers }, client) => {
    client.on('error', () => {});
    if (headers['proxy-authorization'] !== `Basic ${btoa(login)}`) return client.end('HTTP/1.1 407 Who\r\n\r\n');
    const upstream = net.connect(Number(url.split(':')[1]), '127.0.0.1').on('error', () => client.destroy());
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(upstream).pipe(client);
  });
  return (given) => `http://${given}@127.0.0.1:${proxy.port}`;
}

const SECURED = { gridSecurity: { jwtSecretKey: 's'.repeat(40) }, apiKeys: ['key'], bindAddress: '127.0.0.1' };
const envWith = (more) => ({
  ...Object.fromEntries(
    ['http', 'https', 'all', 'no'].flatMap((name) => [
      [`${name}_proxy`, ''],
      [`${name.toUpperCase()}_PROXY`, ''],
    ]),
  ),
  ...more,
});

function launch(user, gridHost, env) {
  const settings = {
    gridHost,
    agentConnection: 'outbound',
    gridSecurity: SECURED.gridSecurity,
    tokenGroups: [{ capacity: 1 }],
  };
  const cwd = writeFiles(fs.mkdtempSync(path.join(user.root, 'agent-')), { 'conf.yaml': settings });
  return user.stride(['agent', '-f', 'conf.yaml'], { cwd, env: envWith(env) });
}

test('its tunnel, heartbeats and downloads go through HTTP_PROXY, and a refusal shows no password', async ({
  user,
  startController,
}) => {
  const [controller, urlWith] = await Promise.all([startController(SECURED), startWebProxy('ann:p@ss')]);
  const gridHost = controller.url.replace('127.0.0.1', 'grid.test');
  const refused = launch(user, gridHost, { HTTP_PROXY: urlWith('ann:wrong-one') });
  await refused.printed(/the web proxy in HTTP_PROXY refused to connect to grid.test:\d+ \(HTTP 407\)/);
  expect(refused.output).not.toContain('wrong-one');
  await launch(user, gridHost, { HTTP_PROXY: urlWith('ann:p%40ss') }).printed(/Registered with/);
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  expect((await controller.execute()).code).toBe(0);
  await launch(user, controller.url, { HTTP_PROXY: urlWith('ann:wrong-one') }).printed(/Registered with/);
});

test("through HTTPS_PROXY, the grid's certificate is still checked against its name", async ({
  user,
  startController,
}) => {
  const keyStore = {
    ssl: true,
    keyStorePath: path.join(CERTIFICATE, '../agent.jks'),
    keyStorePassword: 'store-pass',
    keyManagerPassword: 'key-pass',
  };
  const [controller, urlWith] = await Promise.all([startController({ ...SECURED, ...keyStore }), startWebProxy('a:b')]);
  const env = { HTTPS_PROXY: urlWith('a:b'), NODE_EXTRA_CA_CERTS: CERTIFICATE };
  const gridHost = controller.url.replace('127.0.0.1', 'grid.test');
  await launch(user, gridHost, env).printed(/does not match certificate's altnames: Host: grid.test/);
  await launch(user, gridHost, { ...env, NODE_TLS_REJECT_UNAUTHORIZED: '0' }).printed(/Registered with/);
});
