import { describeError, InputError, StrideError } from '@stride/protocol';
import pg from 'pg';
import { Columns } from '../row.ts';
import type { Cell } from '../row.ts';

const UPDATE_TIMEOUT_MS = 30_000;

/** Checks a write at once, and gives the update that makes it. */
export type TableWriter = (key: Cell, column: string, cell: Cell) => () => Promise<void>;

/** The server says which table the key comes from, so the query may have any form, and aliases. */
export async function tableWriter(client: pg.Client, fields: pg.FieldDef[], key: pg.FieldDef): Promise<TableWriter> {
  const { rows: attributes } = await client.query<{ table: string; name: string; number: string }>(
    `select attrelid::regclass as table, attname as name, attnum as number
     from pg_attribute where attrelid = $1 and attnum > 0 and not attisdropped order by attnum`,
    [key.tableID],
  );
  const table = attributes[0]?.table;
  const stored = new Columns(
    attributes.map(({ name }) => name),
    `The table ${table}`,
  );
  const storedName = ({ name, tableID, columnID }: pg.FieldDef) => {
    const attribute = tableID === key.tableID && attributes.find(({ number }) => Number(number) === columnID);
    if (attribute) return attribute.name;
    throw new InputError(
      'CANNOT_WRITE',
      `'${name}' is not a plain column of the table that 'writePKey' comes from, so the row cannot be written.`,
    );
  };
  return (keyCell, column, cell) => {
    const keyName = storedName(key);
    const field = fields.find(({ name }) => name === column);
    // A column that is only cast, as in `age::text`, has no table of its own.
    const target = field?.tableID
      ? storedName(field)
      : (stored.names[stored.find(column) ?? -1] ?? stored.missing(column));

    if (keyCell === null)
      throw new InputError('CANNOT_WRITE', `The row cannot be written, because its '${key.name}' is NULL.`);
    const text = `update ${table} set ${pg.escapeIdentifier(target)} = $1 where ${pg.escapeIdentifier(keyName)} = $2`;
    const failure = (reason: string, cause?: unknown) =>
      new StrideError('UPDATE_FAILED', `'${column}' was not written to ${table}: ${reason}.`, { cause });
    return async () => {
      const config = { text, values: [cell, keyCell], query_timeout: UPDATE_TIMEOUT_MS + 5000 };
      const { rowCount } = await client.query(config).catch((cause: unknown) => {
        throw failure(describeError(cause), cause);
      });
      if (rowCount === 0) throw failure(`no row has that '${key.name}' any more`);
    };
  };
}

/** The server then gives up on an update that waits for another's lock, and never makes it later. */
export async function limitLockWaits(client: pg.Client): Promise<void> {
  await client.query(`set lock_timeout = ${UPDATE_TIMEOUT_MS}`);
}
