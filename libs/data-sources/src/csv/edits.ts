import fs from 'node:fs';

/** From a column's name to its new text. */
export type Cells = Map<string, string>;
type ByRecord = Map<number, Cells>;

/** Little, so that what is held is gone before the garbage collector has to move it. */
const MOST_HELD_BYTES = 1_000_000;
const BYTES_PER_EDIT = 200;

/** The written cells of a file, by the number of their record. They go to disk in blocks, which keeps memory flat. */
export class Edits {
  readonly columns = new Set<string>();
  readonly #newPath: () => string;
  readonly #held: ByRecord = new Map();
  readonly #files = new Map<number, string>();
  /** As many as filled the memory at first, so that a block is of the same size however wide the rows are. */
  #recordsInBlock = Infinity;
  #heldBytes = 0;
  #spills = 0;

  constructor(newPath: () => string) {
    this.#newPath = newPath;
  }

  add(record: number, column: string, cell: string): void {
    if (this.#heldBytes > MOST_HELD_BYTES) this.#spill();
    const cells = this.#held.get(record) ?? new Map<string, string>();
    const replaced = cells.get(column);
    this.#heldBytes += cell.length + (replaced === undefined ? BYTES_PER_EDIT : -replaced.length);
    this.columns.add(column);
    this.#held.set(record, cells.set(column, cell));
  }

  /** For going through the records in order. */
  reader(): (record: number) => Cells | undefined {
    let loaded: { block: number; spills: number; edits: ByRecord } | undefined;
    return (record) => {
      const block = this.#blockOf(record);
      if (block !== loaded?.block || this.#spills !== loaded.spills)
        loaded = { block, spills: this.#spills, edits: this.#load(block) };
      return merged(loaded.edits.get(record), this.#held.get(record));
    };
  }

  #blockOf(record: number): number {
    return Math.floor(record / this.#recordsInBlock);
  }

  /** A block keeps only the last text of each cell, however often a plan goes round its rows. */
  #spill(): void {
    if (this.#files.size === 0) this.#recordsInBlock = this.#held.size;
    const blocks = new Map<number, ByRecord>();
    for (const [record, cells] of this.#held) {
      const block = this.#blockOf(record);
      const edits = blocks.get(block) ?? this.#load(block);
      blocks.set(block, edits.set(record, merged(edits.get(record), cells) ?? cells));
    }
    for (const [block, edits] of blocks) {
      const [file, older] = [this.#newPath(), this.#files.get(block)];
      const stored = Array.from(edits, ([record, cells]) => [record, [...cells]]);
      fs.writeFileSync(file, JSON.stringify(stored), { mode: 0o600 });
      this.#files.set(block, file);
      if (older) fs.rmSync(older);
    }
    this.#held.clear();
    this.#heldBytes = 0;
    this.#spills++;
  }

  #load(block: number): ByRecord {
    const file = this.#files.get(block);
    const stored: [number, [string, string][]][] = file ? JSON.parse(fs.readFileSync(file, 'utf8')) : [];
    return new Map(stored.map(([record, cells]) => [record, new Map(cells)]));
  }
}

function merged(older: Cells | undefined, newer: Cells | undefined): Cells | undefined {
  return older && newer ? new Map([...older, ...newer]) : (older ?? newer);
}
