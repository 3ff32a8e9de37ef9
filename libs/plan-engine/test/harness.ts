import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { loadPackage } from '@stride/automation-package';
import { vi } from 'vitest';
import { runPlan } from '../src/index.ts';

/**
 * Runs a plan whose Node keyword, `K`, does as its input says: it fails with `error`, takes `ms`, aborts the run with
 * `abort`, returns `measures` and attaches `attach`, and outputs the rest. `log` has the `id` of each call with its
 * session, each echo, and each session's end. `more` is added to the descriptor, and `files` lie beside it.
 */
export async function run(root, { parameters = {}, failRelease = false, more = {}, files = {}, ...options } = {}) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
  const { keywords = [], plans = [], ...rest } = more;
  const descriptor = {
    name: 'test',
    keywords: [{ Node: { name: 'K', jsfile: '.', routing: { own: 'keyword' } } }, ...keywords],
    plans: root ? [{ name: 'Plan', root }, ...plans] : plans,
    ...rest,
  };
  for (const [name, content] of Object.entries({ 'package.yaml': JSON.stringify(descriptor), ...files })) {
    fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
    fs.writeFileSync(path.join(directory, name), content);
  }

  const [log, calls, events, written, controller] = [[], [], [], {}, new AbortController()];
  let sessions = 0;
  const callerFor = (session) => ({
    async call(request) {
      const { id, error, ms, abort, measures, attach = {}, ...payload } = request.input;
      calls.push({ ...request, session, atMs: Date.now() });
      if (id !== undefined) log.push(session ? `${id}@${session}` : id);
      if (abort) controller.abort();
      if (ms) await new Promise((resolve) => setTimeout(resolve, ms));
      if (error === 'lost') throw new Error('The agent is gone.');
      const attachments = Object.entries(attach).map(([name, text]) => ({ name, hexContent: btoa(text) }));
      const output = { payload, attachments, measures, error: error && { msg: 'It failed', type: error } };
      return { output: { ...output, ...options.answer?.(request) }, durationMs: ms ?? 1 };
    },
    openSession: () => callerFor(++sessions),
    async close() {
      log.push(`close ${session}`);
      if (failRelease) throw new Error('Release failed');
    },
  });
  const started = new Map();
  const emit = (event) => {
    events.push(event);
    if (event.type === 'start') started.set(event.step, event);
    if (event.type === 'end' && started.get(event.step).node.control === 'echo' && event.details)
      log.push(event.details);
    if (event.type === 'file') written[event.name] = fs.readFileSync(event.path, 'utf8');
  };
  try {
    const automationPackage = await loadPackage(path.join(directory, 'package.yaml'), 'package.yaml');
    const status = await runPlan(automationPackage.plans[0].root, {
      executionId: '0'.repeat(24),
      automationPackage,
      caller: callerFor(0),
      parameters,
      signal: controller.signal,
      emit,
      ...options,
    });
    const all = (key) => events.flatMap((event) => event[key] ?? []);
    const [failures, measurements, warnings] = [all('failure'), all('measurements'), all('message')];
    const errors = failures.map(({ message }) => message).join('\n');
    return { status, log, calls, events, failures, errors, measurements, warnings, written };
  } finally {
    fs.rmSync(directory, { recursive: true });
  }
}

/** On a fake clock. `times` are those at which calls began, and then that at which the run ended. */
export async function runTimed(root, options) {
  vi.useFakeTimers({ now: 0, toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
  try {
    let isOver = false;
    const running = run(root, options).finally(() => (isOver = true));
    while (!isOver) await vi.runAllTimersAsync();
    const result = await running;
    return { ...result, times: [...result.calls.map(({ atMs }) => atMs), Date.now()] };
  } finally {
    vi.useRealTimers();
  }
}

export const call = (input, fields = {}) => ({
  callKeyword: { keyword: 'K', inputs: [typeof input === 'string' ? { id: input } : input], ...fields },
});
export const failing = (id, fields) => call({ id, error: 'BUSINESS' }, fields);
export const broken = (id, fields) => call({ id, error: 'TECHNICAL' }, fields);
export const steps = (...list) => ({ steps: list });
export const node = (control, children, fields = {}) => ({ [control]: { children, ...fields } });
export const sequence = (...children) => node('sequence', children);
export const code = (expression) => ({ expression });
export const echo = (expression) => ({ echo: { text: code(expression) } });
export const set = (key, expression) => ({ set: { key, value: code(expression) } });
export const check = (expression) => ({ check: { expression } });
export const when = (condition, ...children) => node('if', children, { condition: code(condition) });
