import assert from 'node:assert/strict';
import path from 'node:path';
import { writeFiles } from '../support/files.ts';
import { ROOT, start } from '../support/processes.ts';
import { medianOf } from './agent-driver.ts';

/** A test file, as a test framework runs it: in a process of its own, with one runner for each test. */
const TEST_FILE = `const assert = require('node:assert/strict');
  const { runner } = require(process.argv[2]);
  const timed = async (work) => { const began = performance.now(); await work(); return performance.now() - began; };
  const session = async (calls) => {
    const keywords = runner();
    for (let id = 0; id < calls; id++) assert.equal((await keywords.run('Echo', { id })).payload.id, id);
    await keywords.close();
  };
  (async () => {
    const [first, next] = [await timed(() => session(1)), await timed(() => session(1))];
    const calls = Number(process.argv[3]);
    console.log(JSON.stringify([first, next, calls && (calls * 1000) / (await timed(() => session(calls)))]));
  })();`;

/** `count` keyword files, each with a chain of four imports, and 100 data files for each. */
function typescriptFiles(count) {
  const files = {};
  for (let n = 0; n < count; n++) {
    files[`keywords/k${n}.ts`] = `export { step as Step${n} } from '../lib/${n}-1';`;
    for (const depth of [1, 2, 3]) files[`lib/${n}-${depth}.ts`] = `export { step } from './${n}-${depth + 1}';`;
    files[`lib/${n}-4.ts`] = 'export const step = (): void => {};';
    for (let index = 0; index < 100; index++) files[`data/${n}/${index}.json`] = '{}'.padEnd(4_000);
  }
  return files;
}

/** Returns a function that runs the test file once. The project is installed by then. */
async function testFileIn({ side, directory, projects, commands }, files) {
  writeFiles(directory, { ...projects.usual, ...files, 'test.cjs': TEST_FILE });
  const module = side === 'step' ? path.dirname(commands.step.at(-1)) : path.join(ROOT, 'dist/keyword.cjs');
  const run = async (calls = 0) => {
    const options = { cwd: directory, env: projects.env };
    const { code, output, stdout } = await start(process.execPath, ['test.cjs', module, `${calls}`], options).ended;
    assert.equal(code, 0, output);
    return JSON.parse(stdout.match(/^\[[\d.,]+\]$/m)[0]);
  };
  await run();
  return run;
}

export const RUNNER_CASES = [
  {
    rows: [
      ['runner: a session of one call, 30 dependencies', 'ms'],
      ['runner: calls of one session, start included', '/s'],
    ],
    async run(context) {
      const run = await testFileIn(context, {});
      return [await medianOf(3, async () => (await run())[0]), (await run(20_000))[2]];
    },
  },
  ...[5, 50].map((count) => ({
    rows: [
      [`runner: the first session, ${count * 5} TypeScript and ${count * 100} data files`, 'ms'],
      [`runner: the next session, ${count * 5} TypeScript and ${count * 100} data files`, 'ms'],
    ],
    peer: 'none',
    run: async (context) => (await (await testFileIn(context, typescriptFiles(count)))()).slice(0, 2),
  })),
];
