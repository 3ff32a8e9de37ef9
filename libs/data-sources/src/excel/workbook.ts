import path from 'node:path';
import { describeError, InputError } from '@stride/protocol';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import type { Mask } from '../copies.ts';
import { CellReader } from './cells.ts';
import { FormulaCheck } from './formulas.ts';
import { Sheet } from './sheet.ts';
import { elementsNamed, escapeXml, withContent } from './xml.ts';

const MOST_UNPACKED_BYTES = 150_000_000;
const [BOOK, RELATIONS, TYPES] = ['xl/workbook.xml', 'xl/_rels/workbook.xml.rels', '[Content_Types].xml'];
const OFFICE = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const EMPTY_SHEET =
  '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData/></worksheet>';

/**
 * An .xlsx file. Saving changes the written cells and nothing else, whereas the libraries that write workbooks make
 * them anew, without their formulas, charts and styles.
 */
export class Workbook {
  readonly formulas = new FormulaCheck((name) => this.sheet(name));
  readonly #name: string;
  readonly #parts: Map<string, Uint8Array>;
  readonly #reader: CellReader;
  readonly #entries: { name: string; part: string; sheet?: Sheet }[];

  constructor(zip: Uint8Array, name: string) {
    this.#name = name;
    this.#parts = this.#reading(() => unpack(zip));
    const relations = this.#reading(() => elementsNamed(this.#text(RELATIONS), 'Relationship')).map(
      ({ attributes: { Id, Type = '', Target = '' } }) => ({
        id: Id,
        type: path.posix.basename(Type),
        part: path.posix.resolve('/xl', Target).slice(1),
      }),
    );
    const partOfType = (type: string) => this.#text(relations.find((relation) => relation.type === type)?.part ?? '');
    this.#reader = this.#reading(
      () =>
        new CellReader(
          partOfType('sharedStrings'),
          partOfType('styles'),
          /\bdate1904="(1|true)"/.test(this.#text(BOOK)),
        ),
    );
    this.#entries = this.#reading(() => elementsNamed(this.#text(BOOK), 'sheet')).map(({ attributes }) => ({
      name: attributes.name ?? '',
      part: relations.find(({ id }) => id === attributes.id)?.part ?? '',
    }));
  }

  get sheetNames(): string[] {
    return this.#entries.map(({ name }) => name);
  }

  sheet(name: string): Sheet | undefined {
    const entry = this.#entries.find((each) => each.name.toLowerCase() === name.toLowerCase());
    return entry && (entry.sheet ??= this.#reading(() => new Sheet(entry.name, this.#text(entry.part), this.#reader)));
  }

  addSheet(name: string): Sheet {
    if (!/^(?!')[^\\/?*:[\]\p{Cc}]{1,31}(?<!')$/u.test(name)) {
      throw new InputError('BAD_DATA_SOURCE', `A sheet cannot be named '${name}'.`, {
        hint: 'Use up to 31 characters, and none of \\ / ? * : [ ].',
      });
    }
    const number =
      1 + Math.max(0, ...elementsNamed(this.#text(BOOK), 'sheet').map(({ attributes }) => Number(attributes.sheetId)));
    const [id, part] = [`added${number}`, `xl/worksheets/added${number}.xml`];
    this.#append(
      BOOK,
      'sheets',
      `sheet xmlns:r="${OFFICE}" name="${escapeXml(name)}" sheetId="${number}" r:id="${id}"`,
    );
    this.#append(
      RELATIONS,
      'Relationships',
      `Relationship Id="${id}" Type="${OFFICE}/worksheet" Target="worksheets/${id}.xml"`,
    );
    this.#append(
      TYPES,
      'Types',
      `Override PartName="/${part}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"`,
    );
    this.#parts.set(part, strToU8(EMPTY_SHEET));
    const sheet = new Sheet(name, EMPTY_SHEET, this.#reader);
    this.#entries.push({ name, part, sheet });
    return sheet;
  }

  write(sheet: Sheet, row: number, column: number, text: string): void {
    const isNewColumn = !sheet.writtenColumns.has(column);
    sheet.write(row, column, text);
    this.formulas.noteWrite(sheet, column, isNewColumn);
  }

  toZip(mask: Mask): Uint8Array {
    for (const { part, sheet } of this.#entries)
      if (sheet?.writtenColumns.size) this.#parts.set(part, strToU8(sheet.toXml(mask)));
    // Excel must work out the formulas again, and would call the file damaged if its list of them named a written cell.
    this.#parts.delete('xl/calcChain.xml');
    for (const part of [TYPES, RELATIONS])
      this.#change(part, (xml) => xml.replace(/<[^<>]*calcChain\.xml[^<>]*\/>/, ''));
    this.#change(BOOK, (xml) =>
      xml.replace(/ fullCalcOnLoad="\w*"/, '').replace(/<(?:\w+:)?calcPr\b/, '$& fullCalcOnLoad="1"'),
    );
    return zipSync(Object.fromEntries(this.#parts), { level: 1 });
  }

  #text(part: string): string {
    return strFromU8(this.#parts.get(part) ?? new Uint8Array());
  }

  #change(part: string, change: (xml: string) => string): void {
    this.#parts.set(part, strToU8(change(this.#text(part))));
  }

  #append(part: string, parentName: string, tag: string): void {
    const [parent] = elementsNamed(this.#text(part), parentName);
    if (parent)
      this.#change(part, (xml) => withContent(xml, parent, (content) => `${content}<${parent.prefix}${tag}/>`));
  }

  #reading<Result>(read: () => Result): Result {
    try {
      return read();
    } catch (cause) {
      throw new InputError(
        'BAD_WORKBOOK',
        `${this.#name} cannot be read as an .xlsx workbook: ${describeError(cause)}.`,
        { cause },
      );
    }
  }
}

function unpack(zip: Uint8Array): Map<string, Uint8Array> {
  let total = 0;
  const parts = unzipSync(zip, {
    filter({ originalSize }) {
      if ((total += originalSize) > MOST_UNPACKED_BYTES)
        throw new Error(`it unpacks to more than ${MOST_UNPACKED_BYTES / 1e6} MB, so save its rows as CSV`);
      return true;
    },
  });
  if (!Object.hasOwn(parts, BOOK)) throw new Error(`it has no ${BOOK}`);
  return new Map(Object.entries(parts));
}
