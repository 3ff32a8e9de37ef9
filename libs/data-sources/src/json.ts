import { parseJson, printJson, toText } from '@stride/expressions';
import type { Value } from '@stride/expressions';
import { describeError, InputError } from '@stride/protocol';
import type { DataSource, JsonSettings } from './data-source.ts';
import { Columns, HeldRow } from './row.ts';
import type { Cell } from './row.ts';
import { indexedSource } from './simple-sources.ts';

const TABLE = 'The JSON data source';
const cellOf = (value: Value) => (typeof value === 'string' ? value : printJson(value));

export function openJson({ type, json, isProtected }: JsonSettings): DataSource {
  try {
    const rows = (type === 'json' ? byColumn : byRow)(parseJson(json));
    return indexedSource((index) => rows[index]);
  } catch (error) {
    const hidden = `This is not the JSON that a '${type}' source needs. The cause is not shown while it is protected.`;
    throw new InputError('BAD_DATA_SOURCE', isProtected ? hidden : describeError(error));
  }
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
  // Objects with the same keys share their columns.
  const shapes = new Map<string, Columns>();
  return json.map((item) => {
    const names = [...item.keys()].map(toText);
    const shape = JSON.stringify(names);
    const own = shapes.get(shape) ?? new Columns(names, TABLE);
    shapes.set(shape, own);
    return new ObjectRow(columns, own, [...item.values()].map(cellOf));
  });
}

/** It lists only its own keys. One that only other objects have reads as null. */
class ObjectRow extends HeldRow {
  readonly #all: Columns;

  constructor(all: Columns, own: Columns, cells: Cell[]) {
    super(own, cells);
    this.#all = all;
  }

  override get(column: string): Cell {
    const name = this.#all.names[this.#all.find(column) ?? -1] ?? column;
    if (this.has(name)) return super.get(name);
    return this.#all.find(column) === undefined ? this.#all.missing(column) : null;
  }
}
