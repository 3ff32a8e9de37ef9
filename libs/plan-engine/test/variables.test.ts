import { describe, expect, test } from 'vitest';
import { call, check, code, echo, failing, node, run, sequence, set, steps, when } from './harness.ts';

const has = (name) => echo(`binding.hasVariable('${name}')`);

test.for([
  ['set updates the nearest variable', [set('a', '1'), when('true', set('a', '2')), echo('a')], ['2']],
  ['a new one dies with the if', [when('true', set('a', '2')), has('a')], ['false']],
  ['and with the iteration', [node('for', [has('a'), set('a', '1')])], ['false', 'false']],
  [
    'a parameter is shadowed, not changed',
    [sequence(set('env', '"B"'), echo('env'), set('env', 'env + "!"'), echo('env')), echo('env')],
    ['B', 'B!', 'A'],
  ],
  [
    'below a call, a new one outlives the call',
    [call({ n: 7 }, { children: [when('true', set('kept', 'output.n'))] }), echo('kept')],
    ['7'],
  ],
  ['null is a value', [set('a', '1'), sequence(set('a', 'null'), echo('a'))], ['null']],
  ['a literal is not interpolated', [{ set: { key: 'a', value: '${env}' } }, echo('a')], ['${env}']],
  [
    'a literal number stays a number',
    [{ set: { key: 'a', value: 4 } }, { set: { key: 'b', value: '4' } }, echo('"${a + 1} ${b + 1}"')],
    ['5 41'],
  ],
  [
    'before is visible to the body and after',
    [node('sequence', [echo('a'), set('b', '2')], { before: steps(set('a', '1')), after: steps(echo('a + b')) })],
    ['1', '3'],
  ],
  [
    "a testCase's children are not visible to its after",
    [node('testCase', [set('a', '1')], { after: steps(has('a')) })],
    ['close 1', 'false'],
  ],
  [
    'beforeThread lasts for its user',
    [
      node('threadGroup', [set('n', 'n + 1')], {
        iterations: 3,
        beforeThread: steps(set('n', '0')),
        afterThread: steps(echo('n')),
        after: steps(has('n')),
      }),
    ],
    ['3', 'close 1', 'false'],
  ],
  [
    'a script changes a map, but assigns no variable',
    [set('m', '[:]'), set('a', '1'), { script: { script: 'm.k = 2; a = 5' } }, echo('"$m.k $a"')],
    ['2 1'],
  ],
  [
    'previous is replaced by a failed call too',
    [
      call({ n: 1 }),
      call({ n: 2, error: 'BUSINESS' }, { continueParentNodeExecutionOnError: true }),
      echo('previous.n'),
    ],
    ['2'],
  ],
  [
    'report is the last step that ended, and callReport the call',
    [
      failing('a', {
        nodeName: 'Pay',
        continueParentNodeExecutionOnError: true,
        children: [echo('"$callReport.status ${callReport.getError().msg}"')],
      }),
      echo('"$report.name $report.status $currentReport.name ${currentArtefact.attributes.name}"'),
    ],
    ['a', 'FAILED It failed', 'Pay FAILED Echo Echo'],
  ],
])('%s', async ([, children, log]) => {
  expect((await run(sequence(...children), { parameters: { env: 'A' } })).log).toEqual(log);
});

test('a node is named by its expression', async () => {
  const { events } = await run(sequence(node('for', [node('testCase', [], { nodeName: code('"Case $counter"') })])));
  expect(events.filter((event) => event.node?.control === 'testCase').map(({ name }) => name)).toEqual([
    'Case 1',
    'Case 2',
  ]);
});

test('inputs have the types that Step gives them', async () => {
  const inputs = {
    literal: { a: code('1 + 1'), b: { c: code('deep') }, d: null },
    list: [code('env'), 2.5],
    empty: null,
    nothing: code('null'),
    flag: code('true'),
    long: code('previous.n'),
    decimal: code('7 / 2'),
    map: code('[a: 1, b: "x"]'),
    json: code("previous.getJsonObject('cart')"),
    counters: [code('gcounter'), code('literationId'), code('userId')],
  };
  const root = node('threadGroup', [call({ n: 5, cart: { items: [1] } }), call(inputs)]);
  expect((await run(root, { parameters: { env: 'A' } })).calls[1].input).toEqual({
    literal: { a: 2, b: { c: { expression: 'deep' } }, d: null },
    list: ['A', 2.5],
    empty: '',
    nothing: '',
    flag: true,
    long: '5',
    decimal: '3.5',
    map: '{a=1, b=x}',
    json: { items: [1] },
    counters: ['1', 1, 1],
  });
});

test('every visible variable is a property, as text', async () => {
  const { calls } = await run(sequence(set('list', '[1, 2]'), set('none', 'null'), call({})), {
    parameters: { env: 'A' },
  });
  expect(calls[0].properties).toEqual({
    env: 'A',
    list: '[1, 2]',
    none: '',
    $parentreportid: expect.stringMatching(/^[\da-f]{24}$/),
  });
});

test('routing and timeouts can be computed, and a plan cannot change the type of agent', async () => {
  const keywords = [{ Node: { name: 'T', jsfile: '.', callTimeout: code('limit') } }];
  const routed = call({}, { keyword: { name: code('"T"') }, routing: [{ os: code('env'), $agenttype: 'default' }] });
  const root = sequence(set('route_to_unset', 'null'), set('route_to_zone', '7'), routed);
  const { calls } = await run(root, { parameters: { env: 'linux', limit: '500' }, more: { keywords } });
  expect(calls[0].routing).toEqual({ os: 'linux', zone: '7' });
  expect(calls[0].keyword).toMatchObject({ name: 'T', callTimeoutMs: 500 });
});

describe('parameters', () => {
  const withParameters = (parameters, given, ...children) =>
    run(sequence(...children), { parameters: given, more: { parameters } });
  const candidates = [
    { key: 'url', value: 'default' },
    { key: 'url', value: 'qa', activationScript: 'env == "QA"' },
    { key: 'url', value: 'second qa', activationScript: 'env == "QA"' },
    { key: 'url', value: 'boss', activationScript: 'user == "boss"', priority: 5 },
    { key: 'url', value: 'below', priority: -1 },
    { key: 'only', value: 'x', activationScript: 'url == "qa"' },
  ];

  test.for([
    [{}, 'default'],
    [{ env: 'QA' }, 'qa'],
    [{ env: 'QA', user: 'boss' }, 'boss'],
    [{ env: 'PROD' }, 'default'],
  ])('with %j the winner is %s, and an activation sees no other parameter', async ([given, url]) => {
    expect(await withParameters(candidates, given, echo('url'), has('only'))).toMatchObject({
      log: [url, 'false'],
      warnings: [],
    });
  });

  test('one of the package overrides an execution parameter, with a warning', async () => {
    expect(await withParameters(candidates, { url: 'mine' }, echo('url'))).toMatchObject({
      log: ['default'],
      warnings: [expect.stringContaining("'url' replaces the execution parameter")],
    });
  });

  test('an activation that gives no boolean is inactive, with a warning', async () => {
    const result = await withParameters([{ key: 'a', value: 'x', activationScript: 'env' }], { env: 'true' }, has('a'));
    expect(result).toMatchObject({
      log: ['false'],
      warnings: [expect.stringContaining("'a' (package.yaml:1) is inactive")],
    });
  });

  test('values use each other in any order, and are text', async () => {
    const parameters = [
      { key: 'url', value: code('"$host:$port"') },
      { key: 'port', value: code('8000 + 80') },
      { key: 'host', value: code('host + ".test"') },
    ];
    expect((await withParameters(parameters, { host: 'shop' }, echo('url'), echo('port + 1'))).log).toEqual([
      'shop.test:8080',
      '80801',
    ]);
  });

  test.for([
    [[{ key: 'a', value: code('missing') }], /'a' \(package.yaml:1\) has no value.*missing/],
    [
      [
        { key: 'a', value: code('b') },
        { key: 'b', value: code('a') },
      ],
      /depends on itself: a > b > a/,
    ],
    [
      [
        { key: 'a', value: code('b') },
        { key: 'b', value: 'hunter2', protectedValue: true },
      ],
      /'b' is protected/,
    ],
  ])('a value that cannot be had ends the run before its first step: %#', async ([parameters, message]) => {
    expect(await withParameters(parameters, {}, call('a'))).toMatchObject({
      status: 'TECHNICAL_ERROR',
      log: [],
      errors: expect.stringMatching(message),
    });
  });

  test("a keyword's own are seen by its calls only, and the winner is picked before the scope is looked at", async () => {
    const parameters = [
      { key: 'mine', value: 'yes', scope: 'FUNCTION', scopeEntity: 'K' },
      { key: 'lost', value: 'other', scope: 'FUNCTION', scopeEntity: 'Other' },
      { key: 'lost', value: 'mine', scope: 'FUNCTION', scopeEntity: 'K' },
      { key: 'app', value: 'x', scope: 'APPLICATION', scopeEntity: 'K' },
    ];
    const { calls, status } = await withParameters(
      parameters,
      {},
      call({ seen: code('mine') }),
      check('!binding.hasVariable("mine")'),
    );
    expect([status, calls[0].input, Object.keys(calls[0].properties)]).toEqual([
      'PASSED',
      { seen: 'yes' },
      ['mine', '$parentreportid'],
    ]);
  });
});
