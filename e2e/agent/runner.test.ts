import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/agent-fixture.ts';
import { writeFiles } from '../support/files.ts';
import { ROOT, start, STRIDE } from '../support/processes.ts';
import { withGreet } from './greet-project.ts';

async function runScript(dir, files, script, exitCode = 0) {
  const source = `const { runner } = require(${JSON.stringify(path.join(ROOT, 'dist/keyword.cjs'))});
    const show = (value) => console.log(JSON.stringify(value));
    (async () => { ${script} })();`;
  writeFiles(dir, { 'package.json': {}, ...files, 'test.cjs': source });
  const { code, output } = await start(process.execPath, ['test.cjs'], {
    cwd: dir,
    env: { npm_config_cache: `${dir}/node_modules/.cache/npm` },
  }).ended;
  expect(code, output).toBe(exitCode);
  return output.trimEnd().split('\n');
}

test('one runner is one session, in place, with its output echoed and its errors thrown', async ({ dir }) => {
  const keywords = `exports.Add = (input, output, session, properties) => {
      console.log('adding');
      output.send({ count: (session.count = (session.count ?? 0) + 1), max: properties.max, cwd: process.cwd(), input: typeof input });
    };
    exports.Fail = (input, output, session) => { session.set('db', { close() { throw new Error('stuck'); } }); output.setBusinessError('No'); };`;
  const script = `const r = runner({ max: '3' }, { keywordDirectory: 'src' });
    await r.run('Add', {});
    show(await r.run('Add'));
    await r.run('Fail').catch((error) => console.log(error.message));
    r.setThrowExceptionOnError(false);
    show((await r.run('Fail')).error.type);
    await r.close().catch((error) => console.log(error.message));`;
  expect(await runScript(dir, { 'src/k.js': keywords }, script)).toEqual([
    'adding',
    'adding',
    JSON.stringify({ payload: { count: 2, max: '3', cwd: dir, input: 'undefined' }, attachments: [] }),
    'The keyword execution returned an error: {"msg":"No","type":"BUSINESS","root":true,"code":0}',
    '"BUSINESS"',
    "An error occurred while releasing the session: stuck (closing 'db')",
  ]);
});

test('it installs dependencies and runs TypeScript, and leaves no compiled file behind', async ({ dir }) => {
  const files = {
    'package.json': { dependencies: { lib: 'file:lib' } },
    'lib/package.json': {},
    'lib/index.js': 'exports.n = 7;',
    'keywords/k.ts': "import { n } from 'lib';\nexport const K = (_: object, output: any) => output.add('n', n);",
  };
  expect(await runScript(dir, files, "const r = runner(); show((await r.run('K')).payload); await r.close();")).toEqual(
    ['{"n":7}'],
  );
  expect([fs.readdirSync(`${dir}/keywords`), fs.readdirSync(dir).filter((name) => name.startsWith('.'))]).toEqual([
    ['k.ts'],
    [],
  ]);
});

const ONCE = `const once = async (keyword) => { const r = runner(); try { return (await r.run(keyword)).payload.said; } finally { await r.close(); } };
  const fs = require('node:fs');`;

test('runners at once share one install, and later ones start npm only if something has changed', async ({ dir }) => {
  const script = `${ONCE}
    const installs = () => fs.readdirSync(process.env.npm_config_cache + '/_logs').length;
    show([await Promise.all([once('Greet'), once('Greet'), once('Greet')]), await once('Greet'), installs()]);
    fs.writeFileSync('package.json', '{ "dependencies": { "greet": "1.0.0" } }');
    show([await once('Greet'), installs()]);
    fs.rmSync('node_modules/greet', { recursive: true });
    show([await once('Greet'), installs()]);`;
  expect((await runScript(dir, withGreet(), script)).map((line) => JSON.parse(line))).toEqual([
    [['hello 1.1', 'hello 1.1', 'hello 1.1'], 'hello 1.1', 1],
    ['hello 1.0', 2],
    ['hello 1.0', 3],
  ]);
});

test('each runner sees the TypeScript and the data files as they are now', async ({ dir }) => {
  const files = {
    'keywords/k.ts': `import { readFileSync } from 'node:fs';
      import { word } from '../lib/deep/word';
      export const K = (_: object, output: any) => output.add('said', word + readFileSync(new URL('../data/mark', import.meta.url)));`,
    'keywords/more/j.js': "exports.J = (_, output) => output.add('said', require('../../lib/deep/word.ts').word);",
    'lib/deep/word.ts': "export const word = 'one';",
    'data/mark': '!',
  };
  const script = `${ONCE}
    show([await once('K'), await once('J')]);
    fs.writeFileSync('data/mark', '?');
    show(await once('K'));
    fs.writeFileSync('lib/deep/word.ts', "export const word = 'two';");
    show(await once('K'));`;
  expect(await runScript(dir, files, script)).toEqual(['["one!","one"]', '"one?"', '"two?"']);
  expect(fs.readdirSync(`${dir}/data`)).toEqual(['mark']);
});

test('a runner that is closed while it starts does not keep the process alive', async ({ dir }) => {
  const script =
    "const r = runner(); const runs = [r.run('K'), r.run('K')].map((run) => run.catch(() => {})); await null; await r.close(); await Promise.all(runs); show('ended');";
  expect(await runScript(dir, { 'keywords/k.ts': 'export const K = () => {};' }, script)).toEqual(['"ended"']);
});

test('what an interrupted test leaves is not sent to an agent, and a later runner removes it', async ({ dir }) => {
  const project = path.join(dir, 'project');
  const copies = () => fs.readdirSync(project).filter((name) => name.startsWith('.stride-runner-'));
  const files = { 'keywords/k.ts': 'export const K = () => {};', 'data/kept': '' };
  await runScript(project, files, "await runner().run('K'); process.kill(process.pid, 'SIGINT');", 'SIGINT');
  expect(copies()).toHaveLength(1);

  const plans = [{ name: 'Plan', root: { testCase: { children: [{ callKeyword: { keyword: 'K' } }] } } }];
  writeFiles(dir, {
    'automation-package.yaml': { name: 'p', keywords: [{ Node: { name: 'K', jsfile: 'project' } }], plans },
  });
  const args = [STRIDE, 'ap', 'execute', '--local', '--localAgentWorkDir=work'];
  const { code, output } = await start(process.execPath, args, { cwd: dir }).ended;
  expect(code, output).toBe(0);

  fs.utimesSync(path.join(project, copies()[0]), 0, 0);
  await runScript(project, {}, "const r = runner(); await r.run('K'); await r.close();");
  expect([copies(), fs.readdirSync(`${project}/data`)]).toEqual([[], ['kept']]);
});
