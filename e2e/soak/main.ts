// `npm run soak`. docs/testing.md explains the options and the method.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { linesOf, makeTemporaryDirectory } from '../support/files.ts';
import { descendantsOf } from '../support/processes.ts';
import { auditCalls, leftoverFiles, leftoverProcesses, lostTokens } from './audit.ts';
import { startCluster } from './cluster.ts';
import { packageOf } from './workload.ts';

const { values } = parseArgs({
  options: {
    calls: { type: 'string', default: '100000' },
    seed: { type: 'string', default: '1' },
    minutes: { type: 'string', default: '20' },
  },
});
const LANES = 4;
/** Longer than any wait of the product that one fault can cause. */
const RUN_LIMIT_MS = 150_000;
/** What a dead agent's tokens, a dead replica's runs and an abandoned worker get to go in. */
const SETTLE_MS = 45_000;

const root = makeTemporaryDirectory();
const ledger = path.join(root, 'ledger');
const startMs = Date.now();
const cluster = await startCluster(root);
const kills = {};
let isRunning = true;
let found;
try {
  const work = Promise.all([makeFaults(), ...Array.from({ length: LANES }, (_, lane) => keepRunning(lane))]);
  await Promise.race([work, untilEnoughCalls()]).finally(() => (isRunning = false));
  await work;
  found = { lost: await settled() };
} finally {
  await cluster.stop(found ? 'SIGTERM' : 'SIGKILL');
}
await sleep(500);

const { calls, verdicts, twice, unanswered, misdelivered, doubleGrants } = auditCalls(ledger, cluster.dataDir);
const counted = {
  'Calls run twice': twice,
  'Calls never answered': unanswered,
  'Results given to the wrong call': misdelivered,
  'Tokens granted twice': doubleGrants,
  'Tokens lost': found.lost,
  'Leftover processes': leftoverProcesses(),
  'Leftover files': leftoverFiles(root),
};
console.log(`Seed ${values.seed}: ${calls} calls in ${Math.round((Date.now() - startMs) / 1000)} s`);
console.log('Kills:', kills, '\nExecutions:', verdicts);
for (const [name, faults] of Object.entries(counted))
  console.log([`${name}: ${faults.length}`, ...faults.slice(0, 5)].join('\n    '));
if (calls < Number(values.calls) || Object.values(counted).some((faults) => faults.length > 0)) {
  console.log(`The soak failed. Its logs and data are in ${root}.`);
  process.exit(1);
}
fs.rmSync(root, { recursive: true });
process.exit(0);

async function untilEnoughCalls() {
  while (linesOf(ledger).length < Number(values.calls) && Date.now() - startMs < Number(values.minutes) * 60_000)
    await sleep(2_000);
}

/** Kills one thing at a time. The seed fixes which, when, and for how long. */
async function makeFaults() {
  const { agents, controllers, proxy, redis } = cluster;
  const victims = { agent: agents, worker: agents, proxy: [proxy], controller: controllers, redis: [redis] };
  const fault = fc.record({
    kind: fc.constantFrom('agent', 'agent', 'worker', 'worker', 'proxy', 'controller', 'redis'),
    pick: fc.nat(999),
    afterMs: fc.integer({ min: 500, max: 4_000 }),
    downMs: fc.nat(1_000),
  });
  for (const { kind, pick, afterMs, downMs } of fc.sample(fault, {
    seed: Number(values.seed),
    numRuns: 5_000,
    unbiased: true,
  })) {
    await sleep(afterMs);
    if (!isRunning) return;
    const victim = victims[kind][pick % victims[kind].length];
    fs.appendFileSync(path.join(root, 'faults.log'), `${new Date().toISOString()} ${kind} ${victim.name}\n`);
    if (kind === 'worker') killWorkers(victim);
    else
      await victim
        .kill()
        .then(() => sleep(downMs))
        .then(() => victim.start());
    kills[kind] = (kills[kind] ?? 0) + 1;
  }
}

function killWorkers(agent) {
  for (const pid of descendantsOf(agent.run.pid)) {
    try {
      if (fs.readFileSync(`/proc/${pid}/cmdline`, 'latin1').includes('worker.cjs')) process.kill(pid, 'SIGKILL');
    } catch {
      // It has just ended by itself.
    }
  }
}

async function keepRunning(lane) {
  for (let turn = lane; isRunning; turn++) {
    const body = new FormData();
    body.append('file', new Blob([packageOf(ledger, Math.floor((Date.now() - startMs) / 10_000))]), 'soak.zip');
    const ids = await ask(turn, '/rest/automation-packages/execute', { method: 'POST', body });
    const deadline = Date.now() + RUN_LIMIT_MS;
    for (const id of ids ?? [])
      while (Date.now() < deadline && !(await ask(turn++, `/rest/executions/${id}/progress`))?.report) await sleep(20);
  }
}

/** Undefined if that controller is down. */
async function ask(turn, route, options = {}) {
  const response = await fetch(cluster.controllers[turn % 2].url + route, options).catch(() => sleep(100));
  if (response?.status === 400) throw new Error(await response.text());
  return response?.ok ? response.json().catch(() => undefined) : undefined;
}

async function settled() {
  const hasOpenRuns = async () =>
    (await ask(0, '/rest/executions?limit=1000')).some(({ status }) => status !== 'ENDED');
  const deadline = Date.now() + SETTLE_MS;
  // What the last victim was writing counts as in use for some seconds.
  await sleep(10_000);
  while (Date.now() < deadline && ((await hasOpenRuns()) || (await lostTokens(cluster)).length > 0)) await sleep(1_000);
  return lostTokens(cluster);
}
