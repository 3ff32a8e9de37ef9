import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemoryTokenStore, TokenPool } from '../src/index.ts';

const turn = () => new Promise((resolve) => setImmediate(resolve));
const must = (patterns) =>
  Object.fromEntries(
    Object.entries(patterns).map(([name, selectionPattern]) => [name, { selectionPattern, must: true }]),
  );
const request = (criteria = {}, more = {}) => ({
  attributes: {},
  criteria,
  busyTimeoutMs: Infinity,
  noMatchTimeoutMs: Infinity,
  ...more,
});

function register(pool, agentId, tokens, expiresAtMs = Infinity) {
  const agentRef = { agentId, agentUrl: `http://${agentId}` };
  return pool.register(
    { agentRef, tokens: tokens.map((token, index) => ({ id: `${agentId}${index}`, agentid: agentId, ...token })) },
    expiresAtMs,
  );
}

test('matching runs both ways on whole values, and the best score wins', async () => {
  const pool = new TokenPool(new MemoryTokenStore());
  await register(pool, 't', [
    { attributes: { os: 'linux2' } },
    { attributes: { os: 'linux', gpu: 'yes' }, selectionPatterns: must({ team: 'shop.*' }) },
    { attributes: { os: 'linux' } },
    { attributes: { os: 'linux', gpu: 'yes' } },
  ]);
  const criteria = { ...must({ os: 'linux|mac' }), gpu: { selectionPattern: '.*', must: false } };
  const next = (attributes) =>
    pool.select(request(criteria, { attributes, busyTimeoutMs: 0 })).then(
      ({ tokenId }) => tokenId,
      ({ code }) => code,
    );
  expect([await next({}), await next({}), await next({}), await next({ team: 'shop-eu' })]).toEqual([
    't3',
    't2',
    'ALL_TOKENS_BUSY',
    't1',
  ]);
});

test('a waiter learns at once that the last matching agent has gone', async () => {
  const pool = new TokenPool(new MemoryTokenStore());
  await register(pool, 'a', [{ attributes: { os: 'linux' } }], 100);
  await pool.select(request());
  const waiting = pool.select(request(must({ os: 'linux' }), { noMatchTimeoutMs: 0 }));
  await turn();
  expect([await pool.expiredAgents(99), await pool.expiredAgents(100)]).toEqual([[], ['a']]);
  await pool.removeAgent('a');
  await expect(waiting).rejects.toThrow(
    'Not able to find any agent token matching os=linux: no connected agent matches.',
  );
});

test('a token in maintenance is not granted, heartbeats do not end that, and its end wakes a waiter', async () => {
  const pool = new TokenPool(new MemoryTokenStore());
  await register(pool, 'a', [{}]);
  const grant = await pool.select(request());
  await pool.setMaintenance('a0', true);
  await pool.giveBack(grant);
  await register(pool, 'a', [{}]);
  const waiting = pool.select(request());
  expect(await Promise.race([waiting, turn()])).toBeUndefined();
  await pool.setMaintenance('a0', false);
  expect((await waiting).tokenId).toBe('a0');
});

test('under any interleaving, no token is granted twice or lost, and like requests are served in order', async () => {
  const os = fc.constantFrom('linux', 'mac', '.*');
  const operation = fc.record({
    kind: fc.constantFrom('select', 'select', 'giveBack', 'giveBackTwice', 'abort', 'turn'),
    os,
    index: fc.nat(),
    ticks: fc.nat(6),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(operation, { maxLength: 60, size: 'max' }), async (operations) => {
      const pool = new TokenPool(new MemoryTokenStore());
      await register(
        pool,
        'a',
        ['linux', 'linux', 'mac'].map((name) => ({ attributes: { os: name } })),
      );
      const [held, returned, controllers] = [[], [], []];
      const outcomes = [Promise.resolve()];
      const lastServed = {};
      for (const [arrival, { kind, os: wanted, index, ticks }] of operations.entries()) {
        if (kind === 'select') {
          controllers.push(new AbortController());
          const onGrant = (grant) => {
            expect(held.map(({ tokenId }) => tokenId)).not.toContain(grant.tokenId);
            expect(grant.group.attributes.os).toMatch(new RegExp(wanted));
            expect(arrival).toBeGreaterThan(lastServed[wanted] ?? -1);
            lastServed[wanted] = arrival;
            held.push(grant);
          };
          outcomes.push(
            pool.select(request(must({ os: wanted }), { signal: controllers.at(-1).signal })).then(onGrant, () => {}),
          );
        }
        if (kind === 'giveBack' && held.length > 0) {
          returned.push(...held.splice(index % held.length, 1));
          void pool.giveBack(returned.at(-1));
        }
        if (kind === 'giveBackTwice' && returned.length > 0) void pool.giveBack(returned[index % returned.length]);
        if (kind === 'abort') controllers[index % controllers.length]?.abort();
        if (kind === 'turn') await turn();
        for (let tick = 0; tick < ticks; tick++) await Promise.resolve();
      }
      for (const controller of controllers) controller.abort();
      await Promise.all(outcomes);
      await Promise.all(held.map((grant) => pool.giveBack(grant)));
      const all = await Promise.all([1, 2, 3].map(() => pool.select(request({}, { busyTimeoutMs: 200 }))));
      expect(all.map(({ tokenId }) => tokenId).toSorted()).toEqual(['a0', 'a1', 'a2']);
    }),
    { seed: 1, numRuns: 300 },
  );
});
