import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { DataSet, DataSources, sourceProblem } from '../src/index.ts';
import { run, test } from './harness.ts';

test.for([
  [
    [1, 2, 1],
    [1, 2],
  ],
  [
    [10, 21, 5],
    [10, 15, 20],
  ],
  [
    [3, 1, -1],
    [3, 2, 1],
  ],
  [[3, 1, 1], []],
])('the sequence %j', async ([[start, end, inc], items], { data }) => {
  expect(await data.each({ type: 'sequence', start, end, inc })).toEqual(items);
});

test('a file gives each line, the empty ones too', async ({ data }) => {
  expect(await data.each(data.file('file', '\ufeffa, "b"\r\n\r\nc\n'))).toEqual(['a, "b"', '', 'c']);
});

test('a folder gives its direct entries, by name', async ({ data }) => {
  fs.mkdirSync(path.join(data.dir, 'b/inner'), { recursive: true });
  fs.writeFileSync(path.join(data.dir, 'a.tar.gz'), '');
  expect(
    await data.each(
      { type: 'folder', folder: `${data.dir}/` },
      '[row.name, row.nameWithoutExtension, row.path, "$row"]',
    ),
  ).toEqual([
    ['a.tar.gz', 'a.tar', data.dir, path.join(data.dir, 'a.tar.gz')],
    ['b', 'b', data.dir, path.join(data.dir, 'b')],
  ]);
  await expect(data.each({ type: 'folder', folder: path.join(data.dir, 'none') })).rejects.toThrow(
    /The folder .*none' cannot be read/,
  );
});

test('json goes by column, to the end of the shortest', async ({ data }) => {
  const settings = { type: 'json', json: '{"a": ["1", "2", "3"], "b": ["x", 5]}' };
  expect(await data.each(settings, "row.a += '!'; row")).toEqual([
    { a: '1!', b: 'x' },
    { a: '2!', b: '5' },
  ]);
  expect(await data.each({ type: 'json', json: '{}' })).toEqual([]);
});

test('json-array gives other values as their JSON text, with every digit', async ({ data }) => {
  const settings = {
    type: 'json-array',
    json: '[{"id": 12345678901234567890, "p": 1.50, "o": {"é": [null]}}, {"id": "b", "n": null}]',
  };
  expect(await data.each(settings)).toEqual([
    { id: '12345678901234567890', p: '1.50', o: '{"é":[null]}' },
    { id: 'b', n: 'null' },
  ]);
  expect(await data.each(settings, "row.extra = 'x'; [row.p, row.extra]")).toEqual([
    ['1.50', 'x'],
    [null, 'x'],
  ]);
  await expect(data.each(settings, 'row.q')).rejects.toThrow('The columns are: id, p, o, n.');
});

test('a data set hands out items and chunks, then null, or starts over', async ({ data }) => {
  const open = async (resetAtEnd, onItem) => ({
    dataSet: new DataSet(await data.sources.open(data.file('csv', 'a\n1\n2\n3\n')), { resetAtEnd, onItem }),
  });
  const script = '[dataSet.next().a, dataSet.nextChunk(3).asJson(), dataSet.next()?.a, dataSet.nextChunk(2)*.a]';
  const seen = [];
  expect(run(script, await open(false, (row) => seen.push(row.get('a'))))).toEqual([
    '1',
    '[{"a":"2"},{"a":"3"}]',
    null,
    [],
  ]);
  expect(seen).toEqual(['1', '2', '3']);
  expect(run(script, await open(true))).toEqual(['1', '[{"a":"2"},{"a":"3"},{"a":"1"}]', '2', ['3', '1']]);
  const variables = await open(true);
  expect(() => run('dataSet.addRow([a: 1])', variables)).toThrow('only to an excel');
  expect(() => run('dataSet.nextChunk(2000000000)', { dataSet: new DataSet({ next: () => 1 }, {}) })).toThrow(
    'at most 100000',
  );
});

test('closing removes the temporary copies, and ends the reading', async ({ data }) => {
  const sources = new DataSources();
  const settings = data.file('csv', 'a\n1\n');
  const writer = await sources.open(settings);
  writer.next().set('a', '2');
  await writer.close();
  const reader = await sources.open(settings);
  const file = await sources.written()[0].save();
  await sources.close();
  expect(fs.existsSync(path.dirname(file))).toBe(false);
  expect(() => reader.next()).toThrow('is closed');
});

test.for([
  [{ type: 'sequence', inc: 0 }, 'never ends'],
  [{ type: 'csv', delimiter: '(a+)+' }, "The delimiter '(a+)+' is not supported"],
  [{ type: 'csv', delimiter: ',*' }, 'is not supported'],
  [{ type: 'csv', name: 'a.xlsx' }, "Use the source 'excel'"],
  [{ type: 'excel', name: 'a.XLS' }, 'Save it as .xlsx'],
  [{ type: 'json', json: '[{}]' }, "use 'json-array'"],
  [{ type: 'json-array', json: '[1]' }, 'a list of objects'],
  [{ type: 'json-array', json: '[{' }, 'not JSON'],
  [{ type: 'sql', driverClass: 'com.mysql.jdbc.Driver' }, "The driver 'com.mysql.jdbc.Driver' is not supported"],
  [
    { type: 'sql', connectionString: 'jdbc:oracle:thin:ann/secret@db' },
    /^The database 'oracle' is not supported(?!.*secret)/,
  ],
  [{ type: 'sql', connectionString: 'jdbc://' }, 'is not valid'],
  [{ type: 'sql', connectionString: 'jdbc:postgresql://a,b/db' }, 'several hosts'],
  [{ type: 'sql', connectionString: 'jdbc:postgresql:db?sslmode=yes' }, "'sslmode' must be one of"],
])('%j is refused without reading anything', ([settings, problem]) => {
  expect(sourceProblem(settings)).toMatch(problem);
});
