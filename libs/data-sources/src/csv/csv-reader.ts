import { InputError } from '@stride/protocol';
import { Lines, LONGEST_LINE } from '../lines.ts';
import type { Line } from '../lines.ts';
import { delimiterOf, onlyDelimiter } from './delimiter.ts';
import { HAS_CONTENT, titleLength } from './title.ts';

export interface CsvRecord {
  cells: string[];
  /** The lines that it was read from. */
  lines: [Line, ...Line[]];
}

const SAMPLE_LINES = 20;

/**
 * Reads CSV as spreadsheets save it, and as Step does where that differs: a quote that opens no well-formed quoted cell
 * is data. CSV libraries either fail on such a quote or let it swallow the rows after it.
 */
export class CsvReader {
  /** Undefined in a file that has nothing but blank lines. */
  readonly header: CsvRecord | undefined;
  /** All that comes before the header. */
  readonly preamble: string;
  /** What to write between cells. */
  readonly separator: string;
  readonly #lines: Lines;
  readonly #delimiter: RegExp;
  /** Set if the delimiter is one character, which is quicker to split by. */
  readonly #literal: string | undefined;
  #width = 0;

  constructor(file: string, name: string, delimiter: string | undefined) {
    this.#lines = new Lines(file, name);
    try {
      const sample: Line[] = [];
      let [preamble, declared]: [string, string?] = [''];
      for (let line; sample.length < SAMPLE_LINES && (line = this.#lines.next());) {
        const [, separator] = /^"?sep=(.)"?$/i.exec(line.text) ?? [];
        if (sample.length > 0 || (!separator && HAS_CONTENT.test(line.text))) sample.push(line);
        else [preamble, declared] = [preamble + line.text + line.end, separator ?? declared];
      }
      if (sample[0]?.text.includes('\0'))
        throw new InputError('BAD_ENCODING', `${name} is not UTF-8 text.`, { hint: 'Save it as UTF-8.' });
      const texts = () => sample.map(({ text }) => text);
      const title = sample.splice(0, titleLength(texts(), delimiter || declared));
      for (const line of title) preamble += line.text + line.end;
      const written = delimiter || (declared ?? onlyDelimiter(texts(), name));
      this.#lines.giveBack(sample);
      this.#delimiter = delimiterOf(written);
      this.#literal = written.length === 1 ? written : undefined;
      this.preamble = (this.#lines.hasByteOrderMark ? '\ufeff' : '') + preamble;
      this.header = this.next();
      this.#width = this.header?.cells.length ?? 0;
      this.separator = `${sample[0]?.text} ${written.replace('\\t', '\t')}`.match(this.#delimiter)?.[0] ?? written;
    } catch (error) {
      this.#lines.close();
      throw error;
    }
  }

  /** Blank records included. */
  next(): CsvRecord | undefined {
    const line = this.#lines.next();
    if (!line) return undefined;
    if (!line.text.includes('"')) return { cells: this.#split(line), lines: [line] };
    const record = this.#readQuoted(line);
    return record.cells.length === this.#width && record.lines.length === 1 ? record : this.#reconsider(record);
  }

  hasDelimiter(cell: string): boolean {
    return this.#literal ? cell.includes(this.#literal) : cell.search(this.#delimiter) >= 0;
  }

  close(): void {
    this.#lines.close();
  }

  #split({ text }: Line): string[] {
    return text.split(this.#literal ?? this.#delimiter);
  }

  /** Two cells that are each just a quote look like one quoted cell. The width of the table tells which is meant. */
  #reconsider(record: CsvRecord): CsvRecord {
    const [first, ...others] = record.lines;
    const fitsAlone = (line: Line) => {
      const cells = this.#split(line);
      return cells.length === this.#width && cells.every((cell) => cell === '"' || !cell.includes('"'));
    };
    if (!fitsAlone(first) || (record.cells.length === this.#width && !fitsAlone(others.at(-1) ?? first))) return record;
    this.#lines.giveBack(others);
    return { cells: this.#split(first), lines: [first] };
  }

  #readQuoted(first: Line): CsvRecord {
    const record: CsvRecord = { cells: [], lines: [first] };
    let { text } = first;
    for (let start = 0; ;) {
      const quoted = text[start] === '"' ? this.#readQuotedCell(record, start + 1) : undefined;
      text = (record.lines.at(-1) ?? first).text;
      const delimiter = this.#findDelimiter(text, quoted?.end ?? start);
      record.cells.push(quoted?.cell ?? text.slice(start, delimiter?.index));
      if (!delimiter) return record;
      start = delimiter.index + delimiter[0].length;
    }
  }

  /** Adds the further lines that the cell takes to the record. Undefined if the cell is not well-formed. */
  #readQuotedCell({ lines }: CsvRecord, from: number): { cell: string; end: number } | undefined {
    const taken = lines.length;
    let cell = '';
    for (let line = lines.at(-1); line && cell.length <= LONGEST_LINE; from = 0) {
      let close = line.text.indexOf('"', from);
      while (close >= 0 && line.text[close + 1] === '"') close = line.text.indexOf('"', close + 2);
      if (close >= 0) {
        const end = close + 1;
        if (end < line.text.length && this.#findDelimiter(line.text, end)?.index !== end) break;
        return { cell: (cell + line.text.slice(from, close)).replaceAll('""', '"'), end };
      }
      cell += line.text.slice(from) + line.end;
      line = this.#lines.next();
      if (line) lines.push(line);
    }
    this.#lines.giveBack(lines.splice(taken));
    return undefined;
  }

  #findDelimiter(text: string, from: number): RegExpExecArray | null {
    this.#delimiter.lastIndex = from;
    return this.#delimiter.exec(text);
  }
}

/** In a file of one column, an empty cell that was put in quotes is meant. */
export function isBlank({ cells, lines }: CsvRecord): boolean {
  return cells.every((cell) => cell.trim() === '') && !(cells.length === 1 && lines[0].text.startsWith('"'));
}
