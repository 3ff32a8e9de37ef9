import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { commandsOf, findTokens, readPage } from '../docs/markdown.ts';
import { makeTemporaryDirectory, writeFiles } from '../support/files.ts';
import { ROOT, start } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';

const INSTALL_TIMEOUT_MS = 300_000;
const root = makeTemporaryDirectory();
const [repository, clone, example, tmp] = ['repository', 'clone', 'example', 'tmp'].map((name) =>
  path.join(root, name),
);
// A new user's PATH has no tools of this checkout.
const PATH = process.env.PATH.split(path.delimiter)
  .filter((folder) => !folder.includes('node_modules'))
  .join(path.delimiter);

const ENVIRONMENT = { PATH, TMPDIR: tmp, npm_config_prefer_offline: 'true' };

async function run(command, args, cwd) {
  const result = await start(command, args, { cwd, env: ENVIRONMENT }).ended;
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

/** What a command of the README must print, besides exiting with 0. */
const PRINTS = [
  [/^npm start/, '2 plans: 2 PASSED'],
  [/^stride ap validate/, 'No problems in '],
  [/^stride ap execute/, /(\d+) plans?: \1 PASSED/],
  [/--reportType=html/, /-report\.html/],
];

test("the README's commands work in a fresh clone, in their order", { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const [prefix, port] = [path.join(root, 'prefix'), await freePort()];
  const env = {
    ...ENVIRONMENT,
    PATH: [path.join(prefix, 'bin'), PATH].join(path.delimiter),
    npm_config_prefix: prefix,
    // The one liberty taken: a port that is free stands for 8081.
    STRIDE_PORT: port,
    STRIDE_GRID_HOST: `http://127.0.0.1:${port}`,
  };
  const commands = findTokens(readPage('README.md'), 'code').flatMap(commandsOf);
  expect(commands[0]).toBe('npm start');

  for (const command of commands) {
    // e2e/containers/compose.test.ts runs these.
    if (command.startsWith('docker compose ')) continue;
    if (command === 'npm test') {
      // It cannot run itself, but it is what CI runs.
      expect(fs.readFileSync(path.join(clone, '.ci/run'), 'utf8')).toMatch(/^npm test$/m);
      continue;
    }
    const isService = /^stride (controller|proxy|agent)\b/.test(command);
    const line = `${isService ? 'exec ' : ''}${command.replaceAll(':8081', `:${port}`)}`;
    const started = start('sh', ['-c', line], { cwd: clone, env });
    if (isService) {
      onTestFinished(async () => {
        started.child.kill();
        await started.ended;
      });
      await started.printed(/listens at|Registered/);
      continue;
    }
    const { code, output } = await started.ended;
    expect(code, `${command}\n${output}`).toBe(0);
    for (const [, printed] of PRINTS.filter(([pattern]) => pattern.test(command))) expect(output).toMatch(printed);
    if (command === 'npm start') expect(await run('git', ['status', '--porcelain'], clone)).toBe('');
  }
  expect(await run(path.join(prefix, 'bin/step'), ['--version'], root)).toMatch(/^\d+\.\d+\.\d+\n$/);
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

test('installed globally from npm pack, stride runs the example', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const prefix = fs.mkdtempSync(path.join(root, 'global-'));
  await run('npm', ['install', '--global', `--prefix=${prefix}`, await SOURCES['npm pack']()], root);
  expect(await run(path.join(prefix, 'bin/stride'), ['ap', 'execute', '--local'], example)).toContain(
    '2 plans: 2 PASSED',
  );
});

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
