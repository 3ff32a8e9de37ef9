import { InputError } from '@stride/protocol';
import type { Copy } from '../copies.ts';
import type { CsvSettings, DataSource, Surroundings } from '../data-source.ts';
import { Columns, HeldRow } from '../row.ts';
import type { Cell } from '../row.ts';
import { CsvReader, isBlank } from './csv-reader.ts';
import type { CsvRecord } from './csv-reader.ts';
import { CsvWriter, unguard } from './csv-writer.ts';

const writers = new WeakMap<Copy, CsvWriter>();

export async function openCsv(settings: CsvSettings, { copies, defer }: Surroundings): Promise<DataSource> {
  const copy = copies.of(settings);
  const writer = writers.get(copy) ?? new CsvWriter(copy);
  writers.set(copy, writer);
  await writer.save();
  let isClosed = false;
  const write = (record: number, column: string, cell: Cell) => {
    writer.write(settings.delimiter, [record, column, cell ?? '']);
    if (isClosed) defer(writer.save());
  };
  let pass = startPass(settings, copy, writer, write);
  return {
    next: () => pass.next(),
    reset() {
      const fresh = startPass(settings, copy, writer, write);
      pass.close();
      pass = fresh;
    },
    async close() {
      isClosed = true;
      pass.close();
      await writer.save();
    },
  };
}

function startPass(
  { name, delimiter }: CsvSettings,
  copy: Copy,
  writer: CsvWriter,
  write: (record: number, column: string, cell: Cell) => void,
) {
  const reader = new CsvReader(copy.current, name, delimiter);
  const read = copy.exists ? (cells: string[]) => cells.map(unguard) : (cells: string[]) => cells;
  const columns = new Columns(read(reader.header?.cells ?? []), name);
  const unsaved = writer.unsaved();
  let count = 0;
  return {
    close: () => reader.close(),
    next() {
      for (let record; (record = reader.next());) {
        const number = ++count;
        if (isBlank(record)) continue;
        checkWidth(record, columns, reader.header?.lines[0].number);
        let isFresh = true;
        const row = new HeldRow(columns, read(record.cells), (column, cell) => isFresh || write(number, column, cell));
        unsaved?.(number)?.forEach((cell, column) => row.set(column, cell));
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
