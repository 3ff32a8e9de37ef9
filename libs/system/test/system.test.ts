import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isAlive } from '../../../e2e/support/processes.ts';
import { BoundedText, copyTree, listTree, lockDirectory, ProcessTree, settlesWithin, TreeGuard } from '../src/index.ts';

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

/** The code for other systems needs nothing that Linux lacks: that for macOS calls `ps`. */
function asOn(system) {
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue(system);
  onTestFinished(() => platform.mockRestore());
}

test('by ps, a daemon that left the process group ends with its tree, and that of another tree does not', async () => {
  asOn('darwin');
  const daemon = `require('child_process').spawn('sleep', ['60'], { detached: true, stdio: 'ignore' })`;
  const trees = [1, 2].map(() => new ProcessTree(process.execPath, ['-e', `console.log('' + ${daemon}.pid)`], {}));
  const pids = await Promise.all(trees.map(async ({ child }) => Number((await once(child.stdout, 'data'))[0])));
  for (const [index, tree] of trees.entries()) {
    expect(isAlive(pids[index])).toBe(true);
    tree.signal('SIGKILL');
    await tree.exited;
    await expect.poll(() => isAlive(pids[index])).toBe(false);
  }
});

test('by ps, a suspended owner keeps its directory, and a later process with its id does not', async () => {
  asOn('darwin');
  const directory = temporaryDirectory();
  const owners = path.join(directory, '.stride-owners');
  const own = await lockDirectory(directory);
  const [name] = fs.readdirSync(owners);
  own.unlock();
  const other = spawn('sleep', ['60']);
  onTestFinished(() => other.kill());
  const file = path.join(owners, name.replace(/^\d+/, other.pid));
  fs.writeFileSync(file, '');
  fs.utimesSync(file, new Date(), new Date(Date.now() + 2_000));
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => vi.useRealTimers());
  expect((await lockDirectory(directory)).kind).toBe('taken');
  fs.utimesSync(file, 1, 1);
  expect((await lockDirectory(directory)).kind).toBe('locked');
});

test("as on Windows, a copy's junction leads into the copy, and a link to a file becomes a file", async () => {
  const [from, to] = [temporaryDirectory(), temporaryDirectory()];
  fs.mkdirSync(path.join(from, 'z'));
  fs.writeFileSync(path.join(from, 'z/file'), 'x');
  fs.symlinkSync(path.join(from, 'z'), path.join(from, 'junction'));
  fs.symlinkSync('z/file', path.join(from, 'link'));
  asOn('win32');
  await copyTree(from, await listTree(from), to);
  expect(fs.readlinkSync(path.join(to, 'junction'))).toBe(path.join(to, 'z'));
  expect(fs.lstatSync(path.join(to, 'link')).isFile()).toBe(true);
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
