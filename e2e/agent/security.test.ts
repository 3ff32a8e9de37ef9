// TLS, the secret, and what keywords are given. F101, F108 and so on number the fault cases.
import fs from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { bearer } from '../support/mock-grid.ts';

const SECRET = 'c2VjcmV0LW9mLWF0LWxlYXN0LTMyLWJ5dGVzLWxvbmc=';
const SECURED = { gridSecurity: { jwtSecretKey: SECRET } };

describe('security', () => {
  const store = (name) => path.join(import.meta.dirname, 'key-stores', name);
  const passwords = { keyStorePassword: 'store-pass', keyManagerPassword: 'key-pass' };
  test.for([
    ['JKS', { keyStorePath: store('agent.jks') }],
    ['PKCS12', { keyStorePath: store('pkcs12-named.jks') }],
    ['PEM', { keyStorePath: store('certificate.pem'), privateKeyPath: store('key.pem') }],
  ])(
    'F101 TLS is served from %s, and wrong passwords refuse the start',
    async ([, keyStore], { launch, startAgent }) => {
      const wrong = await launch({ ssl: true, ...keyStore, keyStorePassword: 'hunter2', keyManagerPassword: 'hunter2' })
        .ended;
      expect([wrong.code, wrong.output.includes('hunter2'), wrong.stderr]).toEqual([
        2,
        false,
        expect.stringContaining(`${keyStore.keyStorePath} cannot be used`),
      ]);
      const { url } = await startAgent({ ssl: true, ...keyStore, ...passwords });
      const ca = fs.readFileSync(store('certificate.pem'));
      const response = await new Promise((resolve, reject) =>
        https.get(`${url}/running`, { ca }, resolve).on('error', reject),
      );
      expect(response.resume().statusCode).toBe(200);
    },
  );

  test('F109 with a secret, only a valid HS256 token passes, and the agent signs its own requests', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent(SECURED);
    const ask = async (authorization) =>
      (await agent.request(`/token/${agent.token().id}/reserve`, { headers: { authorization } })).text;
    const now = Math.floor(Date.now() / 1000);
    expect(await ask('')).toBe('{"error":"Missing or invalid Authorization header"}');
    for (const header of ['Bearer x', bearer('other'), bearer(SECRET, {}, 'none'), bearer(SECRET, { nbf: now + 99 })])
      expect(await ask(header)).toBe('{"error":"Invalid token"}');
    const shortLived = bearer(SECRET, { exp: now + 3 });
    expect([await ask(bearer(SECRET, {})), await ask(shortLived)]).toEqual(['{}', '{}']);
    await expect.poll(() => ask(shortLived)).toBe('{"error":"Token expired"}');
    expect((await fetch(`${agent.url}/running`)).status).toBe(200);

    await agent.token(grid.addProject(BASICS)).call('Echo');
    expect(grid.requests.map(({ url }) => url.split('/')[2])).toEqual(expect.arrayContaining(['register', 'file']));
    for (const { headers } of grid.requests) {
      const claims = JSON.parse(Buffer.from(headers.authorization.split('.')[1], 'base64url'));
      expect([headers.authorization, claims.exp - claims.iat]).toEqual([bearer(SECRET, claims), 3600]);
    }
  });

  test('F108 without a secret it says so, and keeps its control routes from web pages', async ({ startAgent }) => {
    const agent = await startAgent();
    await agent.printed(/No gridSecurity.jwtSecretKey is set/);
    for (const [route, method] of [['/token/list'], ['/pre-stop'], ['/shutdown', 'POST']]) {
      expect((await agent.request(route, { method, headers: { origin: 'http://page.example' } })).status).toBe(403);
    }
    const open = await startAgent({ workingDir: 'other', gridSecurity: { allowUnauthenticated: true } });
    expect((await open.request('/token/list', { headers: { origin: 'http://page.example' } })).status).toBe(200);
    expect(open.output).not.toContain('jwtSecretKey');
  });

  const SHOW = {
    'package.json': { scripts: { postinstall: 'env > install-env && touch "$HOME"' } },
    'keywords/k.js': `${BASICS} exports.K = (i, output) => { fs.writeFileSync('own', ''); output.send({ uid: process.getuid(), env: process.env, installEnv: fs.readFileSync('install-env', 'utf8') }); };`,
  };

  test("F110 keywords and installs do not see the agent's secret, nor more than an allow-list", async ({
    grid,
    startAgent,
  }) => {
    const env = { GRID_SECRET: SECRET, SHOP: 'north', OTHER: 'x' };
    const show = async (settings) => {
      const agent = await startAgent(
        { gridSecurity: { jwtSecretKey: '${GRID_SECRET}' }, ...settings },
        { env, secret: SECRET },
      );
      return (await agent.token(grid.addProject(SHOW)).call('K')).payload;
    };
    const all = await show({});
    expect([all.env.SHOP, all.env.OTHER, JSON.stringify(all).includes(SECRET)]).toEqual(['north', 'x', false]);
    const listed = await show({
      workingDir: 'other',
      agentForker: { allowedEnvironment: ['SHOP', 'npm_config_cache'] },
    });
    expect([listed.env.SHOP, listed.env.OTHER, listed.installEnv.includes('OTHER=')]).toEqual([
      'north',
      undefined,
      false,
    ]);
  });

  // Only root can start a process as another user.
  test.runIf(process.getuid() === 0)(
    "F110 with a separate user, keywords cannot read the agent's configuration",
    async ({ dir, grid, startAgent }) => {
      fs.chmodSync(dir, 0o755);
      const agent = await startAgent(
        { ...SECURED, agentForker: { user: { uid: 65_534, gid: 65_534 } } },
        { env: { npm_config_cache: '' } },
      );
      fs.chmodSync(`${dir}/AgentConf.yaml`, 0o600);
      const session = await agent.reserve(grid.addProject(SHOW));
      expect(await session.call('K')).toMatchObject({ error: undefined, payload: { uid: 65_534 } });
      expect((await session.call('Read', { file: `${dir}/AgentConf.yaml` })).error).toContain('EACCES');
    },
  );
});
