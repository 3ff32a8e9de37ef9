import fs from 'node:fs';

/** The record's number, the column's name, and the new text. */
export type Edit = [number, string, string];
export type EditsOf = (record: number) => Map<string, string> | undefined;

const RECORDS_IN_BLOCK = 20_000;
const MOST_HELD_CHARACTERS = 1_000_000;

/** Written cells that are not in the file yet. They go to disk in blocks of records, which keeps memory flat. */
export class Edits {
  readonly columns = new Set<string>();
  readonly #fileOf: (block: number) => string;
  readonly #held = new Map<number, string>();
  readonly #onDisk = new Set<number>();
  #heldCharacters = 0;

  constructor(fileOf: (block: number) => string) {
    this.#fileOf = fileOf;
  }

  add(edit: Edit): void {
    if (this.#heldCharacters > MOST_HELD_CHARACTERS) this.#spill();
    const [block, line] = [blockOf(edit[0]), `${JSON.stringify(edit)}\n`];
    this.columns.add(edit[1]);
    this.#held.set(block, (this.#held.get(block) ?? '') + line);
    this.#heldCharacters += line.length;
  }

  /** For going through the records in order. */
  reader(): EditsOf {
    let [loaded, edits] = [-1, new Map<number, Map<string, string>>()];
    return (record) => {
      if (blockOf(record) !== loaded) [loaded, edits] = [blockOf(record), this.#load(blockOf(record))];
      return edits.get(record);
    };
  }

  discard(): void {
    for (const block of this.#onDisk) fs.rmSync(this.#fileOf(block), { force: true });
    this.#onDisk.clear();
    this.#held.clear();
  }

  #spill(): void {
    for (const [block, lines] of this.#held) {
      fs.appendFileSync(this.#fileOf(block), lines, { mode: 0o600 });
      this.#onDisk.add(block);
      this.#held.delete(block);
    }
    this.#heldCharacters = 0;
  }

  #load(block: number): Map<number, Map<string, string>> {
    const lines =
      (this.#onDisk.has(block) ? fs.readFileSync(this.#fileOf(block), 'utf8') : '') + (this.#held.get(block) ?? '');
    const all: Edit[] = JSON.parse(`[${lines.trimEnd().replaceAll('\n', ',')}]`);
    const edits = new Map<number, Map<string, string>>();
    for (const [record, column, cell] of all) edits.set(record, (edits.get(record) ?? new Map()).set(column, cell));
    return edits;
  }
}

const blockOf = (record: number) => Math.floor(record / RECORDS_IN_BLOCK);
