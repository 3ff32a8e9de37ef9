import { HostObject, int, map, Methods, printJson, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { InputError } from '@stride/protocol';
import type { DataSource } from './data-source.ts';

const LARGEST_CHUNK = 100_000;

interface Options {
  resetAtEnd: boolean;
  /** Sees each item before an expression does. */
  onItem?: ((item: Value) => void) | undefined;
}

/** The cursor that the control `dataSet` declares. */
export class DataSet extends HostObject {
  readonly typeName = 'DataSet';
  readonly #source: DataSource;
  readonly #options: Options;

  constructor(source: DataSource, options: Options) {
    super();
    this.#source = source;
    this.#options = options;
    if (options.resetAtEnd) source.expectResets?.();
  }

  next(): Value {
    let item = this.#source.next();
    if (item === undefined && this.#options.resetAtEnd) {
      this.#source.reset();
      item = this.#source.next();
    }
    if (item !== undefined) this.#options.onItem?.(item);
    return item ?? null;
  }

  addRow(cells: Map<Value, Value>): void {
    if (!this.#source.addRow) throw new InputError('CANNOT_ADD_ROW', 'Rows can be added only to an excel data source.');
    this.#source.addRow(
      new Map([...cells].map(([column, value]) => [toText(column), value === null ? '' : toText(value)])),
    );
  }

  override call(name: string, args: Value[]): Value | undefined {
    return DATA_SET_METHODS.call(this, name, args);
  }
}

const DATA_SET_METHODS = new Methods<DataSet>((define) => {
  define('next', [], (dataSet) => dataSet.next());
  define('addRow', [map], (dataSet, cells) => dataSet.addRow(cells) ?? null);
  define('nextChunk', [int], (dataSet, size) => {
    const items: Value[] = [];
    for (let item; items.length < size && (item = dataSet.next()) !== null;) {
      if (items.push(item) > LARGEST_CHUNK)
        throw new InputError('CHUNK_TOO_LARGE', `A chunk may have at most ${LARGEST_CHUNK} items.`);
    }
    return new Chunk(items);
  });
});

class Chunk extends HostObject {
  readonly typeName = 'List';
  readonly #items: Value[];

  constructor(items: Value[]) {
    super();
    this.#items = items;
  }

  override call(name: string, args: Value[]): Value | undefined {
    return CHUNK_METHODS.call(this.#items, name, args);
  }

  override contents(): Value[] {
    return this.#items;
  }

  override toString(): string {
    return toText(this.#items);
  }
}

const CHUNK_METHODS = new Methods<Value[]>((define) => define('asJson', [], (items) => printJson(items)));
