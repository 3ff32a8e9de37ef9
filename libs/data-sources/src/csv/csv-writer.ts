import type { FileHandle } from 'node:fs/promises';
import type { Copy, Mask } from '../copies.ts';
import { CsvReader, isBlank } from './csv-reader.ts';
import type { CsvRecord } from './csv-reader.ts';
import { Edits } from './edits.ts';
import type { Edit, EditsOf } from './edits.ts';

const FORMULA = /^'*[-=+@\t\r]/;
const NUMBER = /^[-+]?\d+(?:[.,]\d+)?$/;

/** A spreadsheet would run such a cell. An apostrophe in front keeps it text, and reading the copy takes that off again. */
const guard = (cell: string) => (FORMULA.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell);
const looksGuarded = (cell: string) => cell.startsWith("'") && FORMULA.test(cell);
export const unguard = (cell: string): string => (looksGuarded(cell) ? cell.slice(1) : cell);

const WRITE_SIZE = 256 * 1024;

/** Gathers the writes of all who have one CSV file open, and merges them into its copy. Other lines keep their bytes. */
export class CsvWriter {
  readonly #copy: Copy;
  /** Oldest first. Only the last takes new edits, unless it is being saved. */
  #batches: Edits[] = [];
  /** Only these can have been given a secret. */
  readonly #writtenColumns = new Set<string>();
  #open: Edits | undefined;
  #batchCount = 0;
  #delimiter: string | undefined;

  constructor(copy: Copy) {
    this.#copy = copy;
    copy.maskCells = (mask) =>
      this.save().then(() => copy.save((output) => this.#merge(output, new Set(), undefined, mask)));
  }

  write(delimiter: string | undefined, edit: Edit): void {
    if (!this.#open) {
      const batch = ++this.#batchCount;
      this.#batches.push((this.#open = new Edits((block) => this.#copy.scratch(`.edits-${batch}-${block}`))));
    }
    this.#delimiter = delimiter;
    this.#writtenColumns.add(edit[1]);
    this.#open.add(edit);
  }

  /** The edits that the file does not have yet. */
  unsaved(): EditsOf | undefined {
    const readers = this.#batches.map((batch) => batch.reader());
    if (readers.length < 2) return readers[0];
    return (record) => new Map(readers.flatMap((editsOf) => [...(editsOf(record) ?? [])]));
  }

  /** Edits that cannot be saved are kept for the next try. */
  async save(): Promise<void> {
    await this.#copy.settled();
    if (this.#batches.length === 0) return;
    let saved: Edits[] = [];
    await this.#copy.save((output) => {
      [saved, this.#open] = [[...this.#batches], undefined];
      return this.#merge(output, new Set(saved.flatMap((batch) => [...batch.columns])), this.unsaved());
    });
    this.#batches = this.#batches.filter((batch) => !saved.includes(batch));
    for (const batch of saved) batch.discard();
  }

  async #merge(output: FileHandle, written: Set<string>, editsOf: EditsOf | undefined, mask?: Mask): Promise<void> {
    const isOriginal = !this.#copy.exists;
    const reader = new CsvReader(this.#copy.current, this.#copy.name, this.#delimiter);
    try {
      if (!reader.header) return;
      const known = isOriginal ? reader.header.cells : reader.header.cells.map(unguard);
      const added = [...written].filter((name) => !known.includes(name));
      const names = [...known, ...added];
      const print = (record: CsvRecord, edits: Map<string, string> | undefined) => {
        const mustGuard = isOriginal && record.cells.some(looksGuarded);
        const grows = added.length > 0 && !isBlank(record) && record.cells.length === known.length;
        // A lone quote that was left as it is could pair up with one that is written further down.
        const mustQuote = record.cells.some((cell) => cell.startsWith('"'));
        const masked = mask
          ? record.cells.map((cell, index) => (this.#writtenColumns.has(names[index] ?? '') ? mask(cell) : cell))
          : record.cells;
        const mustMask = masked.some((cell, index) => cell !== record.cells[index]);
        if (!edits?.size && !mustGuard && !mustQuote && !mustMask && !grows)
          return record.lines.map(({ text, end }) => text + end).join('');
        const cells = masked.map((cell) => (mustGuard && looksGuarded(cell) ? `'${cell}` : cell));
        if (grows) cells[names.length - 1] = '';
        edits?.forEach((cell, name) => (cells[names.indexOf(name)] = guard(cell)));
        return printCells(cells, names.length, reader) + record.lines.at(-1)?.end;
      };
      let text = reader.preamble + print(reader.header, new Map(added.map((name) => [name, name])));
      for (let [number, record] = [1, reader.next()]; record; number++, record = reader.next()) {
        text += print(record, editsOf?.(number));
        if (text.length < WRITE_SIZE) continue;
        await output.appendFile(text);
        text = '';
      }
      await output.appendFile(text);
    } finally {
      reader.close();
    }
  }
}

function printCells(cells: (string | undefined)[], width: number, reader: CsvReader): string {
  // More is quoted than CSV needs, so that no later guess at the delimiter or at a lone quote can go another way.
  const spansLines = /[\r\n]/.test(cells.join(''));
  const needsQuotes = (cell: string) => spansLines || /[",;|\t]|^\s|\s$/.test(cell) || reader.hasDelimiter(cell);
  const length = Math.max(cells.length, spansLines ? width : 0);
  const line = Array.from({ length }, (_, index) => cells[index] ?? '')
    .map((cell) => (needsQuotes(cell) ? `"${cell.replaceAll('"', '""')}"` : cell))
    .join(reader.separator);
  return line || '""';
}
