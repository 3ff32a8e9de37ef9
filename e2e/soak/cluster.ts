// The processes of the soak, all on loopback. Each keeps its port and folder when it is started again.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { writeFiles } from '../support/files.ts';
import { start, STRIDE } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';
import { freePort } from '../support/servers.ts';

export const TOKENS_PER_AGENT = 3;
/** In the environment of every process of the soak, and so of whatever they start. */
export const MARKER = `SOAK_${process.pid}`;

export async function startCluster(root) {
  const redis = await startRedis();
  const service = (kind, name, settings, readyLine) => {
    const cwd = writeFiles(path.join(root, name), { 'conf.json': settings });
    const self = {
      name,
      cwd,
      async start() {
        self.run = start(process.execPath, [STRIDE, kind, '-f', 'conf.json'], {
          cwd,
          env: { [MARKER]: '1', TMPDIR: path.join(root, 'tmp') },
        });
        self.run.child.stdout.on('data', (text) => fs.appendFileSync(path.join(root, `${name}.log`), text));
        await self.run.printed(readyLine);
      },
      async kill(signal = 'SIGKILL') {
        self.run.child.kill(signal);
        await self.run.ended;
      },
    };
    return self;
  };
  fs.mkdirSync(path.join(root, 'tmp'));

  const ports = [await freePort(), await freePort()];
  const balancer = await startBalancer(ports);
  const dataDir = path.join(root, 'data');
  const controllers = ports.map((port, index) => {
    const settings = {
      port,
      dataDir,
      redisUrl: redis.url,
      leaseMs: 2_000,
      agentTtlMs: 6_000,
      noMatchTimeoutMs: 30_000,
    };
    return Object.assign(service('controller', `controller-${index + 1}`, settings, /listens at/), {
      url: `http://127.0.0.1:${port}`,
    });
  });
  const gridProxyUrl = `http://127.0.0.1:${await freePort()}`;
  const proxy = service('proxy', 'proxy', { gridUrl: balancer.url, gridProxyUrl }, /listens at/);
  const agents = [];
  for (const [way, gridHost] of Object.entries({ direct: balancer.url, proxied: gridProxyUrl })) {
    for (const agentConnection of ['inbound', 'outbound']) {
      const [name, port] = [`${way}-${agentConnection}`, await freePort()];
      const address =
        agentConnection === 'inbound'
          ? { agentPort: port, agentHost: '127.0.0.1' }
          : { probePort: port, bindAddress: '127.0.0.1' };
      // A group for each token, so that a keyword can tell which one it runs on.
      const tokenGroups = Array.from({ length: TOKENS_PER_AGENT }, (_, token) => ({
        capacity: 1,
        tokenConf: { properties: { token } },
      }));
      const settings = {
        gridHost,
        agentConnection,
        ...address,
        registrationPeriod: 500,
        reconnectGraceMs: 2_000,
        exposeMetrics: true,
        tokenGroups,
      };
      agents.push(
        Object.assign(service('agent', name, settings, /The agent (listens|dials)/), {
          url: `http://127.0.0.1:${port}`,
        }),
      );
    }
  }
  for (const group of [controllers, [proxy], agents]) await Promise.all(group.map((one) => one.start()));

  async function stop(signal) {
    for (const group of [agents, [proxy], controllers]) await Promise.all(group.map((one) => one.kill(signal)));
    balancer.close();
    await redis.close();
  }
  return { redis: Object.assign(redis, { name: 'redis' }), controllers, proxy, agents, dataDir, stop };
}

/** Hands each connection to the next controller that takes it. */
async function startBalancer(ports) {
  let turn = 0;
  const server = net.createServer({ noDelay: true }, async (client) => {
    client.on('error', () => {});
    for (const port of ++turn % 2 ? ports : ports.toReversed()) {
      const upstream = net.connect({ port, host: '127.0.0.1', noDelay: true });
      if (!(await once(upstream, 'connect').catch(() => false))) continue;
      upstream.on('error', () => client.destroy());
      client.on('close', () => upstream.destroy());
      return client.pipe(upstream).pipe(client);
    }
    return client.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
