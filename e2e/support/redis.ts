import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { makeTemporaryDirectory } from './files.ts';
import { ROOT, start, until } from './processes.ts';
import { freePort } from './servers.ts';

export const CERTIFICATE = path.join(ROOT, 'e2e/agent/key-stores/certificate.pem');

/** A real `redis-server` on loopback that keeps nothing on disk. As a cluster, it is one node with every slot. */
export async function startRedis({ password = '', tls = false, cluster = false } = {}) {
  const [port, dir] = [await freePort(), makeTemporaryDirectory()];
  const tlsArgs = [
    '--tls-port',
    port,
    '--tls-cert-file',
    CERTIFICATE,
    '--tls-key-file',
    path.join(CERTIFICATE, '../key.pem'),
    '--tls-key-file-pass',
    'key-pass',
    '--tls-auth-clients',
    'no',
  ];
  const args = [
    ['--bind', '127.0.0.1', '--save', '', '--dir', dir, '--port', tls ? 0 : port],
    tls ? tlsArgs : [],
    password ? ['--requirepass', password] : [],
    cluster
      ? ['--cluster-enabled', 'yes', '--cluster-port', await freePort(), '--cluster-announce-ip', '127.0.0.1']
      : [],
  ]
    .flat()
    .map(String);
  let run;
  const redis = {
    port,
    url: `redis${tls ? 's' : ''}://${password && `:${encodeURIComponent(password)}@`}127.0.0.1:${port}`,
    /** Sends one inline command. */
    async command(line) {
      const socket = net.connect(port, '127.0.0.1');
      socket.write(`${line}\r\n`);
      return String((await once(socket, 'data').finally(() => socket.destroy()))[0]);
    },
    async start() {
      run = start('redis-server', args);
      await run.printed(/Ready to accept connections/);
    },
    async kill() {
      run.child.kill('SIGKILL');
      await run.ended;
    },
    close: () => redis.kill().then(() => fs.rmSync(dir, { recursive: true })),
  };
  await redis.start();
  if (cluster) {
    await redis.command('CLUSTER ADDSLOTSRANGE 0 16383');
    await until(async () => (await redis.command('CLUSTER INFO')).includes('cluster_state:ok'));
  }
  return redis;
}

/** Relays TCP. After `loseReplyTo(text)`, the next request that holds the text gets through and its reply does not. */
export async function startLossyRelay(port) {
  const relay = { lost: 0, loseReplyTo: (text) => (wanted = text) };
  let wanted;
  const server = net.createServer((client) => {
    const upstream = net.connect(port, '127.0.0.1');
    let isDoomed = false;
    client.on('data', (data) => {
      if (wanted && data.includes(wanted)) [isDoomed, wanted, relay.lost] = [true, undefined, relay.lost + 1];
      upstream.write(data);
    });
    upstream.on('data', (data) => (isDoomed ? client.destroy() : client.write(data)));
    for (const [one, other] of [
      [client, upstream],
      [upstream, client],
    ])
      one.on('error', () => {}).on('close', () => other.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(relay, { url: `redis://127.0.0.1:${server.address().port}`, close: () => void server.close() });
}
