import fs from 'node:fs';

/** The record's number, the column's name, and the new text. */
export type Edit = [number, string, string];
export type EditsOf = (record: number) => Map<string, string> | undefined;
type ByRecord = Map<number, Map<string, string>>;

const RECORDS_IN_BLOCK = 10_000;
const MOST_HELD_BYTES = 4_000_000;
const BYTES_PER_EDIT = 200;

/** Written cells that are not in the file yet. They go to disk in blocks of records, which keeps memory flat. */
export class Edits {
  readonly columns = new Set<string>();
  readonly #fileOf: (block: number) => string;
  readonly #held: ByRecord = new Map();
  readonly #onDisk = new Set<number>();
  #heldBytes = 0;
  #spills = 0;

  constructor(fileOf: (block: number) => string) {
    this.#fileOf = fileOf;
  }

  add(edit: Edit): void {
    if (this.#heldBytes > MOST_HELD_BYTES) this.#spill();
    const [record, column, cell] = edit;
    const replaced = this.#held.get(record)?.get(column);
    this.#heldBytes += cell.length + (replaced === undefined ? BYTES_PER_EDIT : -replaced.length);
    this.columns.add(column);
    put(this.#held, edit);
  }

  /** For going through the records in order. */
  reader(): EditsOf {
    let loaded: { block: number; spills: number; edits: ByRecord } | undefined;
    return (record) => {
      const block = blockOf(record);
      if (block !== loaded?.block || this.#spills !== loaded.spills)
        loaded = { block, spills: this.#spills, edits: this.#load(block) };
      const [older, newer] = [loaded.edits.get(record), this.#held.get(record)];
      return older && newer ? new Map([...older, ...newer]) : (older ?? newer);
    };
  }

  discard(): void {
    for (const block of this.#onDisk) fs.rmSync(this.#fileOf(block), { force: true });
    this.#onDisk.clear();
    this.#held.clear();
  }

  /** A block keeps only the last text of each cell, however often a plan goes round its rows. */
  #spill(): void {
    for (const block of new Set([...this.#held.keys()].map(blockOf))) {
      const edits = this.#load(block);
      for (const edit of listOf(this.#held, block)) put(edits, edit);
      const file = this.#fileOf(block);
      fs.writeFileSync(`${file}.partial`, JSON.stringify(listOf(edits, block)), { mode: 0o600 });
      fs.renameSync(`${file}.partial`, file);
      this.#onDisk.add(block);
    }
    this.#held.clear();
    this.#heldBytes = 0;
    this.#spills++;
  }

  #load(block: number): ByRecord {
    const edits: ByRecord = new Map();
    const stored: Edit[] = this.#onDisk.has(block) ? JSON.parse(fs.readFileSync(this.#fileOf(block), 'utf8')) : [];
    for (const edit of stored) put(edits, edit);
    return edits;
  }
}

const blockOf = (record: number) => Math.floor(record / RECORDS_IN_BLOCK);

function put(edits: ByRecord, [record, column, cell]: Edit): void {
  edits.set(record, (edits.get(record) ?? new Map()).set(column, cell));
}

function listOf(edits: ByRecord, block: number): Edit[] {
  const list: Edit[] = [];
  for (const [record, cells] of edits)
    if (blockOf(record) === block) for (const [column, cell] of cells) list.push([record, column, cell]);
  return list;
}
