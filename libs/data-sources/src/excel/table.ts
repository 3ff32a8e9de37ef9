import type { Value } from '@stride/expressions';
import { InputError, suggest } from '@stride/protocol';
import type { ExcelSettings } from '../data-source.ts';
import { Columns, Row } from '../row.ts';
import type { Cell } from '../row.ts';
import { cellName, columnIndex, columnLetters } from './cells.ts';
import type { Sheet } from './sheet.ts';
import type { Workbook } from './workbook.ts';

/** A sheet as one data source sees it. */
export class Table {
  readonly sheet: Sheet;
  readonly firstRow: number;
  readonly #workbook: Workbook;
  readonly #settings: ExcelSettings;
  readonly #onWrite: () => void;
  readonly #columns = new Map<Sheet, Columns>();

  constructor(workbook: Workbook, settings: ExcelSettings, onWrite: () => void) {
    this.#workbook = workbook;
    this.#settings = settings;
    this.#onWrite = onWrite;
    const name = settings.worksheet || (workbook.sheetNames[0] ?? 'Sheet1');
    this.sheet = workbook.sheet(name) ?? (settings.forWrite ? workbook.addSheet(name) : this.#noSheet(name));
    this.firstRow = settings.headers ? 1 : 0;
    // Reading stops at the first empty cell of column A, so a table that starts elsewhere would pass as having no rows.
    const { rows } = this.sheet;
    const isDisplaced = (settings.headers && !rows[0]) || (!rows[this.firstRow]?.[0] && !this.sheet.formulas.has(0));
    if (isDisplaced && rows.length > this.firstRow && !settings.forWrite) {
      throw new InputError(
        'TABLE_NOT_AT_TOP',
        `Sheet '${this.sheet.name}' of ${settings.name} has nothing in cell A${rows[0] ? this.firstRow + 1 : 1}, but has cells further on.`,
        {
          hint: 'The table must start in A1, with no title or empty row above it, and have a value in column A of each row.',
        },
      );
    }
  }

  columnsOf(sheet: Sheet): Columns {
    const header = sheet.rows[0] ?? [];
    const known = this.#columns.get(sheet);
    if (known && known.names.length === header.length) return known;
    const columns = new Columns(
      Array.from(header, (name = '') => name),
      `Sheet '${sheet.name}' of ${this.#settings.name}`,
    );
    this.#columns.set(sheet, columns);
    return columns;
  }

  /** `Other::name` is a column of another sheet. */
  locate(key: string): [Sheet, number] {
    const [, sheetName, name = key] = /^(.+?)::(.+)$/.exec(key) ?? [];
    const sheet = sheetName === undefined ? this.sheet : (this.#workbook.sheet(sheetName) ?? this.#noSheet(sheetName));
    if (this.#settings.headers) return [sheet, this.columnsOf(sheet).find(name) ?? this.columnsOf(sheet).missing(name)];
    if (/^[a-z]{1,3}$/i.test(name)) return [sheet, columnIndex(name)];
    throw new InputError('UNKNOWN_COLUMN', `${this.#settings.name} has no column '${name}'.`, {
      hint: "With 'headers: false' the columns are: A, B, C and so on.",
    });
  }

  /** Unless it must be `isExact`, a formula's saved result will do even if it is out of date. */
  read(sheet: Sheet, row: number, column: number, isExact: boolean): string {
    const text = sheet.cell(row, column);
    const problem = (isExact || text === '') && this.#workbook.formulas.problem(sheet, row, column);
    if (!problem) return text;
    throw new InputError(
      'FORMULA_NOT_CALCULATED',
      `Cell ${cellName(row, column)} in sheet '${sheet.name}' of ${this.#settings.name} holds a formula, and ${problem}.`,
    );
  }

  write(sheet: Sheet, row: number, column: number, text: string): void {
    this.#workbook.write(sheet, row, column, text);
    this.#onWrite();
  }

  namesIn(row: number): readonly string[] {
    return this.#settings.headers
      ? this.columnsOf(this.sheet).names
      : Array.from(this.sheet.rows[row] ?? [], (_, index) => columnLetters(index));
  }

  has(row: number, name: string): boolean {
    return this.#settings.headers ? this.columnsOf(this.sheet).has(name) : this.namesIn(row).includes(name);
  }

  addRow(cells: Map<string, string>): void {
    const { sheet } = this;
    const row = Math.max(sheet.rows.length, this.firstRow);
    for (const [name, text] of cells) {
      const known = this.#settings.headers ? this.columnsOf(sheet).find(name) : this.locate(name)[1];
      const column = known ?? sheet.rows[0]?.length ?? 0;
      if (known === undefined) this.write(sheet, 0, column, name);
      this.write(sheet, row, column, text);
    }
  }

  #noSheet(name: string): never {
    throw new InputError('UNKNOWN_SHEET', `${this.#settings.name} has no sheet '${name}'.`, {
      hint: suggest(name, this.#workbook.sheetNames, 'sheets'),
    });
  }
}

export class SheetRow extends Row {
  readonly #table: Table;
  readonly #row: number;

  constructor(table: Table, row: number) {
    super();
    this.#table = table;
    this.#row = row;
  }

  get(key: string): Cell {
    const [sheet, column] = this.#table.locate(key);
    return this.#table.read(sheet, this.#row, column, true);
  }

  has(column: string): boolean {
    return this.#table.has(this.#row, column);
  }

  contents(): Map<Value, Value> {
    const cells = this.#table
      .namesIn(this.#row)
      .map((name, column) => [name, this.#table.sheet.cell(this.#row, column)] as const);
    return new Map(cells.filter(([name]) => name !== ''));
  }

  protected write(key: string, cell: Cell): void {
    const [sheet, column] = this.#table.locate(key);
    this.#table.write(sheet, this.#row, column, cell ?? '');
  }
}
