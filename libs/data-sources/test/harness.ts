import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { loadParser, toJson } from '@stride/expressions';
import { test as base } from 'vitest';
import { DataSources } from '../src/index.ts';

const parseExpression = await loadParser();

export const test = base.extend({
  data: async ({}, use) => {
    const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
    const sources = new DataSources({ scratch: dir });
    let count = 0;
    await use({
      dir,
      sources,
      /** Writes a file, and gives the settings of a source that reads it. */
      file(type, content, more = {}) {
        const name = `data.${type === 'excel' ? 'xlsx' : type}`;
        const file = path.join(dir, `${++count}-${name}`);
        fs.writeFileSync(file, content);
        return { type, file, name, headers: true, ...more };
      },
      /** Runs the script for each `row`, and gives its results. */
      async each(settings, script = 'row') {
        const [source, expression, results] = [await sources.open(settings), parseExpression(script), []];
        try {
          for (let row; (row = source.next()) !== undefined;)
            results.push(toJson(expression.evaluate(new Map([['row', row]]))));
        } finally {
          await source.close();
        }
        return results;
      },
      copy: async (mask) => fs.readFileSync(await sources.written().at(-1).save(mask)),
    });
    await sources.close();
    fs.rmSync(dir, { recursive: true });
  },
});

export const run = (script, variables) => toJson(parseExpression(script).evaluate(new Map(Object.entries(variables))));
