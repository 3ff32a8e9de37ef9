import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { attachmentsOf, failureCountOf, formatShare, nodesOf, Terminal, TerminalReporter } from '../src/index.ts';
import { Histogram } from '../src/summary/histogram.ts';
import { callOf, failed, node, record } from './events.ts';

test('a percentile is within 0.5% of the exact one, also after a merge', () => {
  const durations = fc.array(fc.oneof(fc.double({ min: 0.01, max: 1e8, noNaN: true }), fc.nat(2_000)), {
    minLength: 1,
    maxLength: 300,
    size: 'max',
  });
  fc.assert(
    fc.property(durations, fc.nat(), fc.integer({ min: 1, max: 100 }), (values, cut, percent) => {
      const [a, b] = [new Histogram(), new Histogram()];
      values.forEach((ms, index) => (index < cut % values.length ? a : b).add(ms, false));
      const exact = values.toSorted((x, y) => x - y)[Math.ceil((percent * values.length) / 100) - 1];
      expect(Math.abs(a.merge(b).percentile(percent) - exact)).toBeLessThanOrEqual(exact * 0.005);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test('a share that is neither none nor all never reads as one', () => {
  expect([0, 1, 500_000, 999_999, 1e6].map((part) => formatShare(part, 1e6))).toEqual([
    '0%',
    '<0.1%',
    '50.0%',
    '>99.9%',
    '100%',
  ]);
});

test('an hour of load keeps its counts, errors and users in at most 200 slots', ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(vi.useRealTimers);
  const group = node('threadGroup');
  const { summary, step } = record(group);
  const second = (durationMs, status) => {
    vi.advanceTimersByTime(1000);
    summary.measure({ name: 'Pay', type: 'keyword', beginMs: Date.now() - durationMs, durationMs, status });
  };
  step(group, {}, () => {
    step(group, { kind: 'thread' }, () => {
      for (let turn = 0; turn < 3000; turn++) second(100, 'PASSED');
      step(group, { kind: 'thread' }, () => {
        for (let turn = 0; turn < 600; turn++) second(900, 'FAILED');
      });
    });
  });
  const {
    measurements: [pay],
    timeline,
  } = summary.report('FAILED');
  expect(pay).toMatchObject({ count: 3600, errors: 600, perSecond: 1, minMs: 100, meanMs: 233.33, maxMs: 900 });
  expect([pay.p50Ms, pay.p90Ms]).toEqual([expect.closeTo(100, 0), expect.closeTo(900, -1)]);
  const sum = (values) => values.reduce((a, b) => a + b);
  expect([timeline.slotMs, timeline.users.length, sum(timeline.calls.count), sum(pay.series.errors)]).toEqual([
    32_000, 113, 3600, 600,
  ]);
  expect([timeline.users[90], timeline.users.at(-1), pay.series.p99Ms[90], pay.series.p50Ms.at(-1)]).toEqual([
    1, 2, 100, 900,
  ]);
});

test('measures with endless names, or with times from another clock, lose no count', () => {
  const group = node('threadGroup');
  const { summary, step } = record(group);
  const measurements = Array.from({ length: 5_000 }, (_, id) => ({
    name: `GET /orders/${id}`,
    type: 'custom',
    beginMs: [0, NaN, 9e15][id % 3],
    durationMs: [-5, 1e300][id % 2],
    status: 'PASSED',
  }));
  step(group, { kind: 'thread', measurements });
  const report = summary.report('PASSED');
  expect(report.measurements).toHaveLength(201);
  expect(report.measurements.at(-1)).toMatchObject({ name: '(other names)', count: 4_800, minMs: 0 });
  expect(report.measurements[1].series.count.filter(Boolean)).toEqual([1]);
});

test('a report does not grow with the steps, and counts every failure that it does not list', () => {
  const pay = node('callKeyword', 'Pay');
  const loop = node('for', 'Loop', [pay]);
  const { summary, step, saved } = record(loop);
  step(loop, {}, () => {
    for (let turn = 1; turn <= 30_000; turn++) {
      const call = callOf('Pay', { input: { turn }, attached: { 'shot.png': `${turn}` } });
      step(loop, { kind: 'iteration', name: `Iteration ${turn}` }, () =>
        step(pay, turn % 3 ? { call } : failed(`Order ${turn}`, { call })),
      );
    }
  });
  const report = summary.report('FAILED');
  expect([report.calls, report.failures.length, failureCountOf(report)]).toEqual([30_000, 50, 10_000]);
  expect(report.root.children[0]).toMatchObject({ runs: 30_000, byStatus: { PASSED: 20_000, FAILED: 10_000 } });
  expect(report.root.children[0].samples[2]).toMatchObject({
    place: ['Iteration 3'],
    error: 'Order 3',
    call: { input: { turn: 3 } },
  });
  expect(report.root.children[0].samples).toHaveLength(1_200);
  expect(
    attachmentsOf(report)
      .map(({ file }) => file)
      .toSorted(),
  ).toEqual([...saved.keys()].toSorted());
  expect(report.warnings).toEqual([expect.stringContaining('More than 1000 calls attached files')]);
});

test('huge texts are cut, a cut log is saved whole, and the first failure of every node is kept', () => {
  const huge = `start${'x'.repeat(200_000)}end`;
  const calls = Array.from({ length: 1_200 }, (_, index) => node('callKeyword', `Call ${index}`));
  const root = node('testSet', 'Set', calls);
  const { summary, step, saved } = record(root);
  const call = (index) => callOf('Big', { payload: { huge }, attached: index ? {} : { 'keyword-process.log': huge } });
  step(root, {}, () => calls.forEach((one, index) => step(one, failed(huge, { call: call(index) }))));
  const report = summary.report('FAILED');
  expect(report.failures).toHaveLength(1_200);
  expect(report.failures[0].call.output).toMatch(/^\{"huge":"startx+ \[\d+ characters left out\] x+end"\}$/);
  expect([...saved.values()]).toEqual([huge]);
  expect(JSON.stringify(report).length).toBeLessThan(16e6);
});

test('a long loop keeps its slowest call, and leaves room for the steps after it', () => {
  const [inLoop, last] = [node('callKeyword'), node('callKeyword')];
  const root = node('sequence', 'Root', [inLoop, last]);
  const { summary, step } = record(root);
  const call = (durationMs) => ({
    ...callOf('Big', { input: { a: 'x'.repeat(30_000) }, payload: { b: 'y'.repeat(30_000) } }),
    durationMs,
  });
  step(root, {}, () => {
    for (let turn = 0; turn < 500; turn++) step(inLoop, { call: call(turn === 400 ? 9_000 : 10) });
    step(last, { call: call(1) });
  });
  const [looped, after] = summary.report('PASSED').root.children;
  expect([looped.samples.length, looped.samples.at(-1).durationMs, after.samples[0].call.output.b.length]).toEqual([
    35, 9_000, 30_000,
  ]);
});

test('a called plan is counted below each node that calls it', () => {
  const echo = node('echo');
  const called = node('sequence', 'Login', [echo]);
  const [first, second] = [
    node('callPlan', 'First', [node('echo', 'Unused')], { after: [node('echo', 'Tidy')] }),
    node('callPlan', 'Second'),
  ];
  const root = node('sequence', 'Root', [first, second]);
  const { summary, step } = record(root);
  step(root, {}, () =>
    [first, second, second].forEach((caller) => step(caller, {}, () => step(called, {}, () => step(echo)))),
  );
  expect(
    nodesOf(summary.report('PASSED').root).map(({ name, runs, block = '' }) => `${name} ${runs} ${block}`.trim()),
  ).toEqual(['Root 1', 'First 1', 'Login 1 called', 'echo 1', 'Tidy 0 after', 'Second 2', 'Login 2 called', 'echo 2']);
});

test.for([
  ['shown', { FAILED: 4, PASSED: 1 }],
  ['hidden', { FAILED: 1, PASSED: 1 }],
])('a failure that was retried is no failure, and its attempt is %s', ([superseded, byStatus]) => {
  const pay = node('callKeyword', 'Pay');
  const inner = node('retryIfFails', 'Inner', [pay]);
  const outer = node('retryIfFails', 'Outer', [inner]);
  const { summary, step } = record(outer);
  const attempt = (of, end, inside) => step(of, { kind: 'attempt', ...end }, inside);
  step(outer, {}, () => {
    attempt(outer, { superseded }, () =>
      step(inner, {}, () => {
        attempt(inner, { superseded: 'shown' }, () => step(pay, failed('first')));
        attempt(inner, {}, () => step(pay, failed('second')));
      }),
    );
    attempt(outer, {}, () =>
      step(inner, {}, () => {
        attempt(inner, { superseded }, () => step(pay, failed('third')));
        attempt(inner, {}, () => [{}, failed('last')].forEach((end) => step(pay, end)));
      }),
    );
  });
  const report = summary.report('FAILED');
  const reported = nodesOf(report.root).at(-1);
  expect([report.failures.map(({ message }) => message), summary.progress.failures]).toEqual([['last'], 1]);
  expect([reported.byStatus, reported.samples.length]).toEqual([byStatus, reported.runs]);
});

test('live metrics are added up by name and labels, and shown in the terminal', () => {
  const { summary } = record(node('sequence'));
  const sample = (type, name, labels, sampleTime, ...values) =>
    summary.metric({
      type,
      name,
      labels,
      sampleTime,
      count: values.length,
      sum: values.reduce((a, b) => a + b),
      min: Math.min(...values),
      max: Math.max(...values),
      last: values.at(-1),
    });
  sample('COUNTER', 'orders', { shop: 'a', vip: 'no' }, 1, 1, 2);
  sample('COUNTER', 'orders', { vip: 'no', shop: 'a' }, 2, 4);
  sample('GAUGE', 'queue', {}, 9, 5, 3);
  sample('GAUGE', 'queue', {}, 8, 10);
  summary.metric({ name: 'broken', type: 'GAUGE', count: 'many' });
  const report = summary.report('PASSED');
  expect(report.metrics).toEqual([
    { name: 'orders', labels: { shop: 'a', vip: 'no' }, type: 'counter', count: 3, sum: 7 },
    { name: 'queue', labels: {}, type: 'gauge', count: 3, sum: 18, min: 3, max: 10, last: 3 },
  ]);
  let printed = '';
  const stream = { write: (text) => (printed += text) };
  new TerminalReporter(new Terminal(stream, stream, {}), 1).endPlan(report);
  expect(printed).toMatch(/orders \{shop=a, vip=no\} +3 +7 +- +- +- +-\n +queue +3 +18 +3 +6 +10 +3\n/);
});
