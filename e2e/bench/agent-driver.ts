import assert from 'node:assert/strict';
import { Client } from 'undici';
import { writeFiles } from '../support/files.ts';
import { bearer, callBody } from '../support/mock-grid.ts';
import { descendantsOf, isAlive, start, until } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';
import { send } from './http.ts';

let lastId = 0;

/** Starts any agent that takes `-f FILE`, and drives it as a controller does, with one connection for each token. */
export async function startAgent([command, ...args], { directory, grid, settings, env }) {
  const { capacity = 8, ...rest } = settings;
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  // Step's agent first registers after a whole period, so a short one is asked for where its start is timed.
  const conf = {
    gridHost: grid.url,
    agentPort: port,
    agentUrl: url,
    registrationPeriod: 250,
    tokenGroups: [{ capacity }],
    ...rest,
  };
  writeFiles(directory, { 'AgentConf.yaml': conf });
  grid.registrations.length = grid.requests.length = 0;
  const run = start(command, [...args, '-f', 'AgentConf.yaml'], {
    cwd: directory,
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const registration = await until(
    () => grid.registrations.find(({ agentRef }) => agentRef.agentUrl === url || 'gridHost' in rest),
    () => run.output,
    1,
  );
  const { origin, pathname } = new URL(registration.agentRef.agentUrl);
  const tokens = registration.tokens.map(({ id }) =>
    tokenOn(new Client(origin), `${pathname.replace(/\/$/, '')}/token/${id}`, rest.gridSecurity?.jwtSecretKey),
  );
  const stop = async () => {
    await Promise.all(tokens.map(({ client }) => client.destroy()));
    for (const pid of [run.pid, ...descendantsOf(run.pid)].filter(isAlive)) process.kill(pid, 'SIGKILL');
    await run.ended;
  };
  return { pid: run.pid, tokens, stop };
}

function tokenOn(client, tokenPath, secret) {
  const ask = (method, action, body) => {
    const headers = {
      ...(body && { 'content-type': 'application/json' }),
      ...(secret && { authorization: bearer(secret) }),
    };
    return send(client, { method, path: `${tokenPath}/${action}`, headers, body });
  };
  let count = 0;
  return {
    client,
    reserve: () => ((count = 0), ask('GET', 'reserve')),
    release: () => ask('GET', 'release'),
    /** Checks that the answer is this call's, and comes from this session's state. */
    async call(project, keyword, properties) {
      const id = ++lastId;
      const { payload: output } = await ask(
        'POST',
        'process',
        JSON.stringify(callBody(project, keyword, { id }, { timeoutMs: 300_000, properties })),
      );
      if (output.error || output.payload.id !== id || output.payload.count !== ++count)
        assert.fail(`Wrong answer: ${JSON.stringify(output).slice(0, 2_000)}`);
      return output;
    },
    async session(project, keyword, properties) {
      await this.reserve();
      await this.call(project, keyword, properties);
      await this.release();
    },
  };
}

/** How often a second the lanes together get through `work`. */
export async function rate(lanes, work, seconds = 3) {
  let count = 0;
  const startMs = performance.now();
  const runLane = async (lane) => {
    for (; performance.now() - startMs < seconds * 1000; count++) await work(lane);
  };
  await Promise.all(lanes.map(runLane));
  return count / ((performance.now() - startMs) / 1000);
}

export async function timeMs(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

export async function medianOf(count, measure) {
  const figures = [];
  while (figures.length < count) figures.push(await measure());
  return figures.toSorted((a, b) => a - b)[Math.floor(count / 2)];
}
