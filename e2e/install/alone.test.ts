import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { call, equals, packageOf, test, testCase } from '../support/cli-fixture.ts';
import { writeFiles } from '../support/files.ts';
import { ROOT, start } from '../support/processes.ts';

test("each app's folder runs on its own, configured through the environment alone", async ({ user }) => {
  const apps = ['controller', 'grid-proxy', 'agent', 'cli'];
  expect((await start(process.execPath, ['tools/build-app.mjs', ...apps]).ended).output).toBe('');
  writeFiles(user.root, { secret: 'a-secret\r\n' });
  const run = (app, variables, ...args) => {
    const cwd = path.join(user.root, app);
    fs.cpSync(path.join(ROOT, 'apps', app, 'dist'), cwd, { recursive: true });
    const env = {
      ...user.env,
      STRIDE_BIND_ADDRESS: '127.0.0.1',
      STRIDE_GRID_SECURITY_JWT_SECRET_KEY_FILE: `${user.root}/secret`,
      ...variables,
    };
    const started = start(process.execPath, ['main.js', ...args], { cwd, env });
    onTestFinished(() => void started.child.kill('SIGKILL'));
    return started;
  };
  const urlOf = async (service) => (await service.printed(/listens at (\S+),/))[1];
  const controller = await urlOf(run('controller', { STRIDE_PORT: '0', STRIDE_API_KEYS: '[one, two]' }));
  const proxy = await urlOf(run('grid-proxy', { STRIDE_GRID_URL: controller, STRIDE_GRID_PROXY_PORT: '0' }));
  const agent = run('agent', { STRIDE_GRID_HOST: proxy, STRIDE_PROPERTIES: '{ site: east }', STRIDE_AGENT_PROT: '1' });
  await agent.printed(/STRIDE_AGENT_PROT is no setting. Did you mean STRIDE_AGENT_PORT\?.*Registered/s);

  const typed = {
    'project/keywords/typed.ts':
      'export const Site = (i: unknown, output: any, s: unknown, { site }: any) => output.send({ site });',
  };
  user.write(
    packageOf({ Plan: testCase(call('Site', {}, equals('site', 'east'))) }, '// exports.Site = is in typed.ts', typed),
  );
  const cli = run(
    'cli',
    { STRIDE_STEP_URL: controller, STRIDE_TOKEN: 'two' },
    'ap',
    'execute',
    `--package=${user.dir}`,
  );
  expect(await cli.ended).toMatchObject({ code: 0, stderr: '' });
});

test.for([
  [{ STRIDE_AGENT_PORT: 'http' }, "STRIDE_AGENT_PORT: 'agentPort' must be a whole number."],
  [{ STRIDE_TOKEN_GROUPS: '[{ capacity: -1 }]' }, "STRIDE_TOKEN_GROUPS: 'tokenGroups.0.capacity' must be at least 0."],
  [{ STRIDE_TOKEN_GROUPS: '[{ capacity: 1' }, 'STRIDE_TOKEN_GROUPS:1:15: A quote or bracket is left open'],
  [{ STRIDE_KEY_STORE_PASSWORD_FILE: 'missing' }, 'missing (STRIDE_KEY_STORE_PASSWORD_FILE) cannot be read'],
])('a bad variable is named: %o', async ([env, message], { user }) => {
  expect(await user.stride(['agent'], { env }).ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test('a variable beats the file, key by key, and an argument beats both', async ({ user }) => {
  user.write({ 'proxy.yaml': { gridUrl: 'http://127.0.0.1:1', logging: { format: 'json', level: 'error' } } });
  const env = {
    STRIDE_LOGGING_LEVEL: 'info',
    STRIDE_GRID_URL: 'http://127.0.0.1:2',
    STRIDE_GRID_SECURITY_JWT_SECRET_KEY: '[{ no YAML',
    STRIDE_BIND_ADDRESS: '127.0.0.1',
  };
  await user
    .stride(['proxy', '-f', 'proxy.yaml', '-gridUrl=http://127.0.0.1:3'], { env })
    .printed(/"msg":"The proxy listens at \S+, for the grid at http:\/\/127.0.0.1:3\."/);
});
