import fs from 'node:fs';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import officeCrypto from 'officecrypto-tool';
import { readSheet } from 'read-excel-file/node';
import { describe, expect } from 'vitest';
import writeExcelFile from 'write-excel-file/node';
import { DataSet } from '../src/index.ts';
import { run, test } from './harness.ts';

const workbook = (sheets) =>
  writeExcelFile(Object.entries(sheets).map(([sheet, data]) => ({ sheet, data }))).toBuffer();
const PEOPLE = [['name', 'state'], ['Ann', 'new'], ['Bob']];
const SHEET = 'xl/worksheets/sheet1.xml';

/** A workbook whose sheet is given as XML, for what the library cannot write. */
async function withRows(rows, prefix = '') {
  const parts = unzipSync(await workbook({ Data: [['x']] }));
  const xml = `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>${rows}</sheetData></worksheet>`;
  parts[SHEET] = strToU8(prefix ? xml.replace(/<\/?/g, `$&${prefix}:`).replace('xmlns', `xmlns:${prefix}`) : xml);
  return zipSync(parts);
}

describe('reading', () => {
  test('cells are the text that Step gives', async ({ data }) => {
    const date = (iso, format) => ({ value: new Date(iso), type: Date, format });
    const cells = [
      ' a&<b> ',
      42,
      0.1 + 0.2,
      -1e-7,
      12345678901234,
      true,
      date('2024-02-29T13:00Z', 'yyyy-mm-dd hh:mm'),
      { value: 0.5625, format: 'h:mm' },
      { value: 1.5, format: '0.00 "days"' },
      null,
    ];
    const settings = data.file('excel', await workbook({ Data: [[...'abcdefghij'], cells] }));
    expect(await data.each(settings, 'row.values()')).toEqual([
      [' a&<b> ', '42', '0.3', '-0.0000001', '12345678901234', 'true', '29.02.2024', '13:30:00', '1.5', ''],
    ]);
  });

  test('it skips @SKIP, stops at an empty first cell, and reads other sheets', async ({ data }) => {
    const book = await workbook({
      Notes: [['note'], ['n1'], ['n2'], ['n3']],
      People: [['name'], ['Ann'], ['@SKIP'], ['Cy'], [null, 'x'], ['Di']],
    });
    const settings = data.file('excel', book, { worksheet: 'people' });
    expect(await data.each(settings, `"$row \${row['Notes::note']}"`)).toEqual(['name=Ann n1', 'name=Cy n3']);
    expect(await data.each({ ...settings, headers: false }, '[row.A, row.C]')).toEqual([
      ['name', ''],
      ['Ann', ''],
      ['Cy', ''],
    ]);
  });

  test('rows that are left unread give a warning', async ({ data }) => {
    const warnings = [];
    for (const rows of [PEOPLE, [...PEOPLE, [null], ['Cy']]]) {
      const source = await data.sources.open(data.file('excel', await workbook({ Data: rows })), undefined, (text) =>
        warnings.push(text),
      );
      expect(run('dataSet.nextChunk(4)*.name', { dataSet: new DataSet(source, { resetAtEnd: true }) })).toEqual([
        'Ann',
        'Bob',
        'Ann',
        'Bob',
      ]);
    }
    expect(warnings).toEqual([
      "Sheet 'Data' of data.xlsx ends at its empty cell A4. The rows from there on are not read.",
    ]);
  });

  test('prefixes, rich text and cells that state no place are read and written', async ({ data }) => {
    const rows =
      '<row><c t="inlineStr"><is><r><t>a</t></r><r><t>_x000D_b</t></r><rPh><t>no</t></rPh></is></c><c/><c t="e"><v>#N/A</v></c></row>';
    const settings = data.file('excel', await withRows(rows, 'x'), { headers: false });
    expect(await data.each(settings, "row.B = 'new'; row")).toEqual([{ A: 'a\rb', B: 'new', C: '#N/A' }]);
    expect(await data.each(data.file('excel', await data.copy(), { headers: false }))).toEqual([
      { A: 'a\rb', B: 'new', C: '#N/A' },
    ]);
  });

  test('a formula gives its saved result, unless that cannot be right', async ({ data }) => {
    const row = (
      n,
      shared,
    ) => `<row><c><v>${n}</v></c><c>${shared}<v>${n * 2}</v></c><c><f>B${n}+LOG10(1)</f><v>${n * 2}</v></c>
      <c><f>TODAY()</f><v>1</v></c><c><f>1+1</f></c><c><f>SUM(Data!$A$1:$A$2)</f><v>3</v></c></row>`;
    const book = await withRows(row(1, '<f t="shared" si="0" ref="B1:B2">A1*2</f>') + row(2, '<f t="shared" si="0"/>'));
    const each = (script) => data.each(data.file('excel', book, { headers: false }), script);
    expect(await each('[row.B, row.C, row.F]')).toEqual([
      ['2', '2', '3'],
      ['4', '4', '3'],
    ]);
    expect(await each("def c = row.C; row.A = '9'; c")).toEqual(['2', '4']);
    await expect(each('row.D')).rejects.toThrow(/Cell D1 .* depends on TODAY\(\)/);
    await expect(each('row.E')).rejects.toThrow('no result was saved');
    await expect(each("if (row.A == '2') row.A = '9'; row.C")).rejects.toThrow(/Cell C2 .* a cell that was written/);
    await expect(each("row.A = '9'; row.F")).rejects.toThrow('a column that was written to');
  });

  test.for([
    [
      () => workbook({ Data: PEOPLE }),
      {},
      "Sheet 'Data' of data.xlsx has no column 'city'. The columns are: name, state.",
    ],
    [() => workbook({ Data: PEOPLE }), { worksheet: 'Other' }, "no sheet 'Other'."],
    [() => workbook({ Data: [[null], ...PEOPLE] }), {}, 'nothing in cell A1'],
    [() => workbook({ Data: PEOPLE.map((cells) => [null, ...cells]) }), {}, 'nothing in cell A2'],
    [() => 'name,city', {}, 'cannot be read as an .xlsx workbook'],
    [() => withRows('<row>'), {}, 'cannot be read as an .xlsx workbook'],
    [() => Buffer.from('d0cf11e0a1b11ae1', 'hex'), {}, 'old .xls format'],
  ])('case %# is an error that names the cause', async ([make, more, problem], { data }) => {
    await expect(data.each(data.file('excel', await make(), more), 'row.city')).rejects.toThrow(problem);
  });
});

describe('write-back', () => {
  test('puts text into a copy, and leaves all else as it was', async ({ data }) => {
    const book = await workbook({
      Data: [...PEOPLE, [null], ['Total', { type: 'Formula', value: 'COUNTA(A2:A3)' }]],
      Other: [[1]],
    });
    const settings = data.file('excel', book);
    await data.each(settings, `row.state = row.name == 'Ann' ? '=1+1' : '007 <&>'`);
    expect((await readSheet(await data.copy())).slice(0, 3)).toEqual([
      ['name', 'state'],
      ['Ann', '=1+1'],
      ['Bob', '007 <&>'],
    ]);
    const [before, after] = [unzipSync(book), unzipSync(await data.copy())];
    expect(strFromU8(after[SHEET]).match(/<f>.*?<\/f>/g)).toEqual(['<f>COUNTA(A2:A3)</f>']);
    for (const part of ['xl/worksheets/sheet2.xml', 'xl/styles.xml']) expect(after[part]).toEqual(before[part]);
    expect(fs.readFileSync(settings.file)).toEqual(book);
  });

  test('secrets can be taken out of the copy', async ({ data }) => {
    await data.each(data.file('excel', await workbook({ Data: PEOPLE })), "row.state = 'is s3'");
    expect(await readSheet(await data.copy((text) => text.replace('s3', '***')))).toEqual([
      ['name', 'state'],
      ['Ann', 'is ***'],
      ['Bob', 'is ***'],
    ]);
  });

  test('any text comes back, and one too long for a cell is refused', async ({ data }) => {
    const source = await data.sources.open(data.file('excel', await workbook({ Data: PEOPLE })));
    const [row, text] = [source.next(), ' \0\x1b\r\n\t_x0041_ ]]> $& 😀\ud800 '];
    expect(() => row.set('name', 'a'.repeat(40_000))).toThrow('at most 32767 characters');
    row.set('state', text);
    await source.close();
    expect(await data.each(data.file('excel', await data.copy()), 'row.state')).toEqual([text, '']);
  });

  test('sources on one file add sheets, headers and rows side by side', async ({ data }) => {
    const settings = data.file('excel', await workbook({ Data: PEOPLE }), { forWrite: true });
    const [one, other] = await Promise.all([
      data.sources.open(settings),
      data.sources.open({ ...settings, worksheet: 'A & B' }),
    ]);
    run("people.addRow([name: 'Cy', age: 3]); log.addRow([id: 1]); log.addRow([note: 'x', id: 2])", {
      people: new DataSet(one, {}),
      log: new DataSet(other, {}),
    });
    await Promise.all([one.close(), other.close()]);
    expect(await readSheet(await data.copy(), 'Data')).toEqual([
      ['name', 'state', 'age'],
      ['Ann', 'new', null],
      ['Bob', null, null],
      ['Cy', null, '3'],
    ]);
    expect(await readSheet(await data.copy(), 'A & B')).toEqual([
      ['id', 'note'],
      ['1', null],
      ['2', 'x'],
    ]);
  });

  test('an encrypted workbook needs its password, and its copy is encrypted too', async ({ data }) => {
    const settings = data.file('excel', officeCrypto.encrypt(await workbook({ Data: PEOPLE }), { password: 'sésame' }));
    await expect(data.each(settings)).rejects.toThrow("needs a 'password'");
    expect(await data.each({ ...settings, password: 'sésame' }, "row.state = 'done'; row.name")).toEqual([
      'Ann',
      'Bob',
    ]);
    await expect(data.each({ ...settings, password: 'other' })).rejects.toThrow('does not open it');
    expect(await readSheet(await officeCrypto.decrypt(await data.copy(), { password: 'sésame' }))).toContainEqual([
      'Bob',
      'done',
    ]);
  });
});
