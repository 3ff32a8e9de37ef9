import { expect, test } from 'vitest';
import { run } from './harness.ts';

const testCase = (...children) => ({ testCase: { children } });
const callWith = (expression, more = {}) => ({
  callKeyword: { keyword: 'K', inputs: [{ p: { expression } }], ...more },
});
const overRows = (csv, ...children) => ({ forEach: { dataSource: { csv }, children } });
const withSecret = (value) => ({ more: { parameters: [{ key: 'pw', value, protectedValue: true }] } });

test.for(['pw.toUpperCase().toInteger()', 'new groovy.json.JsonSlurper().parseText(pw.substring(1))'])(
  'the error of %s shows nothing of a protected value',
  async (expression) => {
    const { status, errors } = await run(testCase(callWith(expression)), withSecret('hunter2secret'));
    expect([status, errors]).toEqual(['TECHNICAL_ERROR', expect.stringContaining("uses the protected 'pw' failed")]);
    expect(errors).not.toMatch(/unter2/i);
  },
);

test('errors about a protected source do not quote it', async () => {
  const files = { 'users.csv': 'ann,hunter2\nbob,other\n' };
  const { errors } = await run(testCase(overRows({ file: 'users.csv', protect: true }, callWith('row.pass'))), {
    files,
  });
  expect(errors).toBe(
    "users.csv has no column 'pass'. Check the first row. A protected source's columns are not listed.",
  );

  for (const json of ['[{"p": hunter2}]', { expression: `'[{"p": hunt' + 'er2}]'` }]) {
    const loop = { forEach: { dataSource: { 'json-array': { json, protect: true } } } };
    const said = await run(testCase(loop)).then((result) => result.errors, String);
    expect([said.includes('is not shown'), said.includes('hunter2')]).toEqual([true, false]);
  }
});

test('a protected value is masked in every part of a URL', async () => {
  const pw = "my p@ss'word{1}";
  const url = Object.assign(new URL(`http://host/${pw}?q=${pw}#${pw}`), { password: pw });
  const answer = () => ({ error: { type: 'TECHNICAL', msg: `${url.href} ${encodeURI(pw)}` } });
  const { errors } = await run(testCase(callWith('1')), { ...withSecret(pw), answer });
  expect(errors).toBe('http://:***pw***@host/***pw***?q=***pw***#***pw*** ***pw***');
});

test("masking leaves the columns that a plan did not write, and a number's digits, as they are", async () => {
  const files = { 'users.csv': 'id,user\n1,test\n', 'orders.csv': 'id,item,price,note\n1,test kit,1.50,\n' };
  const write = { script: { script: 'row.note = "test at 1.50"' } };
  const plan = testCase(
    overRows({ file: 'users.csv', protect: true }, callWith('row.user')),
    overRows({ file: 'orders.csv' }, write),
  );
  const { written, warnings } = await run(plan, { files });
  expect(written['orders.csv']).toBe('id,item,price,note\n1,test kit,1.50,***row.user*** at 1.50\n');
  expect(warnings).toEqual([expect.stringContaining('masked in the saved copy')]);
});

test('what would pass quietly is warned of', async () => {
  const files = { 'empty.csv': 'id\n', 'one.csv': 'id\n1\n' };
  const plan = testCase(
    {
      sequence: {
        before: { steps: [overRows({ file: 'empty.csv' })] },
        children: [{ check: { expression: 'false' } }],
      },
    },
    { for: { end: { expression: '[last: 1].Last' } } },
    overRows({ file: 'one.csv' }, { callKeyword: { keyword: 'K', inputs: [{ ID: 'order' }], resultMap: 'row' } }),
  );
  expect((await run(plan, { files })).warnings).toEqual([
    expect.stringContaining("Nothing ran in the 'before'"),
    expect.stringContaining("gave null for 'end'"),
    expect.stringContaining("The output 'ID' has overwritten"),
  ]);
});

test('a file that two delimiters fit is refused, until one is named', async () => {
  const files = { 'a.csv': 'Name, first;Price, EUR\nDoe, Jo;1,50\n' };
  const runWith = (csv) =>
    run(testCase(overRows(csv, { echo: { text: { expression: "row['Price, EUR']" } } })), { files });
  expect((await runWith({ file: 'a.csv' })).errors).toContain('Both "," and ";" split the lines of a.csv');
  expect((await runWith({ file: 'a.csv', delimiter: ';' })).log[0]).toBe('1,50');
});

test('a measure counts for as many as it stands for', async () => {
  const measures = [
    { name: 'get', duration: 10, status: 'PASSED', data: { $standsFor: 9 } },
    { name: 'get', duration: 110, status: 'PASSED' },
  ];
  const steps = Object.entries({ COUNT: 10, AVG: 20 }).map(([aggregator, expectedValue]) => ({
    performanceAssert: { measurementName: 'get', aggregator, comparator: 'EQUALS', expectedValue },
  }));
  const plan = { testCase: { children: [callWith('1')], after: { steps } } };
  expect(await run(plan, { answer: () => ({ measures }) })).toMatchObject({ status: 'PASSED', errors: '' });
});
