import { InputError } from '@stride/protocol';
import type pg from 'pg';
import type { DataSource, SqlSettings, Surroundings } from '../data-source.ts';
import { Columns, HeldRow } from '../row.ts';
import type { Cell } from '../row.ts';
import { connect } from './connect.ts';
import { Result } from './result.ts';
import { limitLockWaits, tableWriter } from './table-writer.ts';

export async function openSql(settings: SqlSettings, { defer, signal }: Surroundings): Promise<DataSource> {
  const client = await connect(settings);
  const abort = () => client.connection.stream.destroy(new Error('the run was stopped'));
  let result: Result | undefined;
  try {
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    await limitLockWaits(client);
    result = await Result.of(client, settings.query);
    return await serve(client, settings, result, defer);
  } catch (error) {
    result?.close();
    await client.end();
    throw error;
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}

async function serve(
  client: pg.Client,
  { query, writePKey, forWrite }: SqlSettings,
  first: Result,
  defer: Surroundings['defer'],
): Promise<DataSource> {
  const { fields } = first;
  const columns = new Columns(
    fields.map(({ name }) => name),
    'The query',
  );
  const keyIndex = columns.find(writePKey) ?? -1;
  const key = fields[keyIndex];
  const writer = key && forWrite !== false ? await tableWriter(client, fields, key) : undefined;

  let queue: Promise<unknown> = Promise.resolve();
  const enqueue = (work: () => Promise<void>) => {
    const done = queue.then(work);
    queue = done.catch(() => {});
    defer(done);
  };

  // Starting over runs the query again. `next` cannot wait for that, so it is done as soon as the rows are used up,
  // and again after each write until the next pass begins.
  let current = first;
  let upcoming: Result | undefined;
  let [resets, isQueued, isClosed] = [false, false, false];
  const prepareReset = () => {
    if (!resets || !current.isExhausted || isQueued) return;
    isQueued = true;
    enqueue(async () => {
      isQueued = false;
      const fresh = await Result.of(client, query);
      upcoming?.close();
      upcoming = fresh;
    });
  };

  const write = (keyCell: Cell, column: string, cell: Cell) => {
    if (forWrite === false || !writePKey) {
      throw new InputError(
        'CANNOT_WRITE',
        `To write to a row of a query, set ${forWrite === false ? "'forWrite: true' and " : ''}'writePKey'.`,
      );
    }
    if (isClosed)
      throw new InputError(
        'CANNOT_WRITE',
        'The row cannot be written, since the step that opened its data source has ended.',
      );
    enqueue(writer ? writer(keyCell, column, cell) : columns.missing(writePKey));
    isQueued = false;
    prepareReset();
  };

  return {
    next() {
      const cells = current.next();
      if (!cells) return undefined;
      prepareReset();
      let keyCell = cells[keyIndex] ?? null;
      return new HeldRow(
        columns,
        cells.map((cell) => cell ?? ''),
        (column, cell) => {
          write(keyCell, column, cell);
          if (column === key?.name) keyCell = cell;
        },
      );
    },
    expectResets: () => void (resets = true),
    reset() {
      if (upcoming) current.close();
      else current.rewind();
      [current, upcoming] = [upcoming ?? current, undefined];
      prepareReset();
    },
    async close() {
      isClosed = true;
      await queue;
      current.close();
      upcoming?.close();
      await client.end();
    },
  };
}
