import { InputError } from '@stride/protocol';
import type { Copy } from '../copies.ts';
import type { CsvSettings, DataSource, Surroundings } from '../data-source.ts';
import { Columns, HeldRow } from '../row.ts';
import { restartable } from '../simple-sources.ts';
import type { Pass } from '../simple-sources.ts';
import { CsvReader, isBlank } from './csv-reader.ts';
import type { CsvRecord } from './csv-reader.ts';
import { columnNames, printCsv } from './csv-writer.ts';
import { Edits } from './edits.ts';

/** All who open a file share its edits, and so see what the others wrote. */
const shared = new WeakMap<Copy, Edits>();

export function openCsv(settings: CsvSettings, { copies }: Surroundings): DataSource {
  const copy = copies.of(settings);
  const edits = shared.get(copy) ?? new Edits(copy.newPath);
  shared.set(copy, edits);
  const read = () => new CsvReader(copy.original, settings.name, settings.delimiter);
  const print: Copy['print'] = (output, mask) => {
    const reader = read();
    return printCsv(reader, edits, output, mask).finally(() => reader.close());
  };
  const write = (record: number, column: string, cell: string) => {
    edits.add(record, column, cell);
    copy.print = print;
    copy.noteWrite();
  };
  return restartable(() => startPass(read(), settings.name, edits, write));
}

function startPass(reader: CsvReader, name: string, edits: Edits, write: Edits['add']): Pass {
  const { header } = reader;
  const own = new Columns(header?.cells ?? [], name);
  const columns = edits.columns.size > 0 ? new Columns(columnNames(reader, edits), name) : own;
  const editsOf = edits.reader();
  let count = 0;
  return {
    close: () => reader.close(),
    next() {
      for (let record; (record = reader.next());) {
        const number = ++count;
        if (isBlank(record)) continue;
        checkWidth(record, own, header?.lines[0].number);
        const { cells } = record;
        if (cells.length >= own.names.length) while (cells.length < columns.names.length) cells.push('');
        let isFresh = true;
        const row = new HeldRow(columns, cells, (column, cell) => isFresh || write(number, column, cell ?? ''));
        editsOf(number)?.forEach((cell, column) => row.set(column, cell));
        isFresh = false;
        return row;
      }
      return undefined;
    },
  };
}

function checkWidth({ cells, lines }: CsvRecord, { names, table }: Columns, headerLine = 1): void {
  // A spreadsheet pads a title to the width of the table below it.
  const isTitle = names.length > 1 && names[1] === '' && names.findLastIndex((name) => name !== '') === 0;
  const width = isTitle ? 1 : names.length;
  if (cells.length <= width) return;
  const used = cells.findLastIndex((cell) => cell.trim() !== '') + 1;
  if (used <= width) return;
  const title = width === 1 ? `If line ${headerLine} is a title, remove it. Else put` : 'Put';
  throw new InputError(
    'TOO_MANY_CELLS',
    `Line ${lines[0].number} of ${table} has ${used} cells, but the header on line ${headerLine} names ${width}.`,
    {
      hint: `${title} cells that hold the delimiter in double quotes, or set 'delimiter'.`,
    },
  );
}
