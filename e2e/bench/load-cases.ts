import assert from 'node:assert/strict';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writeFiles } from '../support/files.ts';
import { ROOT, start, STRIDE, until } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';
import { artilleryScript, DURATION_MS, k6Script, stridePackage, USERS } from './load-scenarios.ts';

const WARM_UP_MS = 6_000;
const STYLES = [
  { client: 'node:http', keywordFor: 'visit' },
  { client: 'node:http', keywordFor: 'request' },
  { client: 'fetch', keywordFor: 'visit' },
];

const PEERS = {
  Artillery: ([command, ...args], url) => ({
    files: artilleryScript(url),
    command: [command, ...args, 'run', 'load.yaml'],
    env: { ARTILLERY_DISABLE_TELEMETRY: 'true' },
    passed: new RegExp(`Summary report[^]*vusers.completed: \\.+ ${USERS}\\n`),
  }),
  k6: ([command, ...args], url) => ({
    files: k6Script(url),
    command: [command, ...args, 'run', '--no-usage-report', '--quiet', '--address=', 'load.js'],
    passed: /checks_succeeded\.+: 100\.00%/,
  }),
};

const stride = (url, style) => ({
  files: stridePackage(url, style),
  command: [process.execPath, STRIDE, 'ap', 'execute', '--local', '--localAgentSharedMode', '--localAgentWorkDir=work'],
  passed: /^PASSED Load/m,
});

export const LOAD_CASES = Object.entries(PEERS).map(([name, peer]) => ({
  rows: STYLES.map(({ client, keywordFor }) => [`Load: ${client}, a keyword for each ${keywordFor} (${name})`, '/s']),
  peer: name.toLowerCase(),
  async run({ side, directory, commands }) {
    if (side !== 'ours') {
      const rate = await requestRate(directory, (url) => peer(commands[name.toLowerCase()], url));
      return STYLES.map(() => rate);
    }
    const rates = [];
    for (const style of STYLES) rates.push(await requestRate(directory, (url) => stride(url, style)));
    return rates;
  },
}));

/** The requests a second that the server sees, once the tool has started and warmed up. */
async function requestRate(directory, toolFor) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const server = start(process.execPath, [path.join(ROOT, 'e2e/bench/shop-server.mjs'), port]);
  const counts = async () => ({ ...(await (await fetch(`${url}/counts`)).json()), atMs: performance.now() });
  await server.printed(/listening/);
  const { files, command, env, passed } = toolFor(url);
  const tool = start(command[0], command.slice(1), { cwd: writeFiles(directory, files), env });
  try {
    await until(
      async () => (await counts()).requests > 0,
      () => tool.output,
    );
    await sleep(WARM_UP_MS);
    const first = await counts();
    await sleep(DURATION_MS - WARM_UP_MS - 500);
    const last = await counts();
    assert.equal((await tool.ended).code, 0, tool.output);
    assert.match(tool.output, passed);
    assert.equal((await counts()).wrong, 0);
    return (last.requests - first.requests) / ((last.atMs - first.atMs) / 1000);
  } finally {
    for (const { child, ended } of [tool, server]) await (child.kill(), ended);
  }
}
