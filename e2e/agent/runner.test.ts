import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/agent-fixture.ts';
import { writeFiles } from '../support/files.ts';
import { ROOT, start } from '../support/processes.ts';

async function runScript(dir, files, script) {
  const source = `const { runner } = require(${JSON.stringify(path.join(ROOT, 'dist/keyword.cjs'))});
    const show = (value) => console.log(JSON.stringify(value));
    (async () => { ${script} })();`;
  writeFiles(dir, { 'package.json': {}, ...files, 'test.cjs': source });
  const { code, output } = await start(process.execPath, ['test.cjs'], { cwd: dir }).ended;
  expect(code, output).toBe(0);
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
