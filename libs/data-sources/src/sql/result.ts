import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describeError, StrideError } from '@stride/protocol';
import pg from 'pg';
import { Lines } from '../lines.ts';
import type { Cell } from '../row.ts';

const WRITE_SIZE = 256 * 1024;
const QUERY_TIMEOUT_MS = 600_000;

/** A query's rows. They wait in a file with no name, so they take no memory and no crash leaves them behind. */
export class Result {
  fields: pg.FieldDef[] = [];
  readonly #descriptor: number;
  #lines: Lines;
  #count = 0;
  #read = 0;

  private constructor() {
    const file = path.join(os.tmpdir(), `stride-rows-${randomUUID()}`);
    this.#descriptor = fs.openSync(file, 'wx+', 0o600);
    fs.rmSync(file);
    this.#lines = this.#start();
  }

  static async of(client: pg.Client, text: string): Promise<Result> {
    const result = new Result();
    const timer = setTimeout(
      () => client.connection.stream.destroy(new Error(`no result within ${QUERY_TIMEOUT_MS / 1000} s`)),
      QUERY_TIMEOUT_MS,
    );
    try {
      await result.#fetch(client, text);
      return result;
    } catch (cause) {
      result.close();
      throw new StrideError('QUERY_FAILED', `The query failed: ${describeError(cause)}.`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  get isExhausted(): boolean {
    return this.#read === this.#count;
  }

  next(): Cell[] | undefined {
    const line = this.#lines.next();
    if (!line) return undefined;
    this.#read++;
    return JSON.parse(line.text);
  }

  rewind(): void {
    [this.#lines, this.#read] = [this.#start(), 0];
  }

  close(): void {
    this.#lines.close();
  }

  #start(): Lines {
    return new Lines(this.#descriptor, "the query's result");
  }

  async #fetch(client: pg.Client, text: string): Promise<void> {
    let held = '';
    const flush = () => {
      fs.writeFileSync(this.#descriptor, held);
      held = '';
    };
    // The extended protocol takes one statement only, so the rows of two are never mixed.
    const config = { text, rowMode: 'array', queryMode: 'extended' };
    const query = client.query(new pg.Query(config));
    this.fields = await new Promise((resolve, reject) => {
      query.on('error', reject).on('end', ({ fields }) => resolve(fields));
      query.on('row', (row) => {
        this.#count++;
        try {
          if ((held += `${JSON.stringify(row)}\n`).length > WRITE_SIZE) flush();
        } catch (error) {
          client.connection.stream.destroy();
          reject(error);
        }
      });
    });
    flush();
  }
}
