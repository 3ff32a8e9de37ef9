// Finding, compiling and loading keywords. F1, F2 and so on number the fault cases.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { zip } from '../support/files.ts';

const say = (name, text) => `exports.${name} = (input, output) => output.add('said', '${text}');`;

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

  test.for([
    [
      'an ES module',
      'k.mjs',
      "import { said } from '../lib/between.mjs'; export const K = (i, output) => output.send({ said });",
      'lib/between.mjs',
      "export { said } from './said.mts';",
      'mts',
    ],
    [
      'a module by its syntax',
      'k.js',
      "import { said } from '../lib/between.js'; export const K = (i, output) => output.send({ said });",
      'lib/between.js',
      "export { said } from './said';",
      'ts',
    ],
    [
      'sloppy CommonJS',
      'k.js',
      "exports.K = (i, output) => output.send(require('../lib/between'));",
      'lib/between.js',
      "undeclared = require('./said.ts'); exports.said = undeclared.said;",
      'ts',
    ],
  ])('%s imports TypeScript', async ([, name, keyword, between, source, extension], { callOnce }) => {
    const files = {
      [`keywords/${name}`]: keyword,
      [between]: source,
      [`lib/said.${extension}`]: "export const said: string = 'hi';",
    };
    expect(await callOnce(files, 'K')).toMatchObject({ error: undefined, payload: { said: 'hi' } });
  });

  test.for(['commonjs', 'module'])(
    'a mistake in what a %s project imports is named by its source',
    async (type, { grid, startAgent }) => {
      const agent = await startAgent();
      const errorOf = async (source) => {
        const project = grid.addProject({
          'package.json': { type },
          'keywords/k.ts': "import { n } from '../lib/index'; export const K = () => n;",
          'lib/index.ts': "export { n } from './n';",
          'lib/n.ts': source,
        });
        return (await agent.token(project).call('K')).error;
      };
      expect(await errorOf('\nexport const n = = 1;')).toMatch(/keywords\/k.ts: Unexpected "=" \(lib\/n.ts:2\)$/);
      const missing = await errorOf("export { n } from '@absent/numbers/n.js';");
      expect(missing).toMatch(/lib\/n.ts.* add it to the project: npm install @absent\/numbers$/);
    },
  );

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
