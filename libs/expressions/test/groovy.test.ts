import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { outcomeOf, readTable } from './harness.ts';

process.env.TZ = 'Europe/Zurich';
const folder = path.join(import.meta.dirname, 'groovy');

describe('expressions give the value and type that real Groovy gave', () => {
  test.each(fs.readdirSync(folder).filter((name) => name.endsWith('.txt')))('%s', (name) => {
    const cases = readTable(path.join(folder, name));
    expect(cases.length).toBeGreaterThan(40);
    for (const [source, result] of cases) expect.soft(outcomeOf(source), source).toBe(result);
  });
});
