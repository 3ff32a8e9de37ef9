import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { CERTIFICATE, startLossyRelay, startRedis } from '../../../e2e/support/redis.ts';
import { poolOver, redisStore } from './harness.ts';

async function withRedis(options) {
  const redis = await startRedis(options);
  onTestFinished(redis.close);
  return redis;
}

test('a password and TLS work, and a refusal does not show the password', async () => {
  const { url } = await withRedis({ password: 'p@ss/word', tls: true });
  const ca = fs.readFileSync(CERTIFICATE, 'utf8');
  const pool = poolOver(await redisStore(url, { ca }));
  await pool.beat('a');
  expect(await pool.tryFor()).toBe('a0');
  await expect(redisStore(url)).rejects.toThrow(
    /^Cannot connect to Redis at 127.0.0.1:\d+: self-signed certificate[.;]/,
  );
  await expect(redisStore(url.replace('word', 'wrong'), { ca })).rejects.toThrow(
    /^Cannot connect to Redis at 127.0.0.1:\d+: WRONGPASS/,
  );
});

test('a lost reply neither grants two tokens nor frees the next holder', async () => {
  const redis = await withRedis();
  const relay = await startLossyRelay(redis.port);
  onTestFinished(relay.close);
  const [unlucky, other] = await Promise.all(
    [relay.url, redis.url].map(async (url) => poolOver(await redisStore(url, { keyPrefix: 'grid' }))),
  );
  await other.beat('a', [{}, {}]);
  await unlucky.giveBack(await unlucky.ask());

  relay.loseReplyTo('\r\nclaim\r\n');
  const { tokenId } = await unlucky.ask();
  expect(Object.values(await other.states()).toSorted()).toEqual(['FREE', 'IN_USE']);

  await other.ask();
  const next = other.ask();
  relay.loseReplyTo('\r\nfree\r\n');
  await unlucky.giveBackById(tokenId);
  expect([(await next).tokenId, await other.states(), relay.lost]).toEqual([
    tokenId,
    { a0: 'IN_USE', a1: 'IN_USE' },
    2,
  ]);
});

test('a grant whose reply is lost after its request has timed out is given back', async () => {
  const redis = await withRedis();
  const relay = await startLossyRelay(redis.port);
  onTestFinished(relay.close);
  const pool = poolOver(await redisStore(relay.url));
  await pool.beat('a');
  await pool.giveBack(await pool.ask());
  relay.loseReplyTo('\r\nclaim\r\n');
  expect(await pool.tryFor({}, { busyTimeoutMs: 30, noMatchTimeoutMs: 30 })).toBe('REDIS_UNAVAILABLE');
  expect([await pool.tryFor({}, { busyTimeoutMs: 5_000 }), relay.lost]).toEqual(['a0', 1]);
});

test.for([
  ['restarted empty', (redis) => redis.kill().then(redis.start)],
  ['flushed', (redis) => redis.command('FLUSHALL')],
  ['restarted from an old snapshot', (redis) => redis.kill().then(redis.start)],
])('when Redis is %s, holders keep their tokens and the rest are granted', async ([fault, strike]) => {
  const redis = await withRedis();
  const replica = async (wasUsed) =>
    poolOver(await redisStore(redis.url, { keyPrefix: 'grid', recoveryMs: 1_500, wasUsed }), { leaseMs: 1_500 });
  const [holder, other] = [await replica(false), await replica(false)];
  const tokens = ['leased', 'foreign', 'returned', 'free'].map((os) => ({ attributes: { os } }));
  await holder.beat('a', tokens);
  if (fault.includes('snapshot')) await redis.command('SAVE');
  const leased = await holder.ask({ os: 'leased' }, { isLeased: true });
  for (const os of ['foreign', 'returned']) await holder.ask({ os });

  await strike(redis);
  const newcomer = await replica(true);
  await other.giveBackById('a2');
  await newcomer.beat('a', tokens);
  const granted = await Promise.all(
    [newcomer, other, newcomer].map((pool) => pool.tryFor({}, { busyTimeoutMs: 3_500 })),
  );
  expect([granted.toSorted(), holder.isHeld(leased)]).toEqual([['ALL_TOKENS_BUSY', 'a2', 'a3'], true]);
});

test('a first start grants at once, and requests wait out an outage or end by their timeout', async () => {
  const redis = await withRedis();
  const problems = [];
  const pool = poolOver(
    await redisStore(redis.url, { recoveryMs: 1_000, onProblem: (problem) => problems.push(problem) }),
    { leaseMs: 1_000 },
  );
  await pool.beat('a', [{}, {}]);
  expect(await pool.tryFor()).toBe('a0');
  await redis.kill();
  const patient = pool.ask();
  expect(await pool.tryFor()).toBe('REDIS_UNAVAILABLE');
  await sleep(300);
  await redis.start();
  await pool.beat('a', [{}, {}]);
  expect([(await patient).tokenId, problems]).toEqual(['a1', [expect.stringContaining('cannot be used'), undefined]]);
});
