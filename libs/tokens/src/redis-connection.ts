import { describeError, StrideError } from '@stride/protocol';
import { Cluster, Redis } from 'ioredis';
import type { RedisOptions } from 'ioredis';

export interface RedisAddress {
  /** `redis://` or `rediss://`, with user, password and database as needed. */
  url: string;
  isCluster?: boolean | undefined;
  /** PEM text of the authority that signed the server's certificate. */
  ca?: string | undefined;
}

export type RedisClient = Redis | Cluster;

const COMMAND_TIMEOUT_MS = 5_000;

/** Where Redis is, without its password. */
export function describeAddress({ url }: RedisAddress): string {
  return new URL(url).host;
}

/** Rejects if the first connection fails. Later ones are retried for ever. */
export async function connect(address: RedisAddress, onError: (error: Error) => void): Promise<RedisClient> {
  const { protocol, hostname, port, username, password, pathname } = new URL(address.url);
  const node = { host: hostname.replace(/[[\]]/g, ''), port: Number(port || 6379) };
  const options: RedisOptions = {
    username: decodeURIComponent(username),
    password: decodeURIComponent(password),
    ...(protocol === 'rediss:' && { tls: { ca: address.ca } }),
    commandTimeout: COMMAND_TIMEOUT_MS,
    // A connection that has gone silent is replaced, not waited on.
    socketTimeout: COMMAND_TIMEOUT_MS,
    // The store retries by itself. Left to the client, a command could run long after its caller had given up.
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
  };
  const common = { lazyConnect: true, enableOfflineQueue: false };
  const client = address.isCluster
    ? new Cluster([node], { ...common, redisOptions: options, clusterRetryStrategy: () => 200 })
    : new Redis({ ...node, ...options, ...common, db: Number(pathname.slice(1)), retryStrategy: () => 200 });
  let firstError: Error | undefined;
  const remember = (error: Error) => (firstError ??= error);
  client.on('error', remember);
  try {
    await client.connect();
    // A database that does not exist is only reported, and the client goes on in another.
    if (firstError && !address.isCluster) throw firstError;
  } catch (error) {
    client.disconnect();
    const message = `Cannot connect to Redis at ${describeAddress(address)}: ${describeError(firstError ?? error).replace(/\.$/, '')}.`;
    throw new StrideError('REDIS_UNAVAILABLE', message, { hint: 'Check redisUrl, and redisCaPath if it uses TLS.' });
  }
  client.off('error', remember);
  client.on('error', onError);
  return client;
}
