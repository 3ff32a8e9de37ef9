import { any, HostObject, map, Methods, text, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { InputError } from '@stride/protocol';

export type Cell = string | null;

const MOST_LISTED = 100;
const AMBIGUOUS = -1;
const loosely = (name: string) => name.trim().toLowerCase();

/** The names of a table's columns. */
export class Columns {
  readonly names: readonly string[];
  /** What messages call the table. */
  readonly table: string;
  readonly #exact = new Map<string, number>();
  readonly #loose = new Map<string, number>();

  constructor(names: readonly string[], table: string) {
    this.names = names;
    this.table = table;
    for (const [index, name] of names.entries()) {
      if (name === '') continue;
      this.#exact.set(name, this.#exact.has(name) ? AMBIGUOUS : index);
      this.#loose.set(loosely(name), this.#loose.has(loosely(name)) ? AMBIGUOUS : index);
    }
  }

  has(name: string): boolean {
    return this.#exact.has(name);
  }

  /** Letter case and spaces around a name matter only where they tell two columns apart. */
  find(name: string): number | undefined {
    const index = this.#exact.get(name) ?? this.#loose.get(loosely(name));
    if (index !== AMBIGUOUS) return index;
    throw new InputError('AMBIGUOUS_COLUMN', `${this.table} has more than one column '${name}'.`, {
      hint: 'Rename one of them.',
    });
  }

  missing(name: string): never {
    const names = [...this.#exact.keys()];
    const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : '';
    const hint =
      names.length > 0 ? `The columns are: ${names.slice(0, MOST_LISTED).join(', ')}${more}.` : 'It has no columns.';
    throw new InputError('UNKNOWN_COLUMN', `${this.table} has no column '${name}'.`, { hint });
  }
}

/** A row of any table. In an expression it is a map, except that a column which does not exist is an error. */
export abstract class Row extends HostObject {
  readonly typeName = 'Row';

  abstract override get(column: string): Cell;
  abstract override contents(): Map<Value, Value>;
  /** By its exact name, as a map would. */
  abstract has(column: string): boolean;
  protected abstract write(column: string, cell: Cell): void;

  override set(column: string, value: Value): boolean {
    this.write(column, value === null ? null : toText(value));
    return true;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return ROW_METHODS.call(this, name, args);
  }

  override isTrue(): boolean {
    return true;
  }

  override toString(): string {
    return [...this.contents()].map(([name, cell]) => `${toText(name)}=${toText(cell)}`).join(' ');
  }
}

const ROW_METHODS = new Methods<Row>((define) => {
  define('get', [text], (row, column) => row.get(column));
  define('containsKey', [text], (row, column) => row.has(column));
  define('put', [text, any], (row, column, value) => row.set(column, value) && value);
  define('putAll', [map], (row, cells) => cells.forEach((value, column) => row.set(toText(column), value)) ?? null);
});

/** A row that holds its cells. Writing to a column that it lacks adds that column to this row. */
export class HeldRow extends Row {
  readonly #columns: Columns;
  readonly #cells: Cell[];
  readonly #onWrite: ((column: string, cell: Cell) => void) | undefined;
  #added: Map<string, Cell> | undefined;

  /** `onWrite` may refuse by throwing. */
  constructor(columns: Columns, cells: Cell[], onWrite?: (column: string, cell: Cell) => void) {
    super();
    this.#columns = columns;
    this.#cells = cells;
    this.#onWrite = onWrite;
  }

  get(column: string): Cell {
    const index = this.#columns.find(column);
    if (index !== undefined) return this.#cells[index] ?? null;
    return this.#added?.has(column) ? (this.#added.get(column) ?? null) : this.#columns.missing(column);
  }

  has(column: string): boolean {
    return this.#columns.has(column) || (this.#added?.has(column) ?? false);
  }

  contents(): Map<Value, Value> {
    const cells = new Map<Value, Value>();
    this.#columns.names.forEach((name, index) => name !== '' && cells.set(name, this.#cells[index] ?? null));
    this.#added?.forEach((cell, name) => cells.set(name, cell));
    return cells;
  }

  protected write(column: string, cell: Cell): void {
    const index = this.#columns.find(column);
    this.#onWrite?.(index === undefined ? column : (this.#columns.names[index] ?? column), cell);
    if (index === undefined) (this.#added ??= new Map()).set(column, cell);
    else this.#cells[index] = cell;
  }
}
