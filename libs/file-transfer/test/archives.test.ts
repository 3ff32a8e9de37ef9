import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { ensurePrograms } from '../../../tools/programs.mjs';
import {
  DEFAULT_UNZIP_LIMITS,
  formatDisposition,
  listForZip,
  parseDisposition,
  saveStream,
  unzip,
  withZip,
  zipBytes,
  zipTree,
} from '../src/index.ts';

ensurePrograms(['unzip']);
const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-')));
afterAll(() => fs.rmSync(root, { recursive: true, force: true }));

function tree(files = {}) {
  const directory = fs.mkdtempSync(path.join(root, 'tree-'));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
    fs.writeFileSync(path.join(directory, name), content);
  }
  return directory;
}

async function pack(directory) {
  return {
    file: `${directory}.zip`,
    hash: await zipTree(directory, await listForZip(directory, () => false), `${directory}.zip`),
  };
}

async function unpack(file) {
  const directory = tree();
  await unzip(file, directory, { limits: DEFAULT_UNZIP_LIMITS, marksRoot: () => true });
  return directory;
}

function contentOf(directory) {
  const files = fs
    .readdirSync(directory, { recursive: true })
    .filter((name) => fs.statSync(path.join(directory, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, fs.readFileSync(path.join(directory, name), 'utf8')]));
}

test('any tree comes back as it was, and equal content gives equal bytes', async () => {
  const name = fc.stringMatching(/^[a-z é日#%?-]{1,6}$/u);
  const file = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => `${names.join('/')}.txt`);
  await fc.assert(
    fc.asyncProperty(fc.dictionary(file, fc.string(), { noNullPrototype: true }), async (files) => {
      const [first, second] = [
        await pack(tree(files)),
        await pack(tree(Object.fromEntries(Object.entries(files).toReversed()))),
      ];
      expect(first.hash).toBe(second.hash);
      expect(contentOf(await unpack(first.file))).toEqual(files);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('whichever byte of an archive is changed, it is refused or gives the right content', async () => {
  const { file } = await pack(tree({ 'a.txt': 'alpha '.repeat(20), 'b.txt': 'beta' }));
  const bytes = fs.readFileSync(file);
  await fc.assert(
    fc.asyncProperty(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), async (at, flip) => {
      fs.writeFileSync(file, Buffer.from(bytes).fill(bytes[at] ^ flip, at, at + 1));
      const outcome = await unpack(file).then(contentOf, (error) => error);
      if (outcome instanceof Error) expect(outcome.code).toMatch(/ARCHIVE/);
      else expect(outcome).toEqual({ 'a.txt': 'alpha '.repeat(20), 'b.txt': 'beta' });
    }),
    { seed: 1, numRuns: 400 },
  );
});

test('modes and inner links survive, outer links are followed, and dangling ones left out', async () => {
  const [directory, outside] = [tree({ 'bin/tool': 'run' }), tree({ 'helper.js': 'help' })];
  fs.chmodSync(path.join(directory, 'bin/tool'), 0o700);
  fs.symlinkSync('bin/tool', path.join(directory, 'inner'));
  fs.symlinkSync(outside, path.join(directory, 'outer'));
  fs.symlinkSync('/nowhere', path.join(directory, '.#lock'));
  const result = await unpack((await pack(directory)).file);
  expect(fs.statSync(path.join(result, 'bin/tool')).mode & 0o100).toBe(0o100);
  expect(fs.readlinkSync(path.join(result, 'inner'))).toBe('bin/tool');
  expect(fs.lstatSync(path.join(result, 'outer')).isDirectory()).toBe(true);
  expect(contentOf(result)).toEqual({ 'bin/tool': 'run', inner: 'run', 'outer/helper.js': 'help' });
});

test('a link to a folder that contains it is refused', async () => {
  const directory = tree({ 'project/a': '' });
  fs.symlinkSync('..', path.join(directory, 'project/up'));
  await expect(pack(path.join(directory, 'project'))).rejects.toMatchObject({ code: 'LINK_LOOP' });
});

test("the disposition header has the one spelling that Step's readers parse", () => {
  const header = formatDisposition({ name: 'my shop;"é".zip', isDirectory: true });
  expect(header).toBe('attachment; filename = my_shop____.zip; type = dir');
  expect(parseDisposition('attachment; filename="a.jar"; type=file')).toEqual({ name: 'a.jar', isDirectory: false });
});

test('files of every size around a piece come back whole, and Info-ZIP finds no flaw', async () => {
  const sizes = [0, 1, 2 ** 20, 2 ** 20 + 1, 3 * 2 ** 20];
  const files = Object.fromEntries(
    sizes.map((size) => [`${size}.txt`, randomBytes(size).toString('hex', 0, size).slice(0, size)]),
  );
  const { file } = await pack(tree(files));
  expect(JSON.stringify(contentOf(await unpack(file))) === JSON.stringify(files)).toBe(true);
  expect(String(execFileSync('unzip', ['-tq', file]))).toMatch(/^No errors/);
});

test('an archive has more entries than a plain zip can count', async () => {
  const file = path.join(root, 'many.zip');
  const members = Array.from({ length: 66_000 }, (_, index) => ({
    name: `${index}`,
    mode: 0o100644,
    content: Buffer.alloc(0),
  }));
  await saveStream(zipBytes(members), file);
  await withZip(file, async ({ count }) => expect(count).toBe(66_000));
  expect(String(execFileSync('unzip', ['-tq', file]))).toMatch(/^No errors/);
});

test('names that differ only in case are both unpacked, unless the disk takes them for one', async () => {
  const files = { 'A/f': 'upper', 'a/f': 'lower' };
  const { file } = await pack(tree(files));
  expect(contentOf(await unpack(file))).toEqual(files);
  // The link makes the two names one folder, as a disk that ignores case does.
  const folding = tree({ 'a/other': '' });
  fs.symlinkSync('a', path.join(folding, 'A'));
  await expect(unzip(file, folding, { limits: DEFAULT_UNZIP_LIMITS, marksRoot: () => true })).rejects.toThrow(
    "The archive entry 'a/f' is the same file as 'A/f' on this disk.",
  );
});
