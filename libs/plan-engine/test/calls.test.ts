import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { broken, call, code, echo, failing, node, run, sequence, set, steps, when } from './harness.ts';

const callPlan = (name, fields = {}) => ({ callPlan: { selectionAttributes: [{ name }], ...fields } });
const composite = (name, ...children) => ({ Composite: { name, plan: { root: sequence(...children) } } });
const returns = (output) => ({ return: { output: [output] } });

describe('callPlan', () => {
  const withPlans = (root, plans) =>
    run(root, { more: { plans: Object.entries(plans).map(([name, body]) => ({ name, root: body })) } });

  test("the callee sees the caller's variables and input, shares its session, and gives its status", async () => {
    const root = node('testCase', [
      set('n', '1'),
      callPlan(code('"Lo" + "gin"'), { input: [{ city: code('"Bern"') }], continueParentNodeExecutionOnError: true }),
      echo('n'),
    ]);
    const Login = sequence(echo('"${input.getString("city")} $input.city"'), set('n', '2'), failing('a'));
    expect(await withPlans(root, { Login })).toMatchObject({
      status: 'FAILED',
      log: ['Bern Bern', 'a@1', '2', 'close 1'],
    });
  });

  test('children run only at a placeholder, through any number of calls', async () => {
    const plans = {
      Outer: sequence(
        call('open'),
        callPlan('Inner', { children: [node('placeholder', [call('own')])] }),
        call('close'),
      ),
      Inner: sequence(node('for', [{ placeholder: {} }])),
      Plain: sequence(call('plain')),
    };
    const root = sequence(
      callPlan('Outer', { children: [echo('counter')] }),
      callPlan('Plain', { children: [call('never')] }),
    );
    expect((await withPlans(root, plans)).log).toEqual(['open', 'own', '1', 'own', '2', 'close', 'plain']);
  });

  test.for([
    [callPlan('login'), "The package has no plan 'login'. Did you mean 'Login'?"],
    [
      { callPlan: { selectionAttributes: [{ name: 'Login', team: 'a' }] } },
      "The package has no plan 'Login' with team 'a'.",
    ],
    [{ callPlan: {} }, 'The call names no plan.'],
    [callPlan('Plan'), 'more than 500 deep'],
    [callPlan(code('"Refused"')), "package.yaml:1: 'planId' names a plan on a Step server."],
  ])('a call that cannot be made is an error: %#', async ([step, message]) => {
    const result = await withPlans(sequence(step), {
      Login: sequence(),
      Refused: sequence({ callPlan: { planId: '1' } }),
    });
    expect(result).toMatchObject({
      status: 'TECHNICAL_ERROR',
      failures: [{ message: expect.stringContaining(message) }],
    });
  });
});

describe('a composite keyword', () => {
  const callIt = (body, fields = {}) =>
    run(node('testCase', [call({ n: 2 }, { keyword: 'C', remote: false, children: [echo('output')], ...fields })]), {
      more: { keywords: [composite('C', ...body)] },
    });

  test.for([
    ['has no output of its own', [call('a')], 'PASSED', ['a@1', '{}']],
    [
      'returns without stopping, and the last return wins',
      [returns({ a: 1 }), call('a'), returns({ b: code('input.n * 2') })],
      'PASSED',
      ['a@1', '{"b":4}'],
    ],
    [
      'can add to its output',
      [returns({ a: 1 }), { script: { script: "output.add('b', 'x').add('c', 2)" } }],
      'PASSED',
      ['{"a":1,"b":"x","c":2}'],
    ],
    ['loses a return below an inner call', [call({ x: 1 }, { children: [returns({ a: 1 })] })], 'PASSED', ['{}']],
    ['fails with its plan', [returns({ a: 1 }), failing('a')], 'FAILED', ['a@1', '{"a":1}']],
    ['breaks with its plan', [broken('a')], 'TECHNICAL_ERROR', ['a@1', '{}']],
    ['can fail by itself', [{ script: { script: "output.setBusinessError('No')" } }], 'FAILED', ['{}']],
    ['passes when all of it is skipped', [call('a', { skipNode: true })], 'PASSED', ['{}']],
  ])('%s', async ([, body, status, log]) => {
    expect(await callIt(body)).toMatchObject({ status, log: [...log, 'close 1'] });
  });

  test('its failure is reported once, and asserts below it are not run', async () => {
    const { failures } = await callIt([failing('a')], {
      children: [{ assert: { actual: 'x', operator: 'EQUALS', expected: '1' } }],
    });
    expect(failures).toEqual([{ message: 'It failed' }]);
  });

  test('may call itself', async () => {
    const again = call({ n: code('input.n - 1') }, { keyword: 'C' });
    expect((await callIt([echo('input.n'), when('input.n > 0', again)])).log).toEqual(['2', '1', '0', '{}', 'close 1']);
  });

  test('a return outside one does nothing', async () => {
    expect((await run(sequence(returns({ a: code('missing') })))).status).toBe('PASSED');
  });
});

describe('measurements', () => {
  const timed = (ms) => call({ ms });
  const own = (name, duration, status = 'PASSED') => ({ name, duration, status });
  const judge = (fields) => ({ performanceAssert: { measurementName: 'K', ...fields } });

  test('come from calls, keywords, test cases and instrumented nodes', async () => {
    const { measurements } = await run(
      node('testCase', [
        node(
          'sequence',
          [call({ measures: [own('Inner', 4, 'FAILED')] }, { nodeName: 'Other', instrumentNode: true })],
          { nodeName: 'Part', instrumentNode: true },
        ),
        call({ measures: [own('K', 9)] }),
        call({}, { keyword: 'Gone' }),
      ]),
    );
    expect(measurements.map(({ name, type, status }) => `${name} ${type} ${status}`)).toEqual([
      'Inner custom FAILED',
      'K keyword PASSED',
      'Part custom PASSED',
      'K keyword PASSED',
      'Gone_UnresolvedKeyword keyword TECHNICAL_ERROR',
      'Plan testcase TECHNICAL_ERROR',
    ]);
    expect(measurements[3].durationMs).toBe(9);
  });

  test.for([
    [{}, 'PASSED'],
    [{ expectedValue: 3 }, 'FAILED'],
    [{ comparator: 'EQUALS', expectedValue: 3 }, 'PASSED'],
    [{ aggregator: 'MIN', comparator: 'HIGHER_THAN', expectedValue: 2 }, 'FAILED'],
    [{ aggregator: 'MAX', comparator: 'HIGHER_THAN', expectedValue: 4 }, 'PASSED'],
    [{ aggregator: 'SUM', comparator: 'EQUALS', expectedValue: code('"7"') }, 'PASSED'],
    [{ aggregator: 'COUNT', comparator: 'EQUALS', expectedValue: 2 }, 'PASSED'],
    [{ measurementName: 'k' }, 'FAILED'],
  ])('calls of 2 and 5 ms judged by %j are %s', async ([fields, status]) => {
    const judged = node('sequence', [timed(2), timed(5)], { after: steps(sequence(judge(fields))) });
    expect((await run(sequence(timed(9), judged))).status).toBe(status);
  });

  test('afterThread judges all users, and an outer after what lies below inner ones', async () => {
    const counted = (expectedValue) => steps(judge({ aggregator: 'COUNT', comparator: 'EQUALS', expectedValue }));
    const group = node('threadGroup', [timed(1), { sleep: { duration: 50 } }], { users: 3, afterThread: counted(3) });
    expect((await run(node('sequence', [timed(1), group], { after: counted(4) }))).status).toBe('PASSED');
  });

  test('a name is still judged after ten thousand others', async () => {
    const many = node('for', [node('sequence', [], { nodeName: code('"n$counter"'), instrumentNode: true })], {
      end: 10_001,
    });
    const after = { continueOnError: true, ...steps(judge({}), judge({ measurementName: code('"n10001"') })) };
    expect((await run(node('sequence', [many, timed(1)], { after }))).errors).toBe(
      'Measurements have more than 10000 names, so not all were kept.',
    );
  });

  test('among the children it is an error, unless the schema is 1.0.0', async () => {
    const root = sequence(judge({}), timed(1));
    expect(await run(root)).toMatchObject({
      status: 'TECHNICAL_ERROR',
      errors: expect.stringContaining("must be in an 'after'"),
    });
    for (const key of ['version', 'schemaVersion'])
      expect((await run(root, { more: { [key]: '1.0.0' } })).status).toBe('PASSED');
  });
});

describe('export', () => {
  const exporting = (fields) =>
    sequence(
      call(
        { attach: { 'a.log': 'A', 'b.png': 'B', '../c.log': 'C' } },
        { children: [{ export: { value: code('callReport.attachments'), ...fields } }] },
      ),
    );
  const folder = () => {
    const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
    onTestFinished(() => fs.rmSync(directory, { recursive: true }));
    return directory;
  };

  test('writes the attachments that match, and only into its folder', async () => {
    const root = folder();
    await run(exporting({ file: path.join(root, 'new/out'), prefix: '1-', filter: '.*\\.log' }));
    expect(fs.readdirSync(root, { recursive: true }).sort()).toEqual([
      'new',
      'new/out',
      'new/out/1-.._c.log',
      'new/out/1-a.log',
    ]);
    expect(fs.readFileSync(path.join(root, 'new/out/1-a.log'), 'utf8')).toBe('A');
  });

  test('stays below the root that a server gives', async () => {
    const root = folder();
    await run(exporting({ file: '../beside', filter: 'a.log' }), { exportRoot: path.join(root, 'run') });
    expect(fs.readdirSync(root, { recursive: true }).sort()).toEqual(['run', 'run/beside', 'run/beside/a.log']);
  });

  test.for([{ file: '' }, { file: import.meta.filename }, { file: 'x', value: code('null') }])(
    '%j is an error',
    async (fields) => {
      expect((await run(exporting(fields))).status).toBe('TECHNICAL_ERROR');
    },
  );
});

describe('data', () => {
  const files = { 'data/users.csv': 'name,state\nann,\nbob,\ncy,\n' };
  const csv = { csv: { file: 'data/users.csv' } };

  test('a data set is shared by threads, and ends in null or starts over', async () => {
    const taking = (resetAtEnd) =>
      run(
        sequence(
          { dataSet: { dataSource: csv, resetAtEnd } },
          node('for', [echo('dataSet.next()?.name')], { end: 4, threads: 2 }),
        ),
        { files },
      );
    const names = ({ log }) => log.filter((line) => !line.startsWith('close'));
    expect(names(await taking(false))).toEqual(['ann', 'bob', 'cy', 'null']);
    expect(names(await taking(true))).toEqual(['ann', 'bob', 'cy', 'ann']);
  });

  test('resultMap writes back, and a loop that breaks loses no row', async () => {
    const body = [
      call({ state: code('row.name + "!"') }, { resultMap: 'row' }),
      when('gcounter == 2', set('break', '"true"')),
    ];
    const { written } = await run(sequence(node('forEach', body, { dataSource: csv })), { files });
    expect(written).toEqual({ 'data/users.csv': 'name,state\nann,ann!\nbob,bob!\ncy,\n' });
  });

  test('resultMap fills a map with single values, and needs something to fill', async () => {
    const filling = call({ a: 'x', b: 2, c: [1] }, { resultMap: 'm' });
    expect((await run(sequence(set('m', '[:]'), filling, echo('m')))).log).toEqual(['{a=x, b=2}']);
    expect((await run(sequence(filling))).errors).toContain("but 'm' is not set");
  });

  test('a bad line ends a parallel loop only after its running iterations', async () => {
    const root = sequence(
      node('forEach', [call({ ms: 10 }), echo('row.a')], { threads: 2, dataSource: { csv: { file: 'bad.csv' } } }),
      call('never'),
    );
    const result = await run(root, { files: { 'bad.csv': 'a,b\n1,2\n1,2,3\n' } });
    expect(result).toMatchObject({
      status: 'TECHNICAL_ERROR',
      log: ['1', 'close 1'],
      errors: expect.stringContaining('bad.csv'),
    });
  });

  test('a computed file must be in the package, and a folder may be', async () => {
    const each = (dataSource) => run(sequence(node('forEach', [echo('row.name')], { dataSource })), { files });
    expect((await each({ csv: { file: code('"../" + "users.csv"') } })).errors).toContain('lies outside the package');
    expect((await each({ folder: { folder: 'data' } })).log).toEqual(['users.csv']);
  });
});
