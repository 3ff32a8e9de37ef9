import { decodeText, elementsNamed, walkXml } from './xml.ts';
import type { Element } from './xml.ts';

export const MOST_COLUMNS = 16_384;
export const MOST_ROWS = 1_048_576;

/** Rows and columns count from 0. */
export function columnIndex(letters: string): number {
  let number = 0;
  // It stops at the digits of a name such as B12.
  for (let at = 0; letters.charCodeAt(at) > 64; at++) number = number * 26 + (letters.charCodeAt(at) & 31);
  return number - 1;
}

export function columnLetters(index: number): string {
  return (index < 26 ? '' : columnLetters(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));
}

export const cellName = (row: number, column: number): string => `${columnLetters(column)}${row + 1}`;

/** Goes through a sheet's elements with the place of the cell that each belongs to. Rows and cells need not state theirs. */
export function walkSheet(xml: string, onClose: (element: Element, row: number, column: number) => void): void {
  let [row, column] = [0, 0];
  walkXml(xml, (element) => {
    for (let outer: Element | undefined = element; outer; outer = outer.parent) {
      const place = outer.attributes.r;
      if (place && outer.name === 'c') column = columnIndex(place);
      if (place && outer.name === 'row') row = Number(place) - 1;
    }
    if (!(row >= 0 && row <= MOST_ROWS && column >= 0 && column <= MOST_COLUMNS))
      throw new Error('a cell lies outside the sheet');
    onClose(element, row, column);
    if (element.name === 'c') column++;
    if (element.name === 'row') [row, column] = [row + 1, 0];
  });
}

/** Phonetic guides are not part of the text. */
export const isText = ({ name, parent }: Element): boolean => name === 't' && parent?.name !== 'rPh';

const DAY = 86_400_000;
const DAYS_BEFORE_1970 = 25_569;
const DAYS_FROM_1900_TO_1904 = 1462;

/** Turns stored values into the text that Step gives. */
export class CellReader {
  readonly #strings: string[] = [];
  readonly #isDateStyle: boolean[];
  readonly #startsIn1904: boolean;
  #decimals: Intl.NumberFormat | undefined;

  constructor(sharedStrings: string, styles: string, startsIn1904: boolean) {
    let text = '';
    if (sharedStrings) {
      walkXml(sharedStrings, (element) => {
        if (isText(element)) text += element.text;
        if (element.name !== 'si') return;
        this.#strings.push(decodeText(text));
        text = '';
      });
    }
    const codes = new Map(
      elementsNamed(styles, 'numFmt')
        .filter(({ parent }) => parent?.name === 'numFmts')
        .map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]),
    );
    this.#isDateStyle = elementsNamed(styles, 'xf')
      .filter(({ parent }) => parent?.name === 'cellXfs')
      .map(({ attributes: { numFmtId } }) => isDateFormat(Number(numFmtId), codes.get(numFmtId)));
    this.#startsIn1904 = startsIn1904;
  }

  read({ t: type = 'n', s: style }: Element['attributes'], stored: string): string {
    if (stored === '') return '';
    if (type === 's') return this.#strings[Number(stored)] ?? '';
    if (type === 'b') return String(stored === '1');
    if (type === 'd')
      return stored.includes('-') ? stored.slice(0, 10).split('-').reverse().join('.') : stored.slice(0, 8);
    if (type !== 'n') return decodeText(stored);
    const number = Number(stored);
    if (this.#isDateStyle[Number(style ?? 0)] && number >= 0 && number < 3e6) return this.#date(number);
    if (Number.isSafeInteger(number)) return String(number);
    return (this.#decimals ??= new Intl.NumberFormat('en-US', {
      useGrouping: false,
      maximumFractionDigits: 14,
    })).format(number);
  }

  #date(serial: number): string {
    // Excel counts a 29 February 1900 that never was.
    const days = this.#startsIn1904 ? serial + DAYS_FROM_1900_TO_1904 : serial < 61 ? serial + 1 : serial;
    const [date = '', time = ''] = new Date(Math.round((days - DAYS_BEFORE_1970) * DAY)).toISOString().split(/[T.]/);
    return serial < 1 ? time.replace(/^00/, '24') : date.split('-').reverse().join('.');
  }
}

function isDateFormat(id: number, code: string | undefined): boolean {
  if (code === undefined) return (id >= 14 && id <= 22) || (id >= 45 && id <= 47);
  const signs = code.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|(?<=s)\.0+|General/gi, '');
  return /[dmyhs]/i.test(signs) && !/[0#?]/.test(signs);
}
