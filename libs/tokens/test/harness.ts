import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { loadRedisStore, stateOf, TokenPool } from '../src/index.ts';

export const must = (patterns) =>
  Object.fromEntries(
    Object.entries(patterns).map(([name, selectionPattern]) => [name, { selectionPattern, must: true }]),
  );

export async function redisStore(url, options = {}) {
  const store = await (
    await loadRedisStore()
  ).open({
    url,
    keyPrefix: randomUUID(),
    recoveryMs: 1_000,
    wasUsed: false,
    dataId: 'data',
    onProblem() {},
    ...options,
  });
  onTestFinished(() => store.close());
  return store;
}

/** A pool with short forms of its methods. `gone` and `reclaimed` record what it reported. */
export function poolOver(store, options = {}) {
  const [gone, reclaimed] = [[], []];
  const pool = new TokenPool({
    store,
    agentTtlMs: 60_000,
    leaseMs: 60_000,
    onAgentGone: (...report) => gone.push(report.join(' ')),
    onLeaseEnded: async ({ tokenId }) => void reclaimed.push(tokenId),
    onError() {},
    ...options,
  });
  onTestFinished(() => pool.close());
  const ask = (patterns = {}, more = {}) =>
    pool.select({
      attributes: {},
      criteria: must(patterns),
      owner: 'null',
      isLeased: false,
      busyTimeoutMs: Infinity,
      noMatchTimeoutMs: Infinity,
      ...more,
    });
  return Object.assign(pool, {
    gone,
    reclaimed,
    ask,
    /** The token's id, or the error's code, after a short wait. */
    tryFor: (patterns, more) =>
      ask(patterns, { busyTimeoutMs: 150, noMatchTimeoutMs: 150, ...more }).then(
        ({ tokenId }) => tokenId,
        ({ code }) => code,
      ),
    /** Registers as the grid does. Tokens are named after their agent and their place. */
    async beat(agentId, tokens = [{}], agentUrl = `http://${agentId}`) {
      const message = {
        agentRef: { agentId, agentUrl },
        tokens: tokens.map((token, index) => ({ id: `${agentId}${index}`, agentid: agentId, ...token })),
      };
      if (!(await pool.renewAgent(agentId, JSON.stringify(message))))
        await pool.register(message, JSON.stringify(message));
    },
    states: async () => Object.fromEntries((await pool.list()).tokens.map((token) => [token.id, stateOf(token)])),
  });
}
