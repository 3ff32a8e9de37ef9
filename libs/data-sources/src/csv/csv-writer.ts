import type { FileHandle } from 'node:fs/promises';
import type { Mask } from '../copies.ts';
import { isBlank } from './csv-reader.ts';
import type { CsvReader, CsvRecord } from './csv-reader.ts';
import type { Cells, Edits } from './edits.ts';

const FORMULA = /^[-=+@\t\r]/;
const NUMBER = /^[-+]?\d+(?:[.,]\d+)?$/;
const WRITE_SIZE = 64 * 1024;

/** A spreadsheet would run such a cell. An apostrophe in front keeps it text. */
const guard = (cell: string) => (FORMULA.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell);

/** The columns of the file, and then those that writes have added. */
export function columnNames({ header }: CsvReader, edits: Edits): string[] {
  const known = new Set(header?.cells);
  return [...(header?.cells ?? []), ...[...edits.columns].filter((name) => !known.has(name))];
}

/** Writes the file with its edits merged in. Other lines keep their bytes. */
export async function printCsv(reader: CsvReader, edits: Edits, output: FileHandle, mask: Mask): Promise<void> {
  const { header } = reader;
  if (!header) return;
  const names = columnNames(reader, edits);
  const width = header.cells.length;
  const added = names.slice(width);
  const indexes = new Map(names.map((name, index) => [name, index]));
  const print = (record: CsvRecord, written: Cells | undefined) => {
    const { cells, lines } = record;
    const grows = added.length > 0 && !isBlank(record) && cells.length === width;
    // A lone quote that was left as it is could pair up with one that is written further down.
    const mustQuote = cells.some((cell) => cell.startsWith('"'));
    if (!written?.size && !mustQuote && !grows) return lines.map(({ text, end }) => text + end).join('');
    if (grows) cells[names.length - 1] = '';
    written?.forEach((cell, name) => {
      // A plan that is still running may have added a column since the header was printed.
      const index = indexes.get(name);
      if (index !== undefined) cells[index] = guard(mask(cell));
    });
    return printCells(cells, names.length, reader) + lines.at(-1)?.end;
  };
  const editsOf = edits.reader();
  let text = reader.preamble + print(header, new Map(added.map((name) => [name, name])));
  for (let [number, record] = [1, reader.next()]; record; number++, record = reader.next()) {
    text += print(record, editsOf(number));
    if (text.length < WRITE_SIZE) continue;
    await output.appendFile(text);
    text = '';
  }
  await output.appendFile(text);
}

function printCells(cells: (string | undefined)[], width: number, reader: CsvReader): string {
  // More is quoted than CSV needs, so that no later guess at the delimiter or at a lone quote can go another way.
  const spansLines = cells.some((cell = '') => cell.includes('\n') || cell.includes('\r'));
  const length = Math.max(cells.length, spansLines ? width : 0);
  let line = '';
  for (let index = 0; index < length; index++) {
    const cell = cells[index] ?? '';
    const needsQuotes = spansLines || /[",;|\t]|^\s|\s$/.test(cell) || reader.hasDelimiter(cell);
    line += (index > 0 ? reader.separator : '') + (needsQuotes ? `"${cell.replaceAll('"', '""')}"` : cell);
  }
  return line || '""';
}
