import { describe, expect, test } from 'vitest';
import { Pacer } from '../src/controls/pacer.ts';
import { broken, call, failing, node, run, runTimed, steps } from './harness.ts';

const skipped = call('never', { skipNode: true, after: steps(call('never')) });
const abort = (id) => call({ id, abort: true });

test.for([
  ['an empty list passes', node('sequence', []), 'PASSED', []],
  ['a list stops at a failure', node('sequence', [call('a'), failing('b'), call('c')]), 'FAILED', ['a', 'b']],
  [
    'continueOnError goes on, and keeps the worst',
    node('sequence', [broken('a'), failing('b'), call('c')], { continueOnError: true }),
    'TECHNICAL_ERROR',
    ['a', 'b', 'c'],
  ],
  [
    'continueOnError is not inherited',
    node('sequence', [node('sequence', [failing('a'), call('b')]), call('c')], { continueOnError: true }),
    'FAILED',
    ['a', 'c'],
  ],
  [
    'a step may let its parent go on',
    node('sequence', [failing('a', { continueParentNodeExecutionOnError: true }), call('b')]),
    'FAILED',
    ['a', 'b'],
  ],
  ['only skipped steps are SKIPPED', node('sequence', [skipped]), 'SKIPPED', []],
  ['passed with skipped is PASSED', node('sequence', [skipped, call('a')]), 'PASSED', ['a']],
  [
    'a failed before skips the body, not after',
    node('sequence', [call('body')], { before: steps(failing('b')), after: steps(call('a')) }),
    'FAILED',
    ['b', 'a'],
  ],
  ['an all-skipped before skips the body', node('sequence', [call('body')], { before: steps(skipped) }), 'SKIPPED', []],
  [
    'a failed after fails the node',
    node('sequence', [call('a')], { after: { continueOnError: true, ...steps(broken('b'), call('c')) } }),
    'TECHNICAL_ERROR',
    ['a', 'b', 'c'],
  ],
  [
    'the children of a failed call all run',
    node('sequence', [failing('a', { children: [failing('b'), call('c')] })]),
    'FAILED',
    ['a', 'b', 'c'],
  ],
  ['a lost call is a technical error', node('sequence', [call({ id: 'a', error: 'lost' })]), 'TECHNICAL_ERROR', ['a']],
  [
    'an unknown keyword runs after but no children',
    node('sequence', [call('a', { keyword: 'k', children: [call('b')], after: steps(call('c')) })]),
    'TECHNICAL_ERROR',
    ['c'],
  ],
  ['an empty testSet is NORUN', node('testSet', []), 'NORUN', []],
  ['a testSet runs all', node('testSet', [failing('a'), broken('b'), call('c')]), 'TECHNICAL_ERROR', ['a', 'b', 'c']],
  [
    "a testCase's blocks run outside its session",
    node('testCase', [call('body')], { before: steps(call('b')), after: steps(call('a')) }),
    'PASSED',
    ['b', 'body@1', 'close 1', 'a'],
  ],
  [
    'a call belongs to the nearest session',
    node('testCase', [call('a'), node('session', [failing('b')], { after: steps(call('c')) })]),
    'FAILED',
    ['a@1', 'b@2', 'close 2', 'c@1', 'close 1'],
  ],
  [
    'one thread of a testSet may use the session',
    node('testCase', [node('testSet', [call('a'), call('b')])]),
    'PASSED',
    ['a@1', 'b@1', 'close 1'],
  ],
  [
    'parallel threads may not',
    node('testCase', [node('testSet', [call('a'), node('testCase', [call('b')])], { threads: 2 })]),
    'TECHNICAL_ERROR',
    ['b@2', 'close 2', 'close 1'],
  ],
  [
    'no failure stops a user, who has one session',
    node('threadGroup', [failing('i'), call('never')], {
      iterations: 2,
      before: steps(call('b')),
      beforeThread: steps(failing('bt')),
      afterThread: steps(call('at')),
      after: steps(call('a')),
    }),
    'FAILED',
    ['b', 'bt@1', 'i@1', 'i@1', 'at@1', 'close 1', 'a'],
  ],
  [
    'maxDuration alone gives one iteration',
    node('threadGroup', [call('i')], { maxDuration: 5_000 }),
    'PASSED',
    ['i@1', 'close 1'],
  ],
  ['no users is an error', node('threadGroup', [call('i')], { users: 0 }), 'TECHNICAL_ERROR', []],
  ['no limit is an error', node('threadGroup', [call('i')], { iterations: 0 }), 'TECHNICAL_ERROR', []],
  [
    'an abort starts nothing new but after blocks',
    node('testCase', [abort('a'), call('b')], { after: steps(call('c'), call('d')) }),
    'INTERRUPTED',
    ['a@1', 'close 1', 'c', 'd'],
  ],
  [
    'an abort outranks an earlier failure in a list',
    node('sequence', [failing('a'), abort('b')], { continueOnError: true }),
    'INTERRUPTED',
    ['a', 'b'],
  ],
  [
    'an abort ends waits',
    node('threadGroup', [abort('i')], { users: 2, iterations: 9, pacing: 600_000, afterThread: steps(call('at')) }),
    'INTERRUPTED',
    ['i@1', 'at@1', 'close 1'],
  ],
  ['an abort stops a testSet', node('testSet', [abort('a'), call('b')]), 'INTERRUPTED', ['a']],
])('%s', async ([, root, status, log]) => {
  expect(await run(root)).toMatchObject({ status, log });
});

test('a failed release makes a passing session a technical error', async () => {
  for (const control of ['testCase', 'threadGroup']) {
    expect(await run(node(control, [call('a')]), { failRelease: true })).toMatchObject({
      status: 'TECHNICAL_ERROR',
      failures: [{ message: 'Release failed' }],
    });
  }
});

test('a slow worker of a testSet does not hide the failure of another', async () => {
  expect((await run(node('testSet', [call({ ms: 20 }), failing('b')], { threads: 2 }))).status).toBe('FAILED');
});

test("previous is visible to later siblings and below them, and output to the call's children", async () => {
  const root = node(
    'testCase',
    [call({ n: 1 }, { children: [call({ n: 2 })] }), node('sequence', [call({ n: 3 })]), call({ n: 4 })],
    { after: steps(call({})) },
  );
  const { calls } = await run(root);
  expect(calls.map(({ properties }) => [properties.previous, properties.output])).toEqual([
    [undefined, undefined],
    ['{"n":1}', '{"n":1}'],
    ['{"n":1}', undefined],
    ['{"n":1}', undefined],
    [undefined, undefined],
  ]);
});

test('counters count across users and within each, under the names given', async () => {
  const { calls } = await run(node('threadGroup', [call({})], { users: 2, iterations: 2, item: 'all' }));
  const seen = calls.map(({ properties: { userId, literationId, all } }) => [userId, literationId, all].join());
  expect(seen).toEqual(['1,1,1', '2,1,2', '1,2,3', '2,2,4']);
});

test('routing merges call, session, keyword and variables, and an inner session inherits none', async () => {
  const routed = call({}, { routing: [{ a: 'call', b: 'call', own: 'call' }] });
  const session = node('session', [routed, node('testCase', [routed])], {
    routing: [{ b: 'session', $skip_auto_provisioning: 'true' }],
  });
  const { calls } = await run(node('sequence', [session]), { parameters: { route_to_a: 'variable' } });
  expect(calls.map(({ routing }) => routing)).toEqual([
    { a: 'variable', b: 'session', own: 'keyword' },
    { a: 'variable', b: 'call', own: 'keyword' },
  ]);
});

test('execution_threads_auto sets the outermost parallel control, and those inside it to one', async () => {
  const root = node('threadGroup', [node('threadGroup', [call({})], { users: 10 })]);
  expect((await run(root, { parameters: { execution_threads_auto: '3' } })).calls).toHaveLength(3);
});

describe('timing, on a fake clock', () => {
  const startTimes = async (root, parameters = {}) => (await runTimed(root, { parameters })).times;

  test.for([
    [{ users: 4, rampup: 1000 }, [0, 250, 500, 750, 750]],
    [{ users: 4, rampup: 1000, pack: 2, startOffset: 5 }, [5, 5, 505, 505, 505]],
    [{ users: 2, iterations: 2, pacing: 100 }, [0, 50, 100, 150, 250]],
    [{ iterations: 0, maxDuration: 250, pacing: 100 }, [0, 100, 200, 300]],
  ])('a threadGroup with %j starts calls, and ends, at %j', async ([fields, times]) => {
    expect(await startTimes(node('threadGroup', [call({})], fields))).toEqual(times);
  });

  test('a sequence is stretched to its pacing, failed or not', async () => {
    expect(await startTimes(node('sequence', [call({ ms: 30, error: 'BUSINESS' })], { pacing: 100 }))).toEqual([
      0, 100,
    ]);
  });

  test('a testSet with no threads of its own takes them from tec.execution.threads', async () => {
    const root = node('testSet', [call({ ms: 10 }), call({ ms: 10 }), call({ ms: 10 })], { threads: 0 });
    expect(await startTimes(root, { 'tec.execution.threads': '2' })).toEqual([0, 0, 10, 20]);
  });
});

test('an overrun shortens later waits, and a debt is dropped after 100 overruns', () => {
  let now = 0;
  const pacer = new Pacer(1000, () => now);
  const waitAfter = (ms) => {
    now += ms;
    const waitMs = pacer.waitMs();
    now += waitMs;
    return waitMs;
  };
  expect([waitAfter(1400), waitAfter(200)]).toEqual([0, 400]);
  for (let count = 0; count < 101; count++) waitAfter(2000);
  expect(waitAfter(200)).toBe(800);
});
