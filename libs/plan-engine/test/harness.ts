import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { loadPackage } from '@stride/automation-package';
import { runPlan } from '../src/index.ts';

/**
 * Runs a plan whose one keyword, `K`, does as its input says: it fails with `error`, takes `ms`, aborts the run with
 * `abort`, and outputs the rest. `log` has the `id` of each call with its session, and each session's end.
 */
export async function run(root, { parameters = {}, failRelease = false } = {}) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
  const file = path.join(directory, 'package.yaml');
  fs.writeFileSync(
    file,
    JSON.stringify({
      name: 'test',
      keywords: [{ Node: { name: 'K', jsfile: '.', routing: { own: 'keyword' } } }],
      plans: [{ name: 'Plan', root }],
    }),
  );
  const { plans, keywords } = await loadPackage(file, 'package.yaml').finally(() =>
    fs.rmSync(directory, { recursive: true }),
  );

  const [log, calls, events, controller] = [[], [], [], new AbortController()];
  let sessions = 0;
  const callerFor = (session) => ({
    async call(request) {
      const { id, error, ms, abort, ...payload } = request.input;
      calls.push({ ...request, session, atMs: Date.now() });
      if (id !== undefined) log.push(session ? `${id}@${session}` : id);
      if (abort) controller.abort();
      if (ms) await new Promise((resolve) => setTimeout(resolve, ms));
      if (error === 'lost') throw new Error('The agent is gone.');
      return { output: { payload, attachments: [], error: error && { msg: 'It failed', type: error } }, durationMs: 1 };
    },
    openSession: () => callerFor(++sessions),
    async close() {
      log.push(`close ${session}`);
      if (failRelease) throw new Error('Release failed');
    },
  });
  const emit = (event) => events.push(event);
  const status = await runPlan(plans[0].root, {
    executionId: '0'.repeat(24),
    keywords,
    caller: callerFor(0),
    parameters,
    signal: controller.signal,
    emit,
  });
  return { status, log, calls, events, failures: events.flatMap(({ failure }) => failure ?? []) };
}

export const call = (input, fields = {}) => ({
  callKeyword: { keyword: 'K', inputs: [typeof input === 'string' ? { id: input } : input], ...fields },
});
export const failing = (id, fields) => call({ id, error: 'BUSINESS' }, fields);
export const broken = (id, fields) => call({ id, error: 'TECHNICAL' }, fields);
export const steps = (...list) => ({ steps: list });
export const node = (control, children, fields = {}) => ({ [control]: { children, ...fields } });
