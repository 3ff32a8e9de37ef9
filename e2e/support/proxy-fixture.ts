import { once } from 'node:events';
import http from 'node:http';
import { test as base } from './agent-fixture.ts';
import { writeFiles } from './files.ts';
import { bearer } from './mock-grid.ts';
import { start, STRIDE } from './processes.ts';

/** Tests of a real `stride proxy` before a mock grid. An agent that is started behind it is called through it. */
export const test = base.extend({
  launchProxy: async ({ dir, grid }, use) => {
    const runs = [];
    await use((settings = {}, { prefix = [], env = {} } = {}) => {
      const defaults = { gridUrl: grid.url, gridRetryDelayMs: 10, exposeMetrics: true, workingDir: 'proxy' };
      writeFiles(dir, { 'GridProxyConf.yaml': { ...defaults, ...settings } });
      const [command, ...args] = [...prefix, process.execPath, STRIDE, 'proxy', '-config=GridProxyConf.yaml'];
      runs.push(start(command, args, { cwd: dir, env }));
      return runs.at(-1);
    });
    for (const run of runs) run.child.kill('SIGKILL');
    await Promise.all(runs.map((run) => run.ended));
  },
  startProxy: async ({ launchProxy }, use) => {
    const startProxy = async (settings = {}, options = {}) => {
      const run = launchProxy(settings, options);
      const [, url] = await run.printed(/listens at (\S+),/);
      const secret = settings.gridSecurity?.jwtSecretKey;
      const request = (route, { headers, ...rest } = {}) =>
        get(url + route, { ...rest, headers: { ...(secret && { authorization: bearer(secret) }), ...headers } });
      return Object.assign(run, {
        url,
        request,
        download: ({ id, version }, more) => request(`/grid/file/${id}/${version}`, more),
        register: (agentUrl, attributes = {}) =>
          request('/grid/register', {
            method: 'POST',
            body: JSON.stringify({
              agentRef: { agentId: 'a', agentUrl },
              tokens: [{ id: 't', agentid: 'a', attributes }],
            }),
          }),
        metric: async (name) =>
          Number(
            (await request('/metrics')).text
              .split('\n')
              .find((line) => line.startsWith(`${name} `))
              ?.split(' ')[1],
          ),
        /** Ends this process, and starts another on its port. */
        async restart(signal = 'SIGKILL', between = async () => {}) {
          run.child.kill(signal);
          await run.ended;
          await between();
          return startProxy({ ...settings, gridProxyPort: Number(new URL(url).port) }, options);
        },
      });
    };
    await use(startProxy);
  },
});

/** A request that is sent as it is written. `isComplete` is false if the answer was cut. */
export async function get(url, { body, onData = () => {}, ...options } = {}) {
  const { origin } = new URL(url);
  const request = http.request(origin, { path: url.slice(origin.length), agent: false, ...options }).end(body);
  const [response] = await once(request, 'response').catch(() => []);
  const chunks = [];
  if (response) {
    response.on('data', (chunk) => chunks.push(chunk) && onData(chunk, response)).on('error', () => {});
    await new Promise((resolve) => response.on('close', resolve));
  }
  const { statusCode: status, headers, trailers, complete: isComplete = false } = response ?? {};
  const bytes = Buffer.concat(chunks);
  return { status, headers, trailers, isComplete, bytes, text: bytes.toString('utf8', 0, 100_000) };
}
