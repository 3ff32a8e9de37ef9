// Keyword projects: finding, loading, installing and isolating them. F1, F2 and so on number the fault cases.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { findFiles, linesOf, zip } from '../support/files.ts';
import { isAlive } from '../support/processes.ts';
import { startRegistry } from '../support/servers.ts';

const SKIP = { properties: { skipNpmInstall: 'true' } };
const say = (name, text) => `exports.${name} = (input, output) => output.add('said', '${text}');`;

let registry;
beforeAll(async () => {
  registry = await startRegistry({
    'greet@1.0.0': { 'index.js': 'module.exports = "hello 1.0"' },
    'greet@1.1.0': { 'index.js': 'module.exports = "hello 1.1"' },
    'generator@1.0.0': {
      'package.json': {
        hasInstallScript: true,
        scripts: { postinstall: 'cp "$INIT_CWD/schema.txt" client.txt && echo made >> "$INIT_CWD/made.txt"' },
      },
    },
    '@tools/shout@1.0.0': {
      'package.json': { bin: { shout: 'index.js' } },
      'index.js': '#!/usr/bin/env node\nconsole.log("HEY")',
    },
  });
});
afterAll(() => registry.close());

const GREET = `${BASICS} exports.Greet = (input, output) => output.add('said', require('greet'));`;
const withGreet = (manifest = {}, more = {}) => ({
  'package.json': { dependencies: { greet: '^1.0.0' }, ...manifest },
  '.npmrc': registry.npmrc,
  'keywords/k.js': GREET,
  ...more,
});
const lockOfGreet = (field = 'dependencies') => ({
  lockfileVersion: 3,
  packages: {
    '': { [field]: { greet: '^1.0.0' } },
    'node_modules/greet': { ...registry.lockEntry('greet@1.0.0'), dev: field !== 'dependencies' },
  },
});
const installsOf = (agent) => agent.output.match(/Installing/g)?.length ?? 0;

describe('finding keywords', () => {
  test.for(['commonjs', 'module'])('F1 TypeScript runs as shipped in a %s project', async (type, { callOnce }) => {
    const files = {
      'package.json': { type },
      'tsconfig.json': '{ /* JSON with comments */ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
      'keywords/k.ts': `import type { Keyword } from 'not-installed';
        import { Color } from '../lib/color';
        import twice from '../lib/twice.js';
        import { legacy } from '@lib/index';
        import data from '../lib/data.json';
        import { readdirSync } from 'node:fs';
        export const K: Keyword = async (_input, output) => {
          const { late } = await import('../lib/late.mts');
          output.send({ all: [Color.Green, twice(2), legacy, data.n, late, import.meta.url.includes('/keywords/k.'), readdirSync('suite')] });
        };`,
      'keywords/types.d.ts': 'declare const broken: ;',
      'lib/color.ts': 'export enum Color { Red, Green }',
      'lib/twice.ts': 'export default (n: number) => n * 2;',
      'lib/index.ts': "export { legacy } from './legacy.cjs';",
      'lib/legacy.cjs': "exports.legacy = 'js';",
      'lib/late.mts': "export const late = await Promise.resolve('awaited');",
      'lib/data.json': { n: 7 },
      'suite/login.spec.ts': 'test()',
    };
    expect(await callOnce(files, 'K')).toMatchObject({
      error: undefined,
      payload: { all: [1, 4, 'js', 7, 'awaited', true, ['login.spec.ts']] },
    });
  });

  test('F2 a missing keyword folder names the project and the setting that moves it', async ({ grid, callOnce }) => {
    const { error } = await callOnce(grid.addProject({ 'src/k.ts': '' }, { name: 'shop.zip' }), 'K');
    expect(error).toMatch(/^The keyword directory 'keywords' doesn't exist in shop\..*"step": {"keywords"/);
  });

  test('F3 a stack shows the source of code compiled at install time', async ({ callOnce }) => {
    const esbuild = JSON.stringify(import.meta.resolve('esbuild'));
    const files = {
      'package.json': { step: { keywords: 'dist' }, scripts: { postinstall: 'node build.mjs' } },
      'build.mjs': `(await import(${esbuild})).buildSync({ entryPoints: ['src/k.ts'], outdir: 'dist', format: 'cjs', sourcemap: true });`,
      'src/k.ts': "type A = 1;\n\nexport function K(): void {\n  throw new Error('no');\n}",
    };
    expect((await callOnce(files, 'K')).logs['exception.log']).toContain('(src/k.ts:4:9)');
  });

  const ESM = "await 0; export const K = (input, output) => output.add('said', 'hi');";
  test.for([
    ['F4 a project of type module', { 'package.json': { type: 'module' }, 'keywords/k.js': ESM }],
    ['F5 an .mjs file', { 'keywords/k.mjs': ESM }],
    ['F5 a keyword folder of type module', { 'keywords/package.json': { type: 'module' }, 'keywords/k.js': ESM }],
    ['F6 another folder', { 'package.json': { step: { keywords: 'src/kw' } }, 'src/kw/k.cjs': say('K', 'hi') }],
    ['F7 a subfolder', { 'keywords/shop/k.js': say('K', 'hi'), 'keywords/shop/k.test.js': 'process.exit(1)' }],
    ['F7 the top level before a subfolder', { 'keywords/a/k.js': 'process.exit(1)', 'keywords/z.js': say('K', 'hi') }],
    ['a default export', { 'keywords/k.mjs': "export default { K: (input, output) => output.add('said', 'hi') };" }],
    [
      'a class instance',
      { 'keywords/k.js': "module.exports = new (class { K(input, output) { output.add('said', 'hi'); } })();" },
    ],
    [
      'a package.json with a byte order mark',
      { 'package.json': '\uFEFF{"step": {"keywords": "k"}}\r\n', 'k/k.js': say('K', 'hi') },
    ],
  ])('%s', async ([, files], { callOnce }) => {
    expect(await callOnce(files, 'K')).toMatchObject({ payload: { said: 'hi' }, attachments: [] });
  });

  test.for([
    [
      'keywords/k.js runs in place of keywords/k.ts',
      { 'keywords/k.js': say('K', 'hi'), 'keywords/k.ts': 'export const K = () => {};' },
    ],
    [
      'tsconfig.json: Cannot find base config file "../base.json"',
      { 'tsconfig.json': { extends: '../base.json' }, 'keywords/a.ts': '', 'keywords/k.js': say('K', 'hi') },
    ],
    [
      'lib@file:../lib lies outside the project',
      { 'package.json': { dependencies: { lib: 'file:../lib' } }, 'keywords/k.js': say('K', 'hi') },
    ],
  ])('a project runs with the warning: %s', async ([warning, files], { callOnce }) => {
    expect(await callOnce(files, 'K')).toMatchObject({
      payload: { said: 'hi' },
      logs: { 'warnings.log': expect.stringContaining(warning) },
    });
  });

  test.for(['js', 'mjs'])(
    'a .%s file that failed to load is tried again by the next call',
    async (extension, { dir, grid, startAgent }) => {
      const source = `process.getBuiltinModule('fs').readFileSync('${dir}/needed'); ${extension === 'js' ? 'exports.K' : 'export const K'} = () => {};`;
      const session = await (await startAgent()).reserve(grid.addProject({ [`keywords/k.${extension}`]: source }));
      expect((await session.call('K')).error).toContain('ENOENT');
      fs.writeFileSync(`${dir}/needed`, '');
      expect((await session.call('K')).error).toBeUndefined();
    },
  );

  test('F8 of two keywords with one name the first runs, with a warning', async ({ callOnce }) => {
    const { payload, logs } = await callOnce({ 'keywords/b.js': say('K', 'b'), 'keywords/a.js': say('K', 'a') }, 'K');
    expect([payload.said, logs['warnings.log']]).toEqual([
      'a',
      "'K' is exported by keywords/a.js and keywords/b.js; the first is used.",
    ]);
  });

  test.for(['js', 'mjs', 'ts'])(
    'F9 a broken .%s file fails only what needs it, with its line',
    async (extension, { grid, startAgent }) => {
      const broken = `${extension === 'js' ? 'exports.A = 1;' : 'export const A = 1;'}\n\nconst = oops;\n`;
      const project = grid.addProject({
        [`keywords/a.${extension}`]: broken,
        'keywords/b.ts': 'export const Good = () => {};',
      });
      const session = await (await startAgent()).reserve(project);
      expect(await session.call('Good')).toMatchObject({
        error: undefined,
        logs: { 'warnings.log': expect.stringContaining(`keywords/a.${extension}:3`) },
      });
      expect((await session.call('Broken')).error).toMatch(
        new RegExp(`^An unexpected error .* Error while importing keyword module .*\\(keywords/a.${extension}:3\\)$`),
      );
    },
  );

  test('F10 an unknown keyword gets the nearest name and the folder searched', async ({ callOnce }) => {
    expect((await callOnce(BASICS, 'echo')).error).toBe(
      "Unable to find Keyword 'echo' in the folder 'keywords'. Did you mean 'Echo'?",
    );
  });

  test('F11 what every object inherits is no keyword', async ({ grid, startAgent }) => {
    const session = await (await startAgent()).reserve(grid.addProject(BASICS));
    for (const name of ['toString', 'constructor', '__proto__', 'valueOf'])
      expect((await session.call(name)).error).toContain(`Unable to find Keyword '${name}'`);
  });

  test.for([
    ['F19', 'proj.zip', {}],
    ['F20', 'proj-1.2.zip', {}],
    ['with a file beside it,', 'proj.zip', { 'README.md': '' }],
  ])('%s the folder inside %s is the project', async ([, name, more], { grid, callOnce }) => {
    const file = grid.addFile(zip({ 'proj/package.json': {}, 'proj/keywords/k.js': say('K', 'hi'), ...more }), {
      name,
      type: 'file',
    });
    expect((await callOnce(file, 'K')).payload).toEqual({ said: 'hi' });
  });

  test('F21 a lone script runs as a project, and any other lone file is refused', async ({ grid, startAgent }) => {
    const agent = await startAgent();
    const run = (name, text) => agent.token(grid.addFile(Buffer.from(text), { name, type: 'file' })).call('K');
    expect((await run('k.js', say('K', 'hi'))).payload).toEqual({ said: 'hi' });
    expect((await run('k.jar', 'x')).error).toContain(
      "The grid served 'k.jar' as the keyword project. A project is a folder, a zip, or one",
    );
  });
});

describe('installing', () => {
  test('F12 locked versions are installed, dev dependencies too, and scripts run', async ({ grid, startAgent }) => {
    const manifest = {
      dependencies: undefined,
      devDependencies: { greet: '^1.0.0' },
      scripts: { postinstall: 'node -p "process.cwd()" > where' },
    };
    const session = await (
      await startAgent()
    ).reserve(grid.addProject(withGreet(manifest, { 'package-lock.json': lockOfGreet('devDependencies') })));
    expect(await session.call('Greet')).toMatchObject({ payload: { said: 'hello 1.0' }, attachments: [] });
    // An absolute path that a script has embedded is still there.
    expect(fs.existsSync((await session.call('Read', { file: 'where' })).payload.text.trim())).toBe(true);
  });

  test('F13 one content is prepared once, whatever its tokens and ids', async ({ dir, grid, startAgent }) => {
    const agent = await startAgent();
    const files = withGreet({ scripts: { postinstall: `echo ran >> ${dir}/installs` } });
    const versions = ['1', '2'].map((version) => grid.addProject(files, { id: 'same', version }));
    const results = await Promise.all(
      [0, 1, 2, 3].map(async (index) => (await agent.reserve(versions[index % 2], index)).call('Greet')),
    );
    expect(results.map(({ payload }) => payload.said)).toEqual(Array.from(results, () => 'hello 1.1'));
    expect([linesOf(`${dir}/installs`).length, findFiles(dir, /greet\/index\.js$/).length]).toEqual([1, 1]);
  });

  test('a new version reuses dependencies only when manifest, lock and .npmrc are equal and nothing is local', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const installsAfter = async (files) => {
      expect((await agent.token(grid.addProject(files)).call('Greet')).error).toBeUndefined();
      return installsOf(agent);
    };
    const local = (text) =>
      withGreet(
        { dependencies: { greet: 'file:./greet' } },
        { 'greet/package.json': {}, 'greet/index.js': `module.exports = '${text}'` },
      );
    expect(await installsAfter(withGreet())).toBe(1);
    expect(await installsAfter(withGreet({}, { 'new.txt': '' }))).toBe(1);
    expect(await installsAfter(withGreet({}, { 'package-lock.json': lockOfGreet() }))).toBe(2);
    expect(await installsAfter(withGreet({}, { '.npmrc': `${registry.npmrc}fund=false` }))).toBe(3);
    expect([await installsAfter(local('a')), await installsAfter(local('b'))]).toEqual([4, 5]);
  });

  test("a dependency's install script sees and may write each version's own files", async ({ grid, startAgent }) => {
    const agent = await startAgent();
    for (const schema of ['one', 'two']) {
      const session = await agent.reserve(
        grid.addProject(withGreet({ dependencies: { generator: '1.0.0' } }, { 'schema.txt': schema })),
      );
      const read = async (file) => (await session.call('Read', { file })).payload.text;
      expect([await read('node_modules/generator/client.txt'), await read('made.txt')]).toEqual([schema, 'made\n']);
    }
  });

  test('an install that left dev dependencies out is not reused by an agent that wants them', async ({
    grid,
    startAgent,
  }) => {
    const project = grid.addProject(withGreet({ dependencies: undefined, devDependencies: { greet: '1.0.0' } }));
    const production = await startAgent({}, { env: { NODE_ENV: 'production' } });
    expect((await production.token(project).call('Greet')).error).toContain("Cannot find module 'greet'");
    production.child.kill('SIGKILL');
    expect((await (await startAgent()).token(project).call('Greet')).payload).toEqual({ said: 'hello 1.0' });
  });

  test('F14 a lock file that disagrees is a warning, and in strict mode an error', async ({ grid, startAgent }) => {
    const project = grid.addProject(
      withGreet({ dependencies: { greet: '1.1.0' } }, { 'package-lock.json': lockOfGreet() }),
    );
    const lenient = await (await startAgent()).token(project).call('Greet');
    expect(lenient).toMatchObject({
      payload: { said: 'hello 1.1' },
      logs: { 'warnings.log': expect.stringContaining('disagree on greet@1.1.0') },
    });
    const strict = await (
      await startAgent({ workingDir: 'strict', npm: { strictLockFile: true } })
    )
      .token(project)
      .call('Greet');
    expect(strict.error).toContain('disagree on greet@1.1.0, and npm.strictLockFile is set');
  });

  test('F15 skipNpmInstall uses the shipped node_modules, and does not pass for an install later', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const project = grid.addProject(withGreet({}, { 'node_modules/greet/index.js': 'module.exports = "shipped"' }));
    expect([(await agent.token(project).call('Greet', {}, SKIP)).payload.said, installsOf(agent)]).toEqual([
      'shipped',
      0,
    ]);
    expect((await agent.token(project).call('Greet')).payload.said).toBe('hello 1.1');
  });

  test('F16 a project that needs pnpm is told so', async ({ callOnce }) => {
    const { error } = await callOnce(
      withGreet({ packageManager: 'pnpm@9.0.0', dependencies: { greet: 'workspace:*' } }),
      'Greet',
    );
    expect(error).toContain('The dependency greet@workspace:* needs pnpm or Yarn, which are not supported.');
  });

  test('F17 no package.json needs no install, and a malformed one is named with its position', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    expect((await agent.token(grid.addFile(zip({ 'keywords/k.js': BASICS }))).call('Echo')).error).toBeUndefined();
    const malformed = agent.token(grid.addProject({ 'package.json': '{\n  "name": "a",\n}', 'keywords/k.js': BASICS }));
    for (const options of [{}, SKIP])
      expect((await malformed.call('Echo', {}, options)).error).toMatch(
        /^package.json:3:1 of the keyword project is not valid JSON/,
      );
  });

  test('F18 a project that asks for another Node runs, with a warning', async ({ callOnce }) => {
    const { logs, error } = await callOnce(
      { 'package.json': { engines: { node: '>=999' } }, 'keywords/k.js': BASICS },
      'Echo',
    );
    expect([error, logs['warnings.log']]).toEqual([
      undefined,
      `package.json asks for Node.js >=999, but the agent runs on ${process.version}.`,
    ]);
  });

  test('F52 a failed install gives its cause, and the next call of the session installs again', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const files = {
      'package.json': { scripts: { postinstall: 'node i.js' } },
      'i.js': `if (!require('fs').existsSync('${dir}/ok')) { console.error('no licence'); process.exit(4); }`,
      'keywords/k.js': BASICS,
    };
    const session = await (await startAgent()).reserve(grid.addProject(files));
    expect(await session.call('Echo')).toMatchObject({
      error: expect.stringMatching(/^Unexpected error: npm install exited with code 4: no licence/),
      logs: { 'npm-install.log': expect.stringContaining('no licence') },
    });
    fs.writeFileSync(`${dir}/ok`, '');
    expect((await session.call('Echo')).error).toBeUndefined();
  });

  const slowInstall = (dir) => ({
    'package.json': { scripts: { postinstall: 'node i.js' } },
    'i.js': `const fs = require('fs'); fs.appendFileSync('${dir}/installs', process.pid + '\\n'); setInterval(() => fs.existsSync('${dir}/go') && process.exit(), 20);`,
    'keywords/k.js': BASICS,
  });

  test('F53 a call answers by its deadline during an install, which goes on for the next call', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const session = await (await startAgent()).reserve(grid.addProject(slowInstall(dir)));
    const { error } = await session.call('Sleep', { started: `${dir}/started` }, { timeoutMs: 1_000 });
    expect(error).toBe(
      'Keyword execution timed out after 900ms while preparing the keyword project (unpacking and npm install)',
    );
    fs.writeFileSync(`${dir}/go`, '');
    expect((await session.call('Echo')).error).toBeUndefined();
    expect([linesOf(`${dir}/installs`).length, fs.existsSync(`${dir}/started`)]).toEqual([1, false]);
  });

  test('F53 an install has a limit of its own, which ends its processes', async ({ dir, grid, startAgent }) => {
    const agent = await startAgent({ npm: { installTimeoutMs: 4_000 } });
    expect((await agent.token(grid.addProject(slowInstall(dir))).call('Echo')).error).toContain(
      'npm install did not end within 4000ms (npm.installTimeoutMs)',
    );
    await expect.poll(() => linesOf(`${dir}/installs`).map(isAlive)).toEqual([false]);
  });

  test('F54 a release during an install ends the call at once', async ({ dir, grid, startAgent }) => {
    const session = await (await startAgent()).reserve(grid.addProject(slowInstall(dir)));
    const call = session.call('Echo');
    await expect.poll(() => linesOf(`${dir}/installs`)).toHaveLength(1);
    expect((await session.release()).status).toBe(200);
    expect((await call).error).toBe('Keyword execution was interrupted: its token was released.');
  });
});

describe('isolation', () => {
  test('F22 one session may use two projects, each with a session of its own', async ({ grid, startAgent }) => {
    const [first, second] = [grid.addProject(BASICS), grid.addProject(`${BASICS} // another`)];
    const session = await (await startAgent()).reserve(first);
    const counts = [];
    for (const project of [first, second, first])
      counts.push((await session.call('Count', {}, { project })).payload.count);
    expect(counts).toEqual([1, 1, 2]);
  });

  test('F24 a new session sees no globals or session values of the last', async ({ grid, startAgent }) => {
    const agent = await startAgent();
    const project = grid.addProject(`exports.K = (i, output, session) => {
      output.send({ seen: [globalThis.mark, process.env.MARK, session.get('mark'), session.mark].filter(Boolean) });
      globalThis.mark = process.env.MARK = session.mark = 'x';
      session.set('mark', 'x');
    };`);
    for (let count = 0; count < 4; count++) {
      const session = await agent.reserve(project);
      expect((await session.call('K')).payload).toEqual({ seen: [] });
      await session.release();
    }
  });

  test('F25 each session starts from the project as shipped, and its writes go at release', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const source = `${GREET} exports.Vandal = (input, output) => {
      output.add('found', ['note.txt', 'node_modules/.cache'].filter((file) => fs.existsSync(file)));
      fs.mkdirSync('node_modules/.cache');
      fs.writeFileSync('node_modules/.cache/note.txt', '');
      fs.writeFileSync('note.txt', '');
      fs.writeFileSync('keywords/k.js', 'throw new Error("edited")');
    };`;
    const project = grid.addProject(withGreet({}, { 'keywords/k.js': source }));
    for (let count = 0; count < 3; count++) {
      const session = await agent.reserve(project);
      expect(await session.call('Vandal')).toMatchObject({ error: undefined, payload: { found: [] } });
      await session.release();
    }
    await expect.poll(() => findFiles(dir, /note\.txt$/)).toEqual([]);
    expect(installsOf(agent)).toBe(1);
  });

  test('sessions at once have directories of their own, and an untouched one is used again', async ({
    grid,
    startAgent,
  }) => {
    const [agent, project] = [await startAgent(), grid.addProject(BASICS)];
    const round = async () => {
      const sessions = await Promise.all([0, 1].map((index) => agent.reserve(project, index)));
      const directories = await Promise.all(sessions.map(async (session) => (await session.call('Pid')).payload.cwd));
      await Promise.all(sessions.map((session) => session.release()));
      expect(directories[0]).not.toBe(directories[1]);
      return directories;
    };
    const all = [];
    for (let count = 0; count < 5; count++) all.push(...(await round()));
    expect(new Set(all).size).toBeLessThan(6);
  });

  test('shared packages are read-only, and one that is changed all the same is installed again', async ({
    grid,
    startAgent,
  }) => {
    const source = `${GREET} exports.Tamper = (input, output) => {
      const file = require.resolve('greet');
      output.add('writable', (fs.statSync(file).mode & 0o222) !== 0);
      fs.chmodSync(file, 0o644);
      fs.writeFileSync(file, 'module.exports = "tampered"');
    };`;
    const project = grid.addProject(withGreet({}, { 'keywords/k.js': source }));
    let agent = await startAgent();
    expect((await agent.token(project).call('Tamper')).payload).toEqual({ writable: false });
    expect((await agent.token(project).call('Greet')).payload).toEqual({ said: 'hello 1.1' });
    await agent.token(project).call('Tamper');
    agent.child.kill('SIGKILL');
    agent = await startAgent();
    expect((await agent.token(project).call('Greet')).payload).toEqual({ said: 'hello 1.1' });
  });

  test("a scoped package's command runs, and a local dependency is the session's own copy", async ({ callOnce }) => {
    const source = `exports.K = (input, output) => output.send({
      said: String(require('child_process').execSync('node_modules/.bin/shout')),
      lib: require('path').relative(process.cwd(), require.resolve('@my/lib')),
    });`;
    const manifest = { dependencies: { '@tools/shout': '1.0.0', '@my/lib': 'file:lib' } };
    const { payload } = await callOnce(
      withGreet(manifest, { 'keywords/k.js': source, 'lib/package.json': {}, 'lib/index.js': '' }),
      'K',
    );
    expect(payload).toEqual({ said: 'HEY\n', lib: path.join('lib', 'index.js') });
  });
});
