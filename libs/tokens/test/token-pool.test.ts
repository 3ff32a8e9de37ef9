// One contract, which every store must keep.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../../../e2e/support/redis.ts';
import { MemoryTokenStore } from '../src/index.ts';
import { must, poolOver, redisStore } from './harness.ts';

const [redis, cluster] = await Promise.all([startRedis(), startRedis({ cluster: true })]);
afterAll(() => Promise.all([redis.close(), cluster.close()]));

const overRedis = (url, isCluster) => () => {
  const keyPrefix = randomUUID();
  return Promise.all([1, 2].map(() => redisStore(url, { keyPrefix, isCluster })));
};

/** Each gives two connections to one fresh state. */
const STORES = {
  memory: async () => Array(2).fill(new MemoryTokenStore()),
  Redis: overRedis(redis.url, false),
  'Redis Cluster': overRedis(cluster.url, true),
};

const withOs = (...names) => names.map((os) => ({ attributes: { os } }));

const waitingAt = ({ waiting }) => [...waiting.here, ...waiting.elsewhere].reduce((sum, { count }) => sum + count, 0);

function keepBeating(beat) {
  const timer = setInterval(() => beat().catch(() => {}), 50);
  onTestFinished(() => clearInterval(timer));
  return () => clearInterval(timer);
}

describe.for(Object.keys(STORES))('%s', (kind) => {
  const replicas = async (options = {}) => (await STORES[kind]()).map((store) => poolOver(store, options));

  test('matching runs both ways on whole values, and the best score wins', async () => {
    const [pool] = await replicas();
    await pool.beat('t', [
      { attributes: { os: 'linux2' } },
      { attributes: { os: 'linux', gpu: 'yes' }, selectionPatterns: must({ team: '(?i)SHOP.*' }) },
      { attributes: { os: 'linux' } },
      { attributes: { os: 'linux', gpu: 'yes' } },
    ]);
    const criteria = { ...must({ os: 'linux|mac' }), gpu: { selectionPattern: '\\p{Alpha}+', must: false } };
    const next = (attributes) => pool.tryFor({}, { criteria, attributes });
    expect([await next({}), await next({}), await next({}), await next({ team: 'shop-eu' })]).toEqual([
      't3',
      't2',
      'ALL_TOKENS_BUSY',
      't1',
    ]);
  });

  test('a tie goes to the least loaded agent, counting its tokens of every group', async () => {
    const [pool, other] = await replicas();
    await pool.beat('a', withOs('mac', 'mac', 'linux', 'linux'));
    await pool.beat('b', withOs('linux', 'linux', 'linux'));
    await pool.beat('c', [{ attributes: { os: 'linux', rack: '2' } }]);
    for (const os of ['mac', 'mac']) await pool.ask({ os });
    const agents = [];
    for (const replica of [pool, other, pool]) agents.push((await replica.ask({ os: 'linux' })).agent.agentId);
    expect(agents.toSorted()).toEqual(['b', 'b', 'c']);
  });

  test('every token is found among more groups than one claim takes', async () => {
    const [pool] = await replicas();
    await pool.beat(
      'a',
      Array.from({ length: 150 }, (_, index) => ({ attributes: { seat: String(index) } })),
    );
    expect(new Set(await Promise.all(Array.from({ length: 150 }, async () => (await pool.ask()).tokenId))).size).toBe(
      150,
    );
  });

  const withIds = (agent, count) =>
    Array.from({ length: count }, (_, index) => ({
      attributes: { os: 'linux', $agentid: agent, $tokenid: agent + index },
    }));

  test('tokens that differ only by their own ids are one group, and can still be asked for by them', async () => {
    const [pool, other] = await replicas();
    for (const agent of ['a', 'b']) await pool.beat(agent, withIds(agent, 3));
    await pool.beat('plain', withOs('mac'));
    expect((await pool.list()).groups).toHaveLength(2);
    expect((await other.ask({ $tokenid: 'b1' })).group.attributes).toEqual({
      os: 'linux',
      $agentid: 'b',
      $tokenid: 'b1',
    });
    expect([await pool.tryFor({ $tokenid: 'b1' }), await pool.tryFor({ $tokenid: '[ab]2' })]).toEqual([
      'ALL_TOKENS_BUSY',
      'a2',
    ]);
    await pool.update('b0', { maintenance: true });
    expect([await other.tryFor({ $agentid: 'b' }), await other.tryFor({ $tokenid: 'b0' })]).toEqual([
      'b2',
      'NO_MATCHING_TOKEN',
    ]);
    await pool.beat('c', withIds('c', 1));
    expect(await other.tryFor({ $agentid: 'c' })).toBe('c0');
    expect((await pool.ask({ os: 'linux' })).group.attributes).toMatchObject({ $agentid: 'a' });
    await expect(pool.ask({ $agentid: 'a|b', os: 'mac' }, { noMatchTimeoutMs: 20 })).rejects.toThrow(
      '2 agents have $agentid=a|b, none has os=mac',
    );
  });

  test('a request that waits for a token by its id keeps its turn, and holds up no other token', async () => {
    const [first, second] = await replicas();
    await first.beat('a', withIds('a', 2));
    const held = [await first.ask({ $tokenid: 'a0' }), await first.ask()];
    const byId = second.ask({ $tokenid: 'a0' });
    await expect.poll(() => first.waiting.elsewhere).toHaveLength(1);
    const any = first.ask();
    for (const grant of held) await first.giveBack(grant);
    expect([(await byId).tokenId, (await any).tokenId]).toEqual(['a0', 'a1']);
  });

  test('a token is granted while agents join faster than the groups can be read', async () => {
    const [store] = await STORES[kind]();
    const pool = poolOver(store);
    await pool.beat('a', withOs('linux'));
    const read = store.groups.bind(store);
    let joined = 0;
    store.groups = async () => {
      const groups = await read();
      if (joined < 50) await pool.beat(`new${++joined}`, withOs(`os${joined}`));
      return groups;
    };
    expect([(await pool.ask({ os: 'linux' })).tokenId, joined]).toEqual(['a0', 1]);
    await pool.beat('b', withOs('mac'));
    const waiting = pool.tryFor({ os: 'linux' });
    expect((await pool.ask({ os: 'mac' })).tokenId).toBe('b0');
    expect(joined).toBeLessThan(10);
    expect([(await pool.ask({ os: 'os20' }, { noMatchTimeoutMs: 5_000 })).tokenId, await waiting]).toEqual([
      'new200',
      'ALL_TOKENS_BUSY',
    ]);
  });

  test('a request that matches nothing says why', async () => {
    const [pool] = await replicas();
    const why = (patterns) => pool.ask(patterns, { noMatchTimeoutMs: 20 }).catch(({ message }) => message);
    expect(await why({})).toBe('Not able to find any agent token matching no criteria: no agent is connected.');
    await pool.beat('drained');
    await pool.update('drained0', { maintenance: true });
    expect(await why({})).toContain(': every agent is drained or in error.');
    for (const agent of ['a', 'b', 'c'])
      await pool.beat(agent, [...withOs('linux', 'linux'), { attributes: { os: 'linux', browser: 'chrome' } }]);
    await pool.beat('d', [{ attributes: { os: 'mac' }, selectionPatterns: must({ team: 'shop' }) }]);
    expect(await why({ os: 'linux', browser: 'firefox' })).toBe(
      'Not able to find any agent token matching os=linux, browser=firefox: 3 agents have os=linux, none has browser=firefox.',
    );
    expect(await why({ os: 'windows' })).toContain(': 4 agents are in service, none has os=windows.');
    expect(await why({ os: 'mac' })).toContain(
      ': 1 agent has os=mac, but their selectionPatterns (team=shop) are not met.',
    );
    expect(await why({ os: '(' })).toContain("The pattern '(' cannot be used");
    await expect(pool.beat('e', [{ selectionPatterns: must({ a: '(' }) }])).rejects.toMatchObject({
      code: 'BAD_PATTERN',
    });
  });

  test('waiters are served in order of arrival, across replicas and criteria', async () => {
    const [first, second] = await replicas();
    await first.beat('a', withOs('linux'));
    const [grant, served] = [await first.ask(), []];
    const waits = [];
    for (const [index, pool] of [second, first, first, second, first, second].entries()) {
      const patterns = index % 3 ? { os: 'linux' } : {};
      waits.push(pool.ask(patterns).then((own) => (served.push(index), sleep(30).then(() => pool.giveBack(own)))));
      for (const one of [first, second]) await expect.poll(() => waitingAt(one)).toBe(index + 1);
    }
    await first.giveBack(grant);
    await Promise.all(waits);
    expect(served).toEqual([0, 1, 2, 3, 4, 5]);
  });

  // The pools tick every 12 seconds here, so only an event can wake a waiter in time.
  test.for([
    ['a registration', undefined, (pool) => pool.beat('a', [{}, {}])],
    ['a return', undefined, (pool) => pool.giveBackById('a0')],
    ['the end of maintenance', { maintenance: true }, (pool) => pool.update('a0', { maintenance: false })],
    ['the end of an error', { error: '"broken"' }, (pool) => pool.update('a0', { error: false })],
  ])('%s at one replica wakes a waiter at another', async ([, flags, act]) => {
    const [pool, other] = await replicas();
    await pool.beat('a');
    await (flags ? pool.update('a0', flags) : pool.ask());
    const waiting = other.ask({}, { busyTimeoutMs: 3_000, noMatchTimeoutMs: 3_000 });
    expect(await Promise.race([waiting, sleep(100)])).toBeUndefined();
    await act(pool);
    expect((await waiting).agent.agentId).toBe('a');
  });

  test("timeouts follow Step's table", async () => {
    const [pool, other] = await replicas();
    const unmatched = pool.tryFor({ os: 'mac' }, { busyTimeoutMs: Infinity, noMatchTimeoutMs: 600 });
    await sleep(50);
    await pool.beat('a', withOs('linux'));
    await pool.ask({ os: 'linux' });
    const [outlasting, abandoned] = [
      { busyTimeoutMs: 10, noMatchTimeoutMs: 400 },
      { busyTimeoutMs: Infinity, noMatchTimeoutMs: 10 },
    ].map((limits) => pool.tryFor({ os: 'linux' }, limits));
    expect(await Promise.race([outlasting, abandoned, sleep(100, 'waiting')])).toBe('waiting');
    expect([await outlasting, await unmatched]).toEqual(['ALL_TOKENS_BUSY', 'NO_MATCHING_TOKEN']);
    await other.removeAgent('a', 'left');
    expect([await abandoned, pool.gone]).toEqual(['NO_MATCHING_TOKEN', ['a left']]);
  });

  test('states change as on Step, and heartbeats clear none', async () => {
    const [pool] = await replicas();
    const after = async (action) => (await action, await pool.beat('a'), (await pool.states()).a0);
    expect(await after()).toBe('FREE');
    expect(await after(pool.ask())).toBe('IN_USE');
    expect(await after(pool.update('a0', { maintenance: true }))).toBe('MAINTENANCE_REQUESTED');
    expect(await after(pool.giveBackById('a0'))).toBe('MAINTENANCE');
    expect(await pool.tryFor()).toBe('NO_MATCHING_TOKEN');
    expect(await after(pool.update('a0', { maintenance: false }))).toBe('FREE');
    expect(await after(pool.ask().then(() => pool.update('a0', { error: '"broken"' })))).toBe('ERROR');
    expect(await after(pool.giveBackById('a0'))).toBe('ERROR');
    expect(await after(pool.update('a0', { error: false }))).toBe('FREE');
    expect([await pool.update('unknown', { maintenance: true }), await pool.giveBackById('unknown')]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test('an invalidated token goes at once or when it is returned, and a heartbeat brings it back free', async () => {
    const [pool] = await replicas();
    await pool.beat('a', withOs('linux', 'mac'));
    await pool.ask({ os: 'mac' });
    for (const id of ['a0', 'a1']) await pool.update(id, { doomed: true });
    expect(await pool.states()).toEqual({ a1: 'IN_USE' });
    await pool.beat('a', withOs('linux', 'mac'));
    await pool.giveBackById('a1');
    expect(await pool.states()).toEqual({ a0: 'FREE' });
    await pool.beat('a', withOs('linux', 'mac'));
    expect(await pool.tryFor({ os: 'mac' })).toBe('a1');
  });

  test('a known token is only refreshed, one left out expires, and so does a silent agent', async () => {
    const [pool, other] = await replicas({ agentTtlMs: 1_000 });
    await pool.beat('a', withOs('linux', 'linux'));
    const stop = keepBeating(() => pool.beat('a', withOs('mac')));
    await expect.poll(() => pool.states()).toEqual({ a0: 'FREE' });
    expect([await pool.tryFor({ os: 'mac' }), await pool.tryFor({ os: 'linux' })]).toEqual(['NO_MATCHING_TOKEN', 'a0']);
    stop();
    await expect.poll(() => other.gone).toEqual(['a stopped sending heartbeats']);
    expect(await pool.list()).toEqual({ tokens: [], groups: [] });
  });

  test('an agent that is restarted at the same URL replaces the old one at once', async () => {
    const [pool, other] = await replicas();
    await pool.beat('old', [{}, {}], 'http://host:1');
    await pool.ask();
    await other.beat('new', [{}], 'http://host:1');
    expect(await pool.states()).toEqual({ new0: 'FREE' });
    await expect.poll(() => pool.gone).toEqual(['old was restarted']);
  });

  test("a living pool keeps its leases, a dead one's are reclaimed once, and a Step client's grant stays", async () => {
    const [doomed, survivor] = await replicas({ leaseMs: 1_000 });
    await doomed.beat('a', withOs('leased', 'foreign'));
    const grant = await doomed.ask({ os: 'leased' }, { isLeased: true });
    await doomed.ask({ os: 'foreign' });
    await sleep(1_500);
    expect([await survivor.states(), doomed.isHeld(grant)]).toEqual([{ a0: 'IN_USE', a1: 'IN_USE' }, true]);
    doomed.close();
    await survivor.ask({ os: 'leased' });
    await doomed.giveBack(grant);
    expect([survivor.reclaimed, await survivor.states()]).toEqual([['a0'], { a0: 'IN_USE', a1: 'IN_USE' }]);
  });

  test('under any interleaving of grants, timeouts, aborts and repeated returns, no token is granted twice or lost', async () => {
    const pools = await replicas();
    await pools[0].beat('a', withOs('linux', 'linux', 'mac'));
    const operation = fc.record({
      kind: fc.constantFrom('ask', 'ask', 'ask', 'giveBack', 'giveBack', 'giveBackTwice', 'abort', 'pause'),
      os: fc.constantFrom('linux', 'mac', '.*'),
      limitMs: fc.constantFrom(0, 1, 2, Infinity),
      index: fc.nat(),
    });
    let grants = 0;
    await fc.assert(
      fc.asyncProperty(fc.array(operation, { maxLength: 50, size: 'max' }), async (operations) => {
        const [held, returned, controllers, outcomes] = [[], [], [], [Promise.resolve()]];
        for (const { kind, os, limitMs, index } of operations) {
          const pool = pools[index % 2];
          if (kind === 'ask') {
            controllers.push(new AbortController());
            const onGrant = (grant) => {
              expect(held.map(({ tokenId }) => tokenId)).not.toContain(grant.tokenId);
              expect(grant.group.attributes.os).toMatch(new RegExp(os));
              grants += Math.sign(held.push(grant));
            };
            const limits = { busyTimeoutMs: limitMs, noMatchTimeoutMs: limitMs, signal: controllers.at(-1).signal };
            outcomes.push(pool.ask({ os }, limits).then(onGrant, () => {}));
          }
          if (kind === 'giveBack' && held.length > 0) returned.push(...held.splice(index % held.length, 1));
          if (kind.startsWith('giveBack') && returned.length > 0)
            void pool.giveBack(returned.at(kind === 'giveBack' ? -1 : index % returned.length));
          if (kind === 'abort') controllers[index % controllers.length]?.abort();
          await (kind === 'pause' ? sleep(1) : Promise.resolve());
        }
        for (const controller of controllers) controller.abort();
        await Promise.all(outcomes);
        await Promise.all(held.map((grant) => pools[0].giveBack(grant)));
        const all = await Promise.all(
          [0, 1, 0].map((index) => pools[index].ask({}, { busyTimeoutMs: 3_000, noMatchTimeoutMs: 0 })),
        );
        expect(all.map(({ tokenId }) => tokenId).toSorted()).toEqual(['a0', 'a1', 'a2']);
        await Promise.all(all.map((grant) => pools[0].giveBack(grant)));
      }),
      { seed: 1, numRuns: 120 },
    );
    expect(grants).toBeGreaterThan(200);
  });
});
