import assert from 'node:assert/strict';
import { Client } from 'undici';
import { start, STRIDE, until } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';
import { freePort } from '../support/servers.ts';
import { rate } from './agent-driver.ts';
import { startFleet } from './fleet.ts';
import { JSON_HEADERS, post, send } from './http.ts';

const SIZES = [100, 1_000, 10_000];
const CALLERS = 8;
/** A JVM needs this long to reach its speed. */
const WARM_UP_S = { ours: 2, step: 20 };

const SELECTION = JSON.stringify({
  attributes: {},
  interests: { $agenttype: { selectionPattern: 'node', must: true }, os: { selectionPattern: 'lin.*', must: true } },
  matchTimeout: 60_000,
  noMatchTimeout: 10_000,
  tokenOwner: null,
});

export const GRID_CASES = [
  gridCase('Grants, in memory', {}),
  gridCase('Grants, on Redis', { usesRedis: true }),
  gridCase('Grants to Java-style agents, in memory', { hasIds: true }),
  gridCase('Grants to Java-style agents, on Redis', { hasIds: true, usesRedis: true }),
];

/** Selects and returns tokens over HTTP while one grid grows through the sizes. */
function gridCase(name, { usesRedis = false, hasIds = false }) {
  return {
    rows: SIZES.map((size) => [`${name}: ${size.toLocaleString('en')} agents`, '/s']),
    peer: usesRedis ? 'none' : 'stepGrid',
    async run({ side, directory, commands }) {
      const [port, redis] = [await freePort(), usesRedis && (await startRedis())];
      const [command, ...args] =
        side === 'ours'
          ? [process.execPath, STRIDE, 'controller', `-port=${port}`, ...(redis ? [`-redisUrl=${redis.url}`] : [])]
          : [...commands.stepGrid, String(port)];
      const grid = start(command, args, { cwd: directory });
      try {
        return await measureSizes(`http://127.0.0.1:${port}`, grid, side, hasIds);
      } finally {
        grid.child.kill('SIGKILL');
        await Promise.all([grid.ended, redis && redis.close()]);
      }
    },
  };
}

async function measureSizes(url, grid, side, hasIds) {
  const callers = Array.from({ length: CALLERS }, () => new Client(url));
  await until(
    () => send(callers[0], { method: 'GET', path: '/grid/agent/list', headers: JSON_HEADERS }).catch(() => false),
    () => grid.output,
  );
  const held = new Set();
  const selectAndReturn = async (caller) => {
    const { id, attributes } = (await post(caller, '/grid/token/select', SELECTION)).token;
    assert.ok(attributes.os === 'linux' && !held.has(id), 'A token was granted that does not match or is held.');
    held.add(id);
    // The others' answers get a turn, so that a double grant would be seen.
    await new Promise(setImmediate);
    held.delete(id);
    await post(caller, '/grid/token/return', id);
  };
  const fleet = startFleet(url, { hasIds });
  try {
    const figures = [];
    for (const size of SIZES) {
      await fleet.growTo(size);
      await rate(callers, selectAndReturn, figures.length === 0 ? WARM_UP_S[side] : 1);
      const [sentBefore, seconds] = [fleet.sent, 4];
      figures.push(await rate(callers, selectAndReturn, seconds));
      const keptUp = fleet.sent - sentBefore > 0.8 * fleet.duePerSecond() * seconds;
      assert.ok(keptUp || side === 'step', `The heartbeats of ${size} agents fell behind.`);
    }
    return figures;
  } finally {
    await Promise.all([fleet.stop(), ...callers.map((caller) => caller.destroy())]);
  }
}
