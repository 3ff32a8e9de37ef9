import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { DataSet } from '../src/index.ts';
import { run, test } from './harness.ts';

const PEOPLE = [
  { name: 'Ann', city: 'Bern' },
  { name: 'Zoë', city: 'Rome' },
];

describe('reading', () => {
  test.for([
    ['plain', 'name,city\nAnn,Bern\nZoë,Rome\n'],
    ['no last line break', 'name,city\nAnn,Bern\nZoë,Rome'],
    ['BOM and CRLF', '\ufeffname,city\r\nAnn,Bern\r\nZoë,Rome\r\n'],
    ['CR', 'name,city\rAnn,Bern\rZoë,Rome\r'],
    ['semicolons', 'name;city\nAnn;Bern\nZoë;Rome\n'],
    ['tabs', 'name\tcity\nAnn\tBern\nZoë\tRome\n'],
    ["Excel's sep line", '\ufeffsep=:\nname:city\nAnn:Bern\nZoë:Rome\n'],
    ['all in quotes', '\ufeff"name";"city"\n"Ann";"Bern"\n"";""\n"Zoë";"Rome"\n'],
    ['blank rows', '\n,\nname,city\n\nAnn,Bern\n,\n  \nZoë,Rome\n\n\n'],
    ['a title and a blank row', 'People, 2024;\nBy city\n;\nname;city\nAnn;Bern\nZoë;Rome\n'],
    ['empty columns at the end', 'name,city,,\nAnn,Bern,,\nZoë,Rome,,,\n'],
    ['an escaped delimiter', 'name|city\nAnn|Bern\nZoë|Rome\n', '\\|'],
    ['a bar', 'name|city\nAnn|Bern\nZoë|Rome\n', '|'],
    ['a pattern', 'name ; city\nAnn;Bern\n"Zoë" ;  Rome\n', '\\s*;\\s*'],
  ])('%s', async ([, text, delimiter], { data }) => {
    expect(await data.each(data.file('csv', text, { delimiter }))).toEqual(PEOPLE);
  });

  test.for([
    ['"x,y","say ""hi""","1\r\n\r\n2"', [['x,y', 'say "hi"', '1\r\n\r\n2']]],
    [
      '1,5" nail,3\n4,6" nail,6',
      [
        ['1', '5" nail', '3'],
        ['4', '6" nail', '6'],
      ],
    ],
    [
      '1,",3\n4,5,6',
      [
        ['1', '"', '3'],
        ['4', '5', '6'],
      ],
    ],
    [
      '1,",3\n4,",6',
      [
        ['1', '"', '3'],
        ['4', '"', '6'],
      ],
    ],
    [
      '1,2,"\n4,5,6\n7,8,"',
      [
        ['1', '2', '"'],
        ['4', '5', '6'],
        ['7', '8', '"'],
      ],
    ],
    [
      '1,"open,3\n4,"x,y",6',
      [
        ['1', '"open', '3'],
        ['4', 'x,y', '6'],
      ],
    ],
    ['"Big" Jim,{"a":1},","', [['"Big" Jim', '{"a":1}', ',']]],
    ['1,","', [['1', '"', '"']]],
    ['1,2,"Main St\nBern, BE, CH"', [['1', '2', 'Main St\nBern, BE, CH']]],
    [
      ' 1 ,\n007',
      [
        [' 1 ', '', null],
        ['007', null, null],
      ],
    ],
  ])('the cells of %j', async ([text, cells], { data }) => {
    expect(await data.each(data.file('csv', `a,b,c\n${text}\n`), 'row.values()')).toEqual(cells);
  });

  test('decimal commas do not hide semicolons, and one column stays one', async ({ data }) => {
    expect(await data.each(data.file('csv', 'item;price, net;tax\npen;1,5;0,2\n'), 'row.values()')).toEqual([
      ['pen', '1,5', '0,2'],
    ]);
    expect(await data.each(data.file('csv', 'path\na;b\n""\n'), 'row.path')).toEqual(['a;b', '']);
  });

  test('a header above a blank row is not taken for a title', async ({ data }) => {
    expect(await data.each(data.file('csv', 'a,b\n\n1,x;y;z\n2,x;y;z\n'), 'row.a')).toEqual(['1', '2']);
  });

  test('a row is a map, whose names forgive case and spaces', async ({ data }) => {
    const script = `["$row", row.name, row['unit price'], row.get('Name'), row.containsKey('x'), row.size(), row.getOrDefault('x', 1)]`;
    expect(await data.each(data.file('csv', 'Name, unit price\nAnn,2\n'), script)).toEqual([
      ['Name=Ann  unit price=2', 'Ann', '2', 'Ann', false, 2, 1],
    ]);
  });

  test.for([
    ['name,city\nAnn,Bern', 'row.town', "data.csv has no column 'town'. The columns are: name, city."],
    ['a,a\n1,2', 'row.a', "more than one column 'a'"],
    ['a,b\n1,2\n\n1,2,3', 'row', 'Line 4 of data.csv has 3 cells, but the header on line 1 names 2.'],
    ['Customers,\nname,city\nAnn,Bern', 'row', 'the header on line 1 names 1'],
    [Buffer.from('name\nZoë', 'latin1'), 'row', 'data.csv is not UTF-8'],
    [Buffer.from('name\nAnn', 'utf16le'), 'row', 'data.csv is not UTF-8'],
  ])('case %# is an error that names the cause', async ([text, script, problem], { data }) => {
    await expect(data.each(data.file('csv', text), script)).rejects.toThrow(problem);
  });

  test('an empty file and a lone header have no rows', async ({ data }) => {
    for (const text of ['', '\ufeff', '\n\n', 'a,b\n']) expect(await data.each(data.file('csv', text))).toEqual([]);
  });

  test('line breaks, characters and quoted cells may straddle the chunks that are read', async ({ data }) => {
    const cell = 'é😀\r\n'.repeat(100);
    const text = 'a,b\r\n' + Array.from({ length: 3000 }, (_, index) => `${index},"${cell}"\r\n`).join('');
    expect(await data.each(data.file('csv', text))).toEqual(
      Array.from({ length: 3000 }, (_, index) => ({ a: String(index), b: cell })),
    );
  });
});

describe('write-back', () => {
  test('changes only the written rows of a copy, and keeps the rows not reached', async ({ data }) => {
    const text = '\ufeffname;state\r\n"Ann";\r\n\r\nBob;\r\n"Cy";5" nail';
    const settings = data.file('csv', text);
    const source = await data.sources.open(settings);
    source.next();
    expect(run(`row.state = 'a;"b"'; row.state`, { row: source.next() })).toBe('a;"b"');
    await source.close();
    expect(String(await data.copy())).toBe('\ufeffname;state\r\n"Ann";\r\n\r\nBob;"a;""b"""\r\n"Cy";5" nail');
    expect(fs.readFileSync(settings.file, 'utf8')).toBe(text);
    expect(await data.each(settings, 'row.state')).toEqual(['', 'a;"b"', '5" nail']);
  });

  test('a source that is only read is never copied', async ({ data }) => {
    await data.each(data.file('csv', 'a\n1\n'));
    expect([data.sources.written(), fs.readdirSync(data.dir)]).toEqual([[], ['1-data.csv']]);
  });

  test('secrets can be taken out of the copy', async ({ data }) => {
    await data.each(data.file('csv', 'a,b\n1,\n'), `row.b = 'is s"3'`);
    expect(String(await data.copy((text) => text.replace('s"3', '***')))).toBe('a,b\n1,is ***\n');
  });

  test('a new column is added', async ({ data }) => {
    await data.each(data.file('csv', 'a,b\n1,2\n3,4\n5\n'), "if (row.a != '3') row.put('c', 7)");
    expect(String(await data.copy())).toBe('a,b,c\n1,2,7\n3,4,\n5,,7\n');
  });

  test('written text stays text in a spreadsheet, and reads back as it was', async ({ data }) => {
    const settings = data.file('csv', "a,b\n=1+1,\n-5,\n@x,\n'=2,\n");
    await data.each(settings, 'row.b = row.a');
    expect(String(await data.copy())).toBe("a,b\n=1+1,'=1+1\n-5,-5\n@x,'@x\n'=2,'=2\n");
    expect(await data.each(settings, 'row.values()')).toEqual(['=1+1', '-5', '@x', "'=2"].map((cell) => [cell, cell]));
  });

  test('sources that are open on one file at once keep all of their writes', async ({ data }) => {
    const settings = data.file('csv', 'id,a,b\n' + Array.from({ length: 50_000 }, (_, id) => `${id},,\n`).join(''));
    const [one, other] = await Promise.all([data.sources.open(settings), data.sources.open(settings)]);
    const rows = Array.from({ length: 50_000 }, () => one.next());
    for (const row of rows.reverse()) row.set('a', `${'a'.repeat(30)}${row.get('id')}`);
    const closing = one.close();
    for (let row; (row = other.next());) {
      row.set('b', `b${row.get('id')}`);
      if (row.get('id').endsWith('000')) await new Promise(setImmediate);
    }
    await Promise.all([closing, other.close()]);
    const fits = await data.each(settings, `row.a == 'a' * 30 + row.id && row.b == "b$row.id"`);
    expect([fits.length, fits.every(Boolean)]).toEqual([50_000, true]);
  });

  test('going round the rows many times keeps the last write of each', async ({ data }) => {
    const settings = data.file('csv', `n\n${'0\n'.repeat(25_000)}`);
    const source = await data.sources.open(settings);
    const dataSet = new DataSet(source, { resetAtEnd: true });
    for (let turn = 0; turn < 75_000; turn++) {
      const row = dataSet.next();
      row.set('n', Number(row.get('n')) + 1);
    }
    await source.close();
    expect(String(await data.copy())).toBe(`n\n${'3\n'.repeat(25_000)}`);
  });

  test('a save that fails says so, and loses no write', async ({ data }) => {
    const settings = data.file('csv', 'a,b\n1,\n2,\n');
    await data.each(settings, "row.b = 'first'");
    fs.renameSync(settings.file, `${settings.file}.gone`);
    await expect(data.copy()).rejects.toThrow('What was written to data.csv cannot be saved');
    fs.renameSync(`${settings.file}.gone`, settings.file);
    expect(String(await data.copy())).toBe('a,b\n1,first\n2,first\n');
    expect(await data.each({ ...settings, type: 'file' })).toEqual(['a,b', '1,first', '2,first']);
  });

  test('a data set that starts over sees its writes, and a row may be written after its source closed', async ({
    data,
  }) => {
    const source = await data.sources.open(data.file('csv', 'n\n1\n'));
    const dataSet = new DataSet(source, { resetAtEnd: true });
    expect(run("3.times { dataSet.next().n += '+' }; dataSet.next().n", { dataSet })).toBe('1+++');
    const row = dataSet.next();
    await source.close();
    row.set('n', 'late');
    expect(String(await data.copy())).toBe('n\nlate\n');
  });
});

const awkward = fc.string({ unit: fc.constantFrom(...'ab,;"\'=\n\r é|\t'), maxLength: 6 });

test('any table that a spreadsheet saves is read back, and so is anything written to it', async ({ data }) => {
  const quote = (cell) => (/[",;\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  // Such a cell can look exactly like two rows that each have a lone quote.
  const saved = awkward.filter((cell) => !/^[,;\r\n][^]*[,;\r\n]$|^[\r\n]$/.test(cell));
  const tables = fc.array(fc.tuple(saved, saved, awkward), { maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(
      tables,
      fc.constantFrom(',', ';'),
      fc.constantFrom('\n', '\r\n'),
      async (table, delimiter, end) => {
        const lines = [['id', 'a', 'b'], ...table.map(([a, b], id) => [String(id), a, b])];
        const settings = data.file('csv', lines.map((cells) => cells.map(quote).join(delimiter) + end).join(''));
        expect(await data.each(settings, 'row.values()')).toEqual(lines.slice(1));
        const source = await data.sources.open(settings);
        for (const [, , written] of table) source.next().set('a', written);
        await source.close();
        expect(await data.each(settings, 'row.values()')).toEqual(
          table.map(([, b, written], id) => [String(id), written, b]),
        );
      },
    ),
    { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 200) },
  );
});

test('in any text at all, writing one cell changes no other', async ({ data }) => {
  await fc.assert(
    fc.asyncProperty(fc.array(awkward, { maxLength: 6 }), fc.nat(), awkward, async (parts, choice, start) => {
      const settings = data.file('csv', `a,b,c\n${parts.join('\n')}`, { delimiter: ',' });
      const read = () => data.each(settings, "row.collectEntries { k, v -> [k, v ?: ''] }");
      const rows = await read().catch((error) => (expect(error.code).toBe('TOO_MANY_CELLS'), []));
      fc.pre(rows.length > 0);
      const source = await data.sources.open(settings);
      rows.map(() => source.next())[choice % rows.length].set('a', `${start}x`);
      await source.close();
      rows[choice % rows.length].a = `${start}x`;
      expect(await read()).toEqual(rows);
    }),
    { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 200) },
  );
});
