// Which token a request gets, on every store.
import { describe, expect, test } from 'vitest';
import { must, poolOver } from './harness.ts';
import { STORES, withOs } from './stores.ts';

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
});
