import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeTemporaryDirectory, writeFiles } from '../support/files.ts';
import { ROOT, start } from '../support/processes.ts';

const INSTALL_TIMEOUT_MS = 300_000;
const root = makeTemporaryDirectory();
const [repository, clone, example, tmp] = ['repository', 'clone', 'example', 'tmp'].map((name) =>
  path.join(root, name),
);
// A new user's PATH has no tools of this checkout.
const PATH = process.env.PATH.split(path.delimiter)
  .filter((folder) => !folder.includes('node_modules'))
  .join(path.delimiter);

async function run(command, args, cwd) {
  const result = await start(command, args, { cwd, env: { PATH, TMPDIR: tmp, npm_config_prefer_offline: 'true' } })
    .ended;
  expect(result.code, result.output).toBe(0);
  return result.stdout;
}

/** Makes a repository of the working tree as it is now, committed or not. */
beforeAll(async () => {
  fs.mkdirSync(tmp);
  const files = (await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], ROOT)).split('\0');
  for (const file of files.filter((name) => name && fs.existsSync(path.join(ROOT, name)))) {
    fs.cpSync(path.join(ROOT, file), path.join(repository, file));
  }
  await run('git', ['init', '--quiet'], repository);
  await run('git', ['add', '.'], repository);
  await run(
    'git',
    [
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      'commit',
      '--quiet',
      '--no-gpg-sign',
      '-m',
      'Snapshot',
    ],
    repository,
  );
  await run('git', ['clone', '--quiet', repository, clone], root);
  fs.cpSync(path.join(ROOT, 'examples/web-shop'), example, { recursive: true });
});

afterAll(() => fs.rmSync(root, { recursive: true, force: true }));

test('on a fresh clone, npm start installs, builds and runs the example', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  expect(await run('npm', ['start'], clone)).toContain('2 plans: 2 PASSED');
  expect(await run('git', ['status', '--porcelain'], clone)).toBe('');
});

let tarball;
const SOURCES = {
  'npm pack': async () =>
    (tarball ??= path.join(
      root,
      (await run('npm', ['pack', '--silent', `--pack-destination=${root}`], clone)).trim().split('\n').at(-1),
    )),
  'a git URL': () => `git+file://${repository}`,
};

test.for(Object.keys(SOURCES))(
  'installed globally from %s, stride runs the example',
  { timeout: INSTALL_TIMEOUT_MS },
  async (source) => {
    const prefix = fs.mkdtempSync(path.join(root, 'global-'));
    await run('npm', ['install', '--global', `--prefix=${prefix}`, await SOURCES[source]()], root);
    expect(await run(path.join(prefix, 'bin/stride'), ['ap', 'execute', '--local'], example)).toContain(
      '2 plans: 2 PASSED',
    );
    expect(await run(path.join(prefix, 'bin/step'), ['--version'], example)).toMatch(/^\d+\.\d+\.\d+\n$/);
  },
);

test.for(Object.keys(SOURCES))(
  'installed in a project from %s, stride runs the example and the runner works',
  { timeout: INSTALL_TIMEOUT_MS },
  async (source) => {
    const project = writeFiles(fs.mkdtempSync(path.join(root, 'project-')), {
      'package.json': { private: true, type: 'module' },
      'keywords/hello.ts':
        "import type { Keyword } from 'stride-grid/keyword';\nexport const Hello: Keyword = (_input, output) => output.add('said', 'hello');",
      'check.js':
        "import { runner } from 'stride-grid/keyword'; const r = runner({ skipNpmInstall: 'true' }); console.log((await r.run('Hello')).payload.said); await r.close();",
    });
    await run('npm', ['install', await SOURCES[source]()], project);
    expect(await run('npx', ['--no', 'stride', 'ap', 'execute', '--local', `--package=${example}`], project)).toContain(
      '2 plans: 2 PASSED',
    );
    expect(await run(process.execPath, ['check.js'], project)).toBe('hello\n');
    await run(
      path.join(ROOT, 'node_modules/.bin/tsc'),
      ['--noEmit', '--strict', '--module', 'nodenext', 'keywords/hello.ts'],
      project,
    );
  },
);
