import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { BoundedText, listTree, lockDirectory, settlesWithin, TreeGuard } from '../src/index.ts';

function temporaryDirectory() {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
  onTestFinished(() => fs.rmSync(directory, { recursive: true, force: true }));
  return directory;
}

test('bounded text keeps the start and the end, and counts the rest', () => {
  fc.assert(
    fc.property(fc.array(fc.string()), fc.integer({ min: 1, max: 30 }), (chunks, half) => {
      const text = new BoundedText(2 * half);
      for (const chunk of chunks) text.append(Buffer.from(chunk));
      const all = chunks.join('');
      const dropped = all.length - 2 * half;
      expect(text.toString()).toBe(
        dropped > 0 ? `${all.slice(0, half)}\n[${dropped} bytes of output dropped]\n${all.slice(-half)}` : all,
      );
    }),
    { seed: 1 },
  );
});

test('a directory has one owner at a time', async () => {
  const directory = temporaryDirectory();
  const outcomes = await Promise.all([1, 2, 3].map(() => lockDirectory(directory)));
  expect(outcomes.map(({ kind }) => kind)).toEqual(['locked', 'taken', 'taken']);
  expect(outcomes[1].owner).toBe(`process ${process.pid}`);
  outcomes[0].unlock();
  expect((await lockDirectory(directory)).kind).toBe('locked');
});

test('an owner in another container holds the directory until it stops touching its file', async () => {
  const directory = temporaryDirectory();
  const file = path.join(directory, '.stride-owners', '7-100-elsewhere-00');
  fs.mkdirSync(path.dirname(file));
  fs.writeFileSync(file, '');
  expect(await lockDirectory(directory)).toEqual({
    kind: 'taken',
    owner: 'process 7 of another machine or container',
    isForeign: true,
  });
  fs.utimesSync(file, 1, 1);
  expect((await lockDirectory(directory)).kind).toBe('locked');
});

const CHANGES = {
  nothing: (file) => fs.readFileSync(file),
  'an edit': (file) => fs.writeFileSync(file, 'longer'),
  'a new file': (file) => fs.writeFileSync(`${file}2`, ''),
  'a removal': (file) => fs.rmSync(file),
  'a mode': (file) => fs.chmodSync(file, 0o400),
};

test.for(Object.keys(CHANGES))('a guard sees %s, by events and by listing', async (change) => {
  const root = temporaryDirectory();
  fs.mkdirSync(path.join(root, 'a/b'), { recursive: true });
  fs.writeFileSync(path.join(root, 'a/b/file'), 'x');
  const [watching, listing] = [new TreeGuard(root, await listTree(root)), new TreeGuard(root, await listTree(root))];
  listing.close();
  CHANGES[change](path.join(root, 'a/b/file'));
  expect([await watching.changed(), await listing.changed()]).toEqual([change !== 'nothing', change !== 'nothing']);
  watching.close();
});

test('a wait longer than a timer can hold does not end at once', async () => {
  expect(await settlesWithin(new Promise((resolve) => setTimeout(resolve, 30)), 2 ** 31 + 5)).toBe(true);
});
