import { columnIndex } from './cells.ts';
import type { Formula, Sheet } from './sheet.ts';

const VOLATILE = /\b(TODAY|NOW|RAND|RANDBETWEEN|RANDARRAY)\(/i;
const REFERENCE =
  /(?:'((?:[^']|'')+)'!|([\p{L}\d_.]+)!|(?<![\p{L}\d_.$]))(\$?)([A-Z]{1,3})(?:(\$?)(\d+))?(?::(\$?)([A-Z]{1,3})\$?\d*)?(?![\p{L}\d_.(!])/gu;

type FindSheet = (name: string) => Sheet | undefined;

/**
 * Formulas are not calculated: a cell gives the result that was saved with it. This tells when that result cannot be
 * trusted, so that it is refused and not passed on.
 */
export class FormulaCheck {
  readonly #findSheet: FindSheet;
  /** Cells that were found to be sound, until one of their columns is written to. */
  readonly #sound = new Set<string>();
  readonly #soundColumns = new Set<string>();
  readonly #columnReasons = new Map<string, string | undefined>();

  constructor(findSheet: FindSheet) {
    this.#findSheet = findSheet;
  }

  /** `isNewColumn`: nothing had been written to that column before. */
  noteWrite({ name }: Sheet, column: number, isNewColumn: boolean): void {
    if (isNewColumn) this.#columnReasons.clear();
    if (!isNewColumn && !this.#soundColumns.has(`${name}!${column}`)) return;
    this.#sound.clear();
    this.#soundColumns.clear();
  }

  problem(sheet: Sheet, row: number, column: number): string | undefined {
    const formula = sheet.formulas.get(column)?.get(row);
    if (!formula) return undefined;
    if (!formula.hasResult) return 'no result was saved with it. Open the file in a spreadsheet program and save it';
    const reason = this.#ofCell(sheet, row, column);
    return reason && `its saved result is out of date, since it depends on ${reason}. Compute the value in the plan`;
  }

  /** Goes from cell to cell without recursion, since a running total makes a chain as long as the sheet. */
  #ofCell(sheet: Sheet, row: number, column: number): string | undefined {
    const seen = new Set<string>();
    for (let next: Place[] = [{ sheet, row, column }], place; (place = next.pop());) {
      const key = `${place.sheet.name}!${place.column}:${place.row}`;
      if (seen.has(key) || this.#sound.has(key)) continue;
      seen.add(key);
      this.#soundColumns.add(`${place.sheet.name}!${place.column}`);
      if (place.row !== undefined && place.sheet.isWritten(place.row, place.column)) return 'a cell that was written';
      const formula = place.row === undefined ? undefined : place.sheet.formulas.get(place.column)?.get(place.row);
      const reason = place.row === undefined ? this.#ofColumn(place.sheet, place.column) : volatileIn(formula);
      if (reason) return reason;
      if (formula) next.push(...this.#references(place.sheet, formula));
    }
    for (const key of seen) this.#sound.add(key);
    return undefined;
  }

  #ofColumn(sheet: Sheet, column: number): string | undefined {
    const key = `${sheet.name}!${column}`;
    if (sheet.writtenColumns.has(column)) return 'a column that was written to';
    if (this.#columnReasons.has(key)) return this.#columnReasons.get(key);
    this.#columnReasons.set(key, undefined);
    let reason: string | undefined;
    for (const formula of sheet.formulas.get(column)?.values() ?? []) {
      reason ??=
        volatileIn(formula) ??
        this.#references(sheet, formula)
          .map((place) => this.#ofColumn(place.sheet, place.column))
          .find(Boolean);
    }
    this.#columnReasons.set(key, reason);
    return reason;
  }

  #references(home: Sheet, { text, shift }: Formula): Place[] {
    return [...withoutTexts(text).matchAll(REFERENCE)].flatMap(
      ([, quoted, bare, columnFix, letters = '', rowFix, digits, endFix, endLetters]): Place[] => {
        const name = quoted?.replaceAll("''", "'") ?? bare;
        const sheet = name === undefined ? home : this.#findSheet(name);
        const column = columnIndex(letters) + (columnFix ? 0 : shift.columns);
        if (!sheet || (!digits && !endLetters)) return [];
        if (!endLetters) return [{ sheet, column, row: Number(digits) - 1 + (rowFix ? 0 : shift.rows) }];
        const length = columnIndex(endLetters) + (endFix ? 0 : shift.columns) - column + 1;
        return Array.from({ length }, (_, index) => ({ sheet, column: column + index, row: undefined }));
      },
    );
  }
}

/** Without a row it is the whole column, which is how ranges are judged. */
interface Place {
  sheet: Sheet;
  row: number | undefined;
  column: number;
}

const withoutTexts = (formula: string) => formula.replace(/"[^"]*"/g, '');

function volatileIn(formula: Formula | undefined): string | undefined {
  const name = formula && VOLATILE.exec(withoutTexts(formula.text))?.[1];
  return name && `${name}()`;
}
