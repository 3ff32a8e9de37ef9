// What the soak counts. Each function returns the faults that it found, one line for each.
import fs from 'node:fs';
import path from 'node:path';
import { findFiles, linesOf } from '../support/files.ts';
import { MARKER, TOKENS_PER_AGENT } from './cluster.ts';
import { CALLS_IN_SESSION, SESSIONS } from './workload.ts';

/** Compares what the keywords did with what the controllers stored. */
export function auditCalls(ledger, dataDir) {
  const found = { twice: [], unanswered: [], misdelivered: [], doubleGrants: [] };
  const ran = new Set();
  const [holderOf, pastHolders] = [new Map(), new Set()];
  for (const line of linesOf(ledger)) {
    const [execution, id, name, token] = line.split(' ');
    if (ran.has(`${execution} ${id}`)) found.twice.push(line);
    ran.add(`${execution} ${id}`);
    // A holder that has been followed by another must never be seen on that token again.
    const holder = `${execution} ${name} ${token}`;
    if (holderOf.get(token) !== holder && pastHolders.has(holder)) found.doubleGrants.push(line);
    holderOf.set(token, holder);
    pastHolders.add(holder);
  }

  const verdicts = {};
  for (const execution of fs.readdirSync(path.join(dataDir, 'executions'))) {
    const read = (name) => linesOf(path.join(dataDir, 'executions', execution, name));
    // A controller that was killed before this file had not accepted the run.
    if (read('run.json').length === 0) continue;
    const [result] = read('result.json');
    if (!result) found.unanswered.push(`${execution} has no result`);
    const { planName } = JSON.parse(read('run.json')[0]);
    const { status, failures = [] } = result ? JSON.parse(result).report : {};
    verdicts[status] = (verdicts[status] ?? 0) + 1;
    // The agent's own defences would hide a double grant from the ledger.
    for (const { message } of failures) {
      if (/reserved again|another holder|lease .* ran out/.test(message))
        found.doubleGrants.push(`${execution}: ${message}`);
      if (/timed out|no answer in/.test(message)) found.unanswered.push(`${execution}: ${message}`);
    }
    const passed = read('calls.jsonl')
      .filter((line) => line.endsWith('}'))
      .map((line) => JSON.parse(line))
      .filter((call) => call.status === 'PASSED');
    for (const { input, output } of passed) {
      if (output.id !== input.id || output.execution !== execution || !ran.has(`${execution} ${input.id}`))
        found.misdelivered.push(`${execution} ${input.id} got ${JSON.stringify(output)}`);
    }
    if (status === 'PASSED' && passed.length !== CALLS_IN_SESSION * (planName === 'Calls' ? 1 : SESSIONS))
      found.unanswered.push(`${execution} passed with ${passed.length} answers`);
  }
  return { ...found, calls: ran.size, verdicts };
}

/** A quiet grid has every token of every agent, and all are free on both sides. */
export async function lostTokens({ controllers, agents }) {
  const states = (await (await fetch(`${controllers[0].url}/grid/token/list`)).json()).map(({ state }) => state);
  const missing = agents.length * TOKENS_PER_AGENT - states.filter((state) => state === 'FREE').length;
  const lost = [
    ...states.filter((state) => state !== 'FREE'),
    ...(missing === 0 ? [] : [`${missing} too few are free`]),
  ];
  for (const { name, url } of agents) {
    const [busy] =
      /^stride_agent_tokens\{state="busy"\} [1-9].*/m.exec(await (await fetch(`${url}/metrics`)).text()) ?? [];
    if (busy) lost.push(`${name}: ${busy}`);
  }
  return lost;
}

export function leftoverProcesses() {
  const read = (pid, name) => {
    try {
      return fs.readFileSync(`/proc/${pid}/${name}`, 'latin1');
    } catch {
      return '';
    }
  };
  return fs
    .readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid) && read(pid, 'environ').includes(`${MARKER}=`))
    .map((pid) => `${pid} ${read(pid, 'cmdline').replaceAll('\0', ' ')}`);
}

/** Of a grid that has stopped: sessions' directories, locks, scratch folders, and anything half written. */
export function leftoverFiles(root) {
  const transient =
    /\/(stride-sessions|\.stride-owners|replicas|tmp)\/(?!(\.stride-owners|package\.json|process-marker)$)[^/]+$|\.tmp$|\/(progress|live-report)\.json$/;
  const unmarked = findFiles(root, /stride-cache-v1\/\w{20}$/).filter((entry) => !fs.existsSync(`${entry}.json`));
  return [
    ...findFiles(root, /./)
      .map((file) => file.slice(root.length))
      .filter((file) => transient.test(file)),
    ...unmarked,
  ];
}
