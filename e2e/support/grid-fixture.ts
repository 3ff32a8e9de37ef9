import fs from 'node:fs';
import path from 'node:path';
import { test as base } from './cli-fixture.ts';
import { writeFiles } from './files.ts';
import { bearer } from './mock-grid.ts';
import { until } from './processes.ts';
import { startRedis } from './redis.ts';

/** Tests of real controllers and agents, which the `user` of the CLI tests starts and calls. */
export const test = base.extend({
  redis: async ({}, use) => {
    const redis = await startRedis();
    await use(redis);
    await redis.close();
  },
  /** Controllers of one test share a data directory. */
  startController: async ({ user }, use) => {
    await use(async (settings = {}, options = {}) => {
      const dataDir = path.join(user.root, 'data');
      const run = startService(user, 'controller', { port: 0, dataDir, ...settings }, options);
      const [, url] = await run.printed(/listens at (\S+),/);
      const secret = settings.gridSecurity?.jwtSecretKey;
      const token = settings.apiKeys?.[0];
      const request = async (route, { headers, ...options } = {}) => {
        const authorization = route.startsWith('/grid') ? secret && bearer(secret) : token && `Bearer ${token}`;
        const response = await fetch(url + route, {
          ...options,
          headers: { ...(authorization && { authorization }), ...headers },
        });
        const text = await response.text();
        return {
          status: response.status,
          text,
          headers: response.headers,
          json: response.headers.get('content-type')?.includes('/json') ? JSON.parse(text) : undefined,
        };
      };
      const stride = (args, options) =>
        user.stride([...args, `--stepUrl=${url}`, ...(token ? [`--token=${token}`] : [])], options);
      return Object.assign(run, {
        url,
        dataDir,
        secret,
        request,
        stride,
        post: (route, body, more) =>
          request(route, {
            method: 'POST',
            body: typeof body === 'object' ? JSON.stringify(body) : body,
            headers: { 'content-type': 'application/json' },
            ...more,
          }),
        execute: (args = []) => stride(['ap', 'execute', ...args]).ended,
        /** Starts the package's plans, and resolves to their ids. */
        begin: async (args = []) =>
          (await stride(['ap', 'execute', '--async', ...args]).ended).stdout.match(/^\w{24}/gm),
        reportOf: (id) => until(async () => (await request(`/rest/executions/${id}/progress`)).json.report),
        states: async () => (await request('/grid/token/list')).json.map(({ state }) => state).toSorted(),
      });
    });
  },
  /** Two controllers on one Redis. */
  startReplicas: async ({ redis, startController }, use) => {
    await use((settings = {}) => Promise.all([1, 2].map(() => startController({ redisUrl: redis.url, ...settings }))));
  },
  startAgent: async ({ user }, use) => {
    await use(async ({ url, secret }, { capacity = 2, attributes = {}, ...settings } = {}) => {
      const tokenGroups = [{ capacity, tokenConf: { attributes } }];
      const run = startService(user, 'agent', {
        gridHost: url,
        agentHost: '127.0.0.1',
        registrationPeriod: 200,
        gridSecurity: { jwtSecretKey: secret },
        tokenGroups,
        ...settings,
      });
      await run.printed(/Registered with/);
      return Object.assign(run, { url: /listens at (\S+),/.exec(run.output)?.[1] });
    });
  },
  startProxy: async ({ user }, use) => {
    await use(async ({ url, secret }, settings = {}) => {
      const run = startService(user, 'proxy', {
        gridUrl: url,
        gridSecurity: { jwtSecretKey: secret },
        gridProxyHost: '127.0.0.1',
        ...settings,
      });
      return Object.assign(run, { url: (await run.printed(/listens at (\S+),/))[1], secret });
    });
  },
});

function startService(user, name, settings, options) {
  const cwd = writeFiles(fs.mkdtempSync(path.join(user.root, `${name}-`)), { 'conf.yaml': settings });
  return user.stride([name, '-f', 'conf.yaml'], { cwd, ...options });
}
