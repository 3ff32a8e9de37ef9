import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { JMETER_HOME, K6_FOLDER } from '../../tools/load-tools.mjs';
import { test as base } from '../support/grid-fixture.ts';
import { descendantsOf } from '../support/processes.ts';

export { JMETER_HOME };
export const WITH_K6 = { PATH: K6_FOLDER, JMETER_HOME: '' };
// These runs are too short for the optimising compiler to pay.
export const WITH_JMETER = { JMETER_HOME, JAVA_TOOL_OPTIONS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' };
export const WITH_NEITHER = { PATH: '', JMETER_HOME: '' };

/** Text that a shell, XML, a properties file or JMeter's functions would each change. */
export const AWKWARD = ` $(id) \`id\`; \${__threadNum} \${port} <a href="x">&amp; 'q', (b) \\n\\ 100% +\n\tGrüße 😀 `;

export const test = base.extend({
  /** Answers `/status/<code>` with that code, and `/hang` never. */
  shop: async ({}, use) => {
    const requests = [];
    const server = http.createServer(async (request, response) => {
      const { method, url } = request;
      requests.push({ method, url, body: Buffer.concat(await request.toArray()).toString() });
      if (url !== '/hang') response.writeHead(Number(/^\/status\/(\d+)/.exec(url)?.[1] ?? 200)).end('ok');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address();
    await use({ port, url: `http://127.0.0.1:${port}`, requests });
    server.closeAllConnections();
    server.close();
  },
});

export const descriptor = (keywords, plans, more = {}) => ({
  'automation-package.yaml': {
    name: 'tools',
    keywords,
    plans: Object.entries(plans).map(([name, root]) => ({ name, root })),
    ...more,
  },
});

/** Runs the package locally, and resolves to the run, and the report and first call of each plan. */
export async function runLocally(user, env, args = []) {
  const run = await user.execute(['--reportType=json;output=file', '--reportDir=../reports', ...args], { env });
  const reports = path.join(user.root, 'reports');
  if (!fs.existsSync(reports)) throw new Error(`No report was written:\n${run.output}`);
  const folder = path.join(reports, fs.readdirSync(reports)[0]);
  const file = fs.readdirSync(folder).find((name) => name.endsWith('.json'));
  const { plans } = JSON.parse(fs.readFileSync(path.join(folder, file), 'utf8'));
  const entries = plans.map((plan) => {
    const { call } = (plan.root.children[0] ?? plan.root).samples[0];
    const attached = (call.attachments ?? []).map(({ name, file: stored }) => [
      name,
      stored && fs.readFileSync(path.join(folder, 'attachments', plan.id, stored), 'utf8'),
    ]);
    const counts = Object.fromEntries(plan.measurements.map(({ name, count }) => [name, count]));
    return [
      plan.root.name,
      { ...plan, call, counts, message: plan.failures[0]?.message, logs: Object.fromEntries(attached) },
    ];
  });
  return { run, plans: Object.fromEntries(entries) };
}

/** The processes below one whose command line matches. */
export function processesBelow(pid, pattern) {
  return descendantsOf(pid).flatMap((child) => {
    try {
      const commandLine = fs.readFileSync(`/proc/${child}/cmdline`, 'utf8');
      return pattern.test(commandLine) ? [{ pid: child, commandLine }] : [];
    } catch {
      return [];
    }
  });
}
