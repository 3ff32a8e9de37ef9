// Waiting, states and leases: one contract, which every store must keep.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { must, poolOver } from './harness.ts';
import { STORES, withOs } from './stores.ts';

const waitingAt = ({ waiting }) => [...waiting.here, ...waiting.elsewhere].reduce((sum, { count }) => sum + count, 0);

function keepBeating(beat) {
  const timer = setInterval(() => beat().catch(() => {}), 50);
  onTestFinished(() => clearInterval(timer));
  return () => clearInterval(timer);
}

describe.for(Object.keys(STORES))('%s', (kind) => {
  const replicas = async (options = {}) => (await STORES[kind]()).map((store) => poolOver(store, options));

  test("a token is not kept for another replica's request that has ended in the middle of a round", async () => {
    const [store] = await STORES[kind]();
    const pool = poolOver(store);
    await pool.beat('a', withOs('linux', 'mac'));
    await pool.giveBack(await pool.ask());
    await store.post(
      'other',
      JSON.stringify([{ attributes: {}, criteria: must({ os: 'linux' }), count: 1, sinceMs: 1 }]),
      60_000,
    );
    await expect.poll(() => pool.waiting.elsewhere).toHaveLength(1);
    const claim = store.claim.bind(store);
    store.claim = async (wanted) => {
      store.claim = claim;
      await store.post('other', '', 0);
      await expect.poll(() => pool.waiting.elsewhere).toHaveLength(0);
      // A first notice of its own would wake the pool again.
      store.post = async () => new Promise(() => {});
      return claim(wanted);
    };
    const limit = { busyTimeoutMs: 3_000 };
    expect(await Promise.all(['mac', 'linux'].map((os) => pool.tryFor({ os }, limit)))).toEqual(['a1', 'a0']);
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
