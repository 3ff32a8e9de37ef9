import { parseJson, printJson, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { InputError } from '@stride/protocol';
import type { DataSource } from './data-source.ts';
import { Columns, HeldRow } from './row.ts';
import type { Cell } from './row.ts';
import { indexedSource } from './simple-sources.ts';

const TABLE = 'The JSON data source';
const cellOf = (value: Value) => (typeof value === 'string' ? value : printJson(value));

export function openJson(type: 'json' | 'json-array', text: string): DataSource {
  const rows = readJsonRows(type, text);
  return indexedSource((index) => rows[index]);
}

export function readJsonRows(type: 'json' | 'json-array', text: string): HeldRow[] {
  const json = parseJson(text);
  return type === 'json' ? byColumn(json) : byRow(json);
}

function byColumn(json: Value): HeldRow[] {
  const lists = json instanceof Map ? [...json.values()] : [];
  if (!(json instanceof Map) || !lists.every((list) => Array.isArray(list))) {
    throw new InputError(
      'BAD_DATA_SOURCE',
      `A 'json' source must hold a list for each column, as in {"a": ["1", "2"]}.`,
      {
        hint: "For a list of objects, use 'json-array'.",
      },
    );
  }
  const columns = new Columns([...json.keys()].map(toText), TABLE);
  const length = lists.reduce((least, list) => Math.min(least, list.length), lists[0]?.length ?? 0);
  return Array.from(
    { length },
    (_, index) =>
      new HeldRow(
        columns,
        lists.map((list) => cellOf(list[index] ?? null)),
      ),
  );
}

function byRow(json: Value): HeldRow[] {
  if (!Array.isArray(json) || !json.every((item) => item instanceof Map)) {
    throw new InputError(
      'BAD_DATA_SOURCE',
      `A 'json-array' source must hold a list of objects, as in [{"a": "1"}, {"a": "2"}].`,
    );
  }
  const columns = new Columns([...new Set(json.flatMap((item) => [...item.keys()].map(toText)))], TABLE);
  return json.map(
    (item) => new ObjectRow(columns, new Map([...item].map(([key, value]) => [toText(key), cellOf(value)]))),
  );
}

/** It lists only its own keys. One that only other objects have reads as null. */
class ObjectRow extends HeldRow {
  readonly #all: Columns;

  constructor(all: Columns, cells: Map<string, Cell>) {
    const names = [...cells.keys()];
    const isLikeAll = names.length === all.names.length && names.every((name, index) => name === all.names[index]);
    super(isLikeAll ? all : new Columns(names, TABLE), [...cells.values()]);
    this.#all = all;
  }

  override get(column: string): Cell {
    const name = this.#all.names[this.#all.find(column) ?? -1] ?? column;
    if (this.has(name)) return super.get(name);
    return this.#all.find(column) === undefined ? this.#all.missing(column) : null;
  }
}
