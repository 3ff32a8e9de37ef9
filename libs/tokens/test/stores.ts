import { randomUUID } from 'node:crypto';
import { afterAll } from 'vitest';
import { startRedis } from '../../../e2e/support/redis.ts';
import { MemoryTokenStore } from '../src/index.ts';
import { redisStore } from './harness.ts';

const [redis, cluster] = await Promise.all([startRedis(), startRedis({ cluster: true })]);
afterAll(() => Promise.all([redis.close(), cluster.close()]));

const overRedis = (url, isCluster) => () => {
  const keyPrefix = randomUUID();
  return Promise.all([1, 2].map(() => redisStore(url, { keyPrefix, isCluster, recoveryMs: 60_000 })));
};

/** Each gives two connections to one fresh state. */
export const STORES = {
  memory: async () => Array(2).fill(new MemoryTokenStore()),
  Redis: overRedis(redis.url, false),
  'Redis Cluster': overRedis(cluster.url, true),
};

export const withOs = (...names) => names.map((os) => ({ attributes: { os } }));
