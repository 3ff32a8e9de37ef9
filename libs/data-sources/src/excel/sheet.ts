import { InputError } from '@stride/protocol';
import type { Mask } from '../copies.ts';
import { cellName, isText, MOST_COLUMNS, MOST_ROWS, walkSheet } from './cells.ts';
import type { CellReader } from './cells.ts';
import { encodeText, withContent } from './xml.ts';
import type { Element } from './xml.ts';

const LONGEST_CELL = 32_767;

export interface Formula {
  text: string;
  /** How far this cell is from the one that the text was written for. */
  shift: { rows: number; columns: number };
  hasResult: boolean;
}

/** Where a row lies in the sheet's XML. `cells` has four numbers for each: its column, start, end and style. */
type RowPlace = Pick<Element, 'start' | 'contentStart' | 'end'> & { cells: number[] };

export class Sheet {
  readonly name: string;
  readonly rows: (string | undefined)[][] = [];
  /** By column, then by row. */
  readonly formulas = new Map<number, Map<number, Formula>>();
  readonly writtenColumns = new Set<number>();
  readonly #xml: string;
  readonly #places: (RowPlace | undefined)[] = [];
  #data: Element | undefined;
  readonly #written = new Map<number, Set<number>>();
  readonly #sharedFormulaOrigins = new Set<string>();

  constructor(name: string, xml: string, reader: CellReader) {
    this.name = name;
    this.#xml = xml;
    const shared = new Map<string | undefined, { text: string; row: number; column: number }>();
    let stored: string | undefined;
    let formula: Element | undefined;
    let cells: number[] = [];
    walkSheet(xml, (element, row, column) => {
      const { start, contentStart, end } = element;
      if (element.name === 'sheetData') this.#data = element;
      if (element.name === 'row' && element.parent?.name === 'sheetData')
        [this.#places[row], cells] = [{ start, contentStart, end, cells }, []];
      if (element.name === 'v' || isText(element)) stored = (stored ?? '') + element.text;
      if (element.name === 'f') formula = element;
      if (element.name !== 'c') return;
      cells.push(column, start, end, Number(element.attributes.s ?? 0));
      const text = reader.read(element.attributes, stored ?? '');
      if (text !== '' || formula) (this.rows[row] ??= [])[column] = text;
      if (formula) {
        const { t: type, si: group, ref: span } = formula.attributes;
        const own = { text: formula.text, row, column };
        if (type === 'shared' && own.text) shared.set(group, own);
        if (span?.includes(':')) this.#sharedFormulaOrigins.add(cellName(row, column));
        const origin = (type === 'shared' && shared.get(group)) || own;
        const shift = { rows: row - origin.row, columns: column - origin.column };
        const hasResult = Boolean(stored) || (stored === '' && element.attributes.t === 'str');
        this.formulas.set(
          column,
          (this.formulas.get(column) ?? new Map()).set(row, { text: origin.text, shift, hasResult }),
        );
      }
      stored = formula = undefined;
    });
  }

  cell(row: number, column: number): string {
    return this.rows[row]?.[column] ?? '';
  }

  isWritten(row: number, column: number): boolean {
    return this.#written.get(row)?.has(column) ?? false;
  }

  write(row: number, column: number, text: string): void {
    const refuse = (reason: string) =>
      new InputError('CANNOT_WRITE', `Cell ${cellName(row, column)} of '${this.name}' cannot be written: ${reason}.`);
    if (text.length > LONGEST_CELL) throw refuse(`a cell holds at most ${LONGEST_CELL} characters`);
    if (row >= MOST_ROWS || column >= MOST_COLUMNS) throw refuse('the sheet is full');
    if (this.#sharedFormulaOrigins.size > 0 && this.#sharedFormulaOrigins.has(cellName(row, column)))
      throw refuse('other cells share its formula');
    (this.rows[row] ??= [])[column] = text;
    this.formulas.get(column)?.delete(row);
    this.#written.set(row, (this.#written.get(row) ?? new Set()).add(column));
    this.writtenColumns.add(column);
  }

  /** The sheet as it was, but for the written cells. They keep their style, and are text whatever they look like. */
  toXml(mask: Mask): string {
    const [xml, data] = [this.#xml, this.#data];
    if (!data) throw new Error(`'${this.name}' is no worksheet`);
    const rows = this.#places.map((place) => place && xml.slice(place.start, place.end));
    for (const [row, columns] of this.#written) rows[row] = this.#printRow(row, columns, data.prefix, mask);
    return withContent(xml, data, () => rows.join('')).replace(/<(?:\w+:)?dimension [^>]*\/>/, '');
  }

  #printRow(row: number, written: Set<number>, prefix: string, mask: Mask): string {
    const place = this.#places[row];
    const [printed, styles]: [string[], number[]] = [[], []];
    for (let at = 0; place && at < place.cells.length; at += 4) {
      const [column = 0, start, end, style = 0] = place.cells.slice(at, at + 4);
      [printed[column], styles[column]] = [this.#xml.slice(start, end), style];
    }
    for (const column of written) {
      const text = `<${prefix}is><${prefix}t xml:space="preserve">${encodeText(mask(this.cell(row, column)))}</${prefix}t></${prefix}is>`;
      printed[column] =
        `<${prefix}c r="${cellName(row, column)}" s="${styles[column] ?? 0}" t="inlineStr">${text}</${prefix}c>`;
    }
    const openingTag = place ? this.#xml.slice(place.start, place.contentStart) : `<${prefix}row r="${row + 1}">`;
    return `${openingTag.replace(/\sspans="[^"]*"|\/(?=>$)/g, '')}${printed.join('')}</${prefix}row>`;
  }
}
