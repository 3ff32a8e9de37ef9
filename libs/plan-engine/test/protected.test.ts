import { inspect } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { call, check, code, echo, node, run, sequence, set } from './harness.ts';

const SECRET = 'tiger"5150\\\nsecond-zebra';
const more = { parameters: [{ key: 'pw', value: SECRET, protectedValue: true }] };

/** All that has left the engine, attachments decoded. */
const outside = ({ events }) =>
  JSON.stringify(events, (key, value) =>
    key === 'node' ? [value.name, value.label] : key === 'hexContent' ? atob(value) : value,
  );

test('a keyword gets the clear text, and no event shows it, whatever the keyword does with it', async () => {
  const attached = (name, text) => ({ name, hexContent: btoa(text) });
  const answer = ({ input: { p } }) => ({
    payload: { same: p, [p]: { nested: [JSON.stringify({ p })] }, line: p.split('\n')[1] },
    measures: [{ name: p, duration: 1, status: 'PASSED', data: { p } }],
    attachments: [
      attached(`${p}.txt`, inspect({ p })),
      attached('url', encodeURIComponent(p)),
      attached('crlf', p.replace('\n', '\r\n> ')),
    ],
  });
  const children = [
    { assert: { actual: 'same', operator: 'EQUALS', expected: SECRET, doNegate: true } },
    node('sequence', [echo('output'), set('copy', 'output.same'), check('copy.toInteger() > 0')], {
      nodeName: code('output.same'),
      instrumentNode: true,
    }),
  ];
  const result = await run(sequence(call({ p: code('pw'), inside: code('"a ${pw} b"') }, { children })), {
    more,
    answer,
  });
  expect(result.calls[0]).toMatchObject({ input: { p: SECRET, inside: `a ${SECRET} b` }, properties: { pw: SECRET } });
  expect(result.events.find((event) => event.call).call.input).toEqual({ p: '***pw***', inside: 'a ***pw*** b' });
  expect(result.failures).toHaveLength(2);
  expect(outside(result)).not.toMatch(/tiger|5150|zebra/);
});

test('what an input makes of it is masked too', async () => {
  const result = await run(sequence(call({ p: code('pw.toUpperCase()') })), { more });
  expect(result.calls[0].input.p).toBe(SECRET.toUpperCase());
  expect(outside(result)).not.toMatch(/tiger|zebra/i);
});

test('so are errors, and the ends of a line that an agent has cut', async () => {
  const log = 'start\ntiger"51\n[900 bytes of output dropped]\nond-zebra\nend';
  const answer = () => ({
    error: { msg: `Bad ${SECRET}`, type: 'BUSINESS' },
    attachments: [{ name: 'keyword-process.log', hexContent: btoa(log) }],
  });
  const result = await run(sequence(call({})), { more, answer });
  expect(result.errors).toBe('Bad ***pw***');
  expect(outside(result)).toContain('start\\n[900 bytes of output dropped]\\nend');
});

test('an execution parameter is masked if the package protects its name, or that name says so', async () => {
  const declared = [
    { key: 'pin', protectedValue: true },
    { key: 'key', value: 'own-value', protectedValue: true, activationScript: 'false' },
  ];
  const parameters = { pin: 'tiger', key: 'zebra', DB_PASSWORD: 'koala', useToken: 'true', city: 'Bern' };
  const inputs = Object.fromEntries(Object.keys(parameters).map((name) => [name, code(name)]));
  const result = await run(sequence(call(inputs), echo('key')), { more: { parameters: declared }, parameters });
  expect([result.status, result.warnings, result.calls[0].input]).toEqual(['PASSED', [], parameters]);
  expect(outside(result)).not.toMatch(/tiger|zebra|koala/);
  expect(outside(result)).toContain('"useToken":"true","city":"Bern"');
});

test('a value is masked inside an attached archive', async () => {
  const answer = () => ({ attachments: [{ name: 'net.har.gz', hexContent: gzipSync(SECRET).toString('base64') }] });
  const { events } = await run(sequence(call({})), { more, answer });
  const [{ hexContent }] = events.find((event) => event.call).call.output.attachments;
  expect(String(gunzipSync(Buffer.from(hexContent, 'base64')))).toBe('***pw***');
});

test.for([echo('pw'), set('a', '"x$pw"'), check('pw.size() > 1'), call({}, { routing: [{ a: code('pw') }] })])(
  'any other use is an error: %j',
  async (step) => {
    expect(await run(sequence(step), { more })).toMatchObject({
      status: 'TECHNICAL_ERROR',
      calls: [],
      errors: expect.stringContaining("'pw' is protected"),
    });
  },
);

const files = { 'users.csv': 'name,pin\nannabel,4711\nbobbie,42\n' };
const dataSource = { csv: { file: 'users.csv', protect: true } };

test('the rows of a protected source are protected, also once their iteration is over', async () => {
  const use = call(
    { user: code('row.name'), pin: code('row.pin.toInteger()') },
    { children: [set('last', 'output.user')] },
  );
  const root = node('testSet', [
    set('last', '""'),
    node('forEach', [use], { dataSource }),
    echo('last + " 142"'),
    node('forEach', [echo('row.name')], { dataSource }),
  ]);
  const result = await run(root, { files });
  expect(result.calls.map(({ input }) => input)).toEqual([
    { user: 'annabel', pin: 4711 },
    { user: 'bobbie', pin: 42 },
  ]);
  expect(result.calls[0].properties.row).toBe('name=annabel pin=4711');
  const shown = { user: '***row.name***', pin: '***row.pin***' };
  expect(result.events.flatMap((event) => event.call?.input ?? [])).toEqual([shown, shown]);
  expect(result.log).toEqual(['***row.name*** 142']);
  expect(result.errors).toContain("'row' is protected");
});

test('a protected data set can be moved on anywhere, and read in inputs only', async () => {
  const children = [
    { dataSet: { dataSource } },
    set('user', 'dataSet.next()'),
    call({ a: code('user.name'), b: code('dataSet.next().name') }),
    echo('user.name'),
  ];
  const result = await run(sequence(...children), { files });
  expect(result.calls[0].input).toEqual({ a: 'annabel', b: 'bobbie' });
  expect(result.errors).toContain('is protected');
  expect(outside(result)).not.toMatch(/annabel|bobbie/);
});

test('a copy that cannot be saved fails the run, and says why', async () => {
  const writing = node('forEach', [{ script: { script: "row.pin = '1'" } }], {
    dataSource: { csv: { file: 'users.csv' } },
  });
  expect(await run(sequence(writing), { files, scratch: '/no/such/folder' })).toMatchObject({
    status: 'TECHNICAL_ERROR',
    warnings: [expect.stringContaining('What was written to users.csv cannot be saved')],
  });
});

test('a file that was written back is masked, or withheld if its source is protected', async () => {
  const writing = (protect) =>
    run(
      sequence(
        node('forEach', [call({ pin: code('pw') }, { resultMap: 'row' })], {
          dataSource: { csv: { file: 'users.csv', protect } },
        }),
      ),
      { files, more },
    );
  const withheld = await writing(true);
  expect([withheld.written, withheld.warnings]).toEqual([{}, [expect.stringContaining('users.csv is not kept')]]);
  const { written } = await writing(false);
  expect(written['users.csv']).toContain('***pw***');
  expect(written['users.csv']).not.toMatch(/tiger|zebra/);
});
