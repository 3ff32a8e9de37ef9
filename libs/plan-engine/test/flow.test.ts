import { describe, expect, test } from 'vitest';
import {
  broken,
  call,
  check,
  code,
  echo,
  failing,
  node,
  run,
  runTimed,
  sequence,
  set,
  steps,
  when,
} from './harness.ts';

const [TE, FAILED, PASSED] = ['TECHNICAL_ERROR', 'FAILED', 'PASSED'];
const choice = (value, ...children) => node('case', children, { value });
const loop = (fields, ...children) => node('for', children, fields);
const repeat = (fields, ...children) => node('while', children, fields);
const retry = (fields, ...children) => node('retryIfFails', children, { gracePeriod: 0, ...fields });
const locked = (lockName, ...children) => node('synchronized', children, { lockName });
const count = set('n', 'n + 1');

test.for([
  ['a true if runs its children', [when('1 < 2', failing('a'))], FAILED, ['a']],
  ['a false if passes', [when('1 > 2', failing('a'))], PASSED, []],
  ['text is no condition', [when('"true"', call('a'))], TE, []],
  ['nor is nothing', [node('if', [call('a')])], TE, []],
  [
    'a switch runs the first equal case only',
    [
      node('switch', [call('x'), choice('a', call('a')), choice(code('"b"'), failing('b')), choice('b', call('c'))], {
        expression: code('"b"'),
      }),
    ],
    FAILED,
    ['b'],
  ],
  [
    'a switch with no match passes',
    [node('switch', [choice('a', failing('a'))], { expression: code('"z"') })],
    PASSED,
    [],
  ],
  ['a switch needs text', [node('switch', [choice('1', call('a'))], { expression: code('1') })], TE, []],
  ['a case on its own just runs', [choice('a', call('a'))], PASSED, ['a']],
  ['a false check fails', [check('1 == 2'), call('a')], FAILED, []],
  ['a check needs a boolean', [check("'true'")], TE, []],
  [
    'a check below a failed call is not run',
    [failing('a', { children: [check('output.x.y'), echo('"e"')] })],
    FAILED,
    ['a', 'e'],
  ],
  ['a failure is a technical error', [{ failure: { message: 'Stop' } }, call('a')], TE, []],
  ['a script that throws is a technical error', [{ script: { script: 'null.size()' } }], TE, []],
  ['for includes both ends, from 1 to 2', [loop({}, echo('"$counter $gcounter $userId"'))], PASSED, ['1 1 0', '2 2 0']],
  ['for counts down', [loop({ start: 7, end: 1, inc: -3, item: 'i' }, echo('i'))], PASSED, ['7', '4', '1']],
  ['a loop without an iteration is NORUN', [loop({ start: 3 }, call('a'))], 'NORUN', []],
  ['a loop that would never end is an error', [loop({ inc: 0 }, call('a'))], TE, []],
  ['a failed iteration does not stop a loop', [loop({}, broken('a'), call('b'))], TE, ['a', 'a']],
  ['maxFailedLoops does', [loop({ end: 9, maxFailedLoops: 2 }, failing('a'))], FAILED, ['a', 'a']],
  [
    'break ends the nearest loop after its iteration',
    [loop({ item: 'i' }, loop({ end: 9 }, { set: { key: 'break', value: true } }, echo('"$i $counter"')))],
    PASSED,
    ['1 1', '2 1'],
  ],
  ['a computed boolean in break does not', [loop({}, set('break', 'true'), call('a'))], PASSED, ['a', 'a']],
  [
    'each iteration of a parallel loop has a session',
    [loop({ end: 3, threads: 2 }, call({ id: code('"u$userId"') }))],
    PASSED,
    ['u0@1', 'u1@2', 'close 1', 'close 2', 'u0@3', 'close 3'],
  ],
  ['while tests before', [set('n', '0'), repeat({ condition: code('n < 2') }, count, echo('n'))], PASSED, ['1', '2']],
  [
    'postCondition tests after',
    [set('n', '5'), repeat({ postCondition: code('n < 2') }, count, echo('n'))],
    PASSED,
    ['6'],
  ],
  ['null counts as true', [repeat({ condition: code('null'), maxIterations: 2 }, call('a'))], PASSED, ['a', 'a']],
  ['an error in an iteration makes a while FAILED', [repeat({ maxIterations: 2 }, broken('a'))], FAILED, ['a', 'a']],
  [
    'a condition does not see into the iteration',
    [repeat({ postCondition: code('previous.x') }, call('a'))],
    TE,
    ['a'],
  ],
  ['one attempt is the default', [retry({}, failing('a'))], FAILED, ['a']],
  ['no attempt is NORUN', [retry({ maxRetries: 0 }, call('a'))], 'NORUN', []],
  [
    'the last attempt decides',
    [set('n', '0'), retry({ maxRetries: 5 }, count, echo('n'), check('n == 3'))],
    PASSED,
    ['1', '2', '3'],
  ],
  ['all attempts may fail', [retry({ maxRetries: 2 }, broken('a'))], TE, ['a', 'a']],
  ['an empty scenario passes', [node('testScenario', [])], PASSED, []],
  [
    'a scenario starts all at once',
    [node('testScenario', [sequence(call({ id: 'a', ms: 5 }), call('c')), failing('b')])],
    FAILED,
    ['a', 'b', 'c'],
  ],
  [
    'its threads cannot use a session around it',
    [node('session', [node('testScenario', [call('a'), call('b')])])],
    TE,
    ['close 1'],
  ],
  [
    'releaseTokens ends the session early',
    [
      node('session', [
        call('a'),
        { sleep: { releaseTokens: true } },
        retry({ maxRetries: 2, gracePeriod: 1, releaseTokens: true }, failing('b')),
      ]),
    ],
    FAILED,
    ['a@1', 'close 1', 'b@2', 'close 2', 'b@3', 'close 3'],
  ],
  [
    'a computed skipNode skips',
    [call('a', { skipNode: code('1 == 1'), inputs: [{ x: code('missing') }] })],
    'SKIPPED',
    [],
  ],
  [
    'a skipNode that cannot be computed fails',
    [call('a', { skipNode: code('missing'), after: steps(call('b')) })],
    TE,
    [],
  ],
  [
    'going on can be computed',
    [failing('a', { continueParentNodeExecutionOnError: code('true') }), call('b')],
    FAILED,
    ['a', 'b'],
  ],
  [
    'fields are computed before `before`',
    [set('n', '1'), node('for', [call('i')], { end: code('n'), before: steps(set('n', '3')) })],
    PASSED,
    ['i'],
  ],
  [
    'a field that cannot be computed fails the body, between before and after',
    [node('for', [call('i')], { end: code('missing'), before: steps(call('b')), after: steps(call('a')) })],
    TE,
    ['b', 'a'],
  ],
  [
    'but not if it is never read',
    [
      call(
        { id: 'a', x: 1 },
        {
          children: [
            {
              assert: { actual: 'x', operator: 'EQUALS', expected: '1', customErrorMessage: code('output.error.text') },
            },
          ],
        },
      ),
    ],
    PASSED,
    ['a'],
  ],
  [
    'numeric text is a number everywhere',
    [loop({ end: code('"3"'), threads: code('"1"') }, call('a'))],
    PASSED,
    ['a', 'a', 'a'],
  ],
  ['a fraction of a count is cut off', [loop({ end: code('5 / 2') }, call('a'))], PASSED, ['a', 'a']],
  ['a lock is re-entrant', [locked('A', locked('A', call('a')))], PASSED, ['a']],
  [
    'a lock that a thread above holds fails at once',
    [locked('A', node('testScenario', [locked('A', call('a')), call('b')]))],
    TE,
    ['b'],
  ],
  [
    'so does the second of two threads that take locks crosswise',
    [
      node('testScenario', [
        locked('A', call({ ms: 5 }), locked('B', call('ab'))),
        locked('B', call({ ms: 10 }), locked('A', call('ba'))),
      ]),
    ],
    TE,
    ['ab'],
  ],
  [
    'an abort ends a sleep',
    [node('testScenario', [{ sleep: { duration: 9, unit: 'm' } }, call({ abort: true })])],
    'INTERRUPTED',
    [],
  ],
  [
    'and an endless while',
    [node('testScenario', [repeat({}, set('a', '1')), sequence(call({ ms: 20 }), call({ abort: true }))])],
    'INTERRUPTED',
    [],
  ],
  [
    'and retries',
    [retry({ maxRetries: 9, gracePeriod: 600_000 }, call({ id: 'a', error: 'BUSINESS', abort: true }))],
    'INTERRUPTED',
    ['a'],
  ],
  [
    'and the wait for a lock',
    [node('testScenario', [locked('A', call({ ms: 5 }), call({ abort: true })), locked('A', call('never'))])],
    'INTERRUPTED',
    [],
  ],
])('%s', async ([, children, status, log]) => {
  expect(await run(sequence(...children))).toMatchObject({ status, log });
});

test('a forced stop ends the waits and loops of an after block, whose other steps still run', async () => {
  const after = steps({ sleep: { duration: 9, unit: 'm' } }, repeat({}, set('a', '1')), call('last'));
  const result = await run(node('sequence', [], { after }), { forceSignal: AbortSignal.timeout(20) });
  expect(result).toMatchObject({ status: 'INTERRUPTED', log: ['last'] });
});

test('attempts that another follows are marked, and keep their measurements', async () => {
  for (const [reportLastTryOnly, mark] of [
    [false, 'shown'],
    [true, 'hidden'],
  ]) {
    const { events, measurements } = await run(sequence(retry({ maxRetries: 3, reportLastTryOnly }, failing('a'))));
    const attempts = events.filter(({ kind }) => kind === 'attempt');
    const endOf = ({ step }) => events.find((event) => event.type === 'end' && event.step === step);
    expect(attempts.map((start) => [start.name, endOf(start).superseded])).toEqual([
      ['Iteration1', mark],
      ['Iteration2', mark],
      ['Iteration3', undefined],
    ]);
    expect(measurements).toHaveLength(3);
  }
});

test('a bad computed value names its field', async () => {
  const { errors } = await run(node('testSet', [loop({ end: code('"many"') }), { sleep: { unit: code('"h"') } }]));
  expect(errors.split('\n')).toEqual([
    `'end' must be a whole number, but its expression gave "many".`,
    `'unit' must be one of ms, s, m, but its expression gave "h".`,
  ]);
});

test('a failure attaches its stack trace', async () => {
  const { failures } = await run(sequence({ failure: { message: 'Stop', stackTrace: 'at here' } }));
  expect(failures).toMatchObject([
    { message: 'Stop', attachments: [{ name: 'exception.log', hexContent: btoa('at here') }] },
  ]);
});

describe('on a fake clock', () => {
  const users = (body) => node('threadGroup', [body], { users: 3 });
  test.for([
    [
      'sleep has units',
      [{ sleep: { duration: '2', unit: 's' } }, call({}), { sleep: { duration: 1, unit: 'm' } }],
      PASSED,
      [2000, 62_000],
    ],
    [
      'a while is paced until its timeout',
      [repeat({ pacing: 100, timeout: 250 }, call({ ms: 30 }))],
      PASSED,
      [0, 100, 200, 300],
    ],
    [
      'retries wait between attempts only',
      [node('retryIfFails', [failing('a')], { maxRetries: 3 })],
      FAILED,
      [0, 1000, 2000, 2000],
    ],
    [
      'a retry that times out is FAILED',
      [retry({ maxRetries: 9, gracePeriod: 60, timeout: 100 }, broken('a'))],
      FAILED,
      [0, 60, 120, 120],
    ],
    [
      'a lock is held through its pacing',
      [users(node('synchronized', [call({ ms: 10 })], { pacing: 50 }))],
      PASSED,
      [0, 50, 100, 150],
    ],
    [
      'but not during before',
      [users(node('synchronized', [{ sleep: { duration: 5 } }], { before: steps(call({ ms: 10 })) }))],
      PASSED,
      [0, 0, 0, 25],
    ],
    [
      'unnamed locks belong to their nodes',
      [node('testScenario', [locked('', call({ ms: 10 })), locked('', call({ ms: 10 }))])],
      PASSED,
      [0, 0, 10],
    ],
    [
      'named ones are shared',
      [node('testScenario', [locked('A', call({ ms: 10 })), locked('A', call({ ms: 10 }))])],
      PASSED,
      [0, 10, 20],
    ],
  ])('%s', async ([, children, status, times]) => {
    expect(await runTimed(sequence(...children))).toMatchObject({ status, times });
  });

  test('execution_threads_auto also sets loops and scenarios', async () => {
    const parameters = { execution_threads_auto: '2' };
    const slow = call({ ms: 10 });
    expect((await runTimed(sequence(loop({ end: 3 }, slow)), { parameters })).times).toEqual([0, 0, 10, 20]);
    expect((await runTimed(node('testScenario', [slow, slow, slow]), { parameters })).times).toEqual([0, 0, 10, 20]);
  });
});

test('only a global lock is shared between executions', async () => {
  const mostAtOnce = async (globalLock) => {
    let [inside, most] = [0, 0];
    const answer = ({ input }) => void (most = Math.max(most, (inside += input.change)));
    const body = [call({ change: 1 }), { sleep: { duration: 150 } }, call({ change: -1 })];
    const root = sequence(node('synchronized', body, { lockName: 'A', globalLock }));
    await Promise.all([run(root, { answer }), run(root, { answer })]);
    return most;
  };
  expect([await mostAtOnce(false), await mostAtOnce(true)]).toEqual([2, 1]);
});
