import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { call, packageOf, test, testCase } from '../support/cli-fixture.ts';
import { isAlive, ROOT, start } from '../support/processes.ts';

const BYTECODE = ['stride-main.bytecode', 'local-agent-main.bytecode'];

/** A copy of the build, and a function that runs it and resolves to the bundles that V8 had to compile. */
function installCopy(user) {
  const dist = path.join(user.root, 'dist');
  fs.cpSync(path.join(ROOT, 'dist'), dist, { recursive: true });
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  const hook = path.join(user.root, 'hook.cjs');
  fs.writeFileSync(
    hook,
    `const vm = require('node:vm');
    vm.Script = class extends vm.Script {
      constructor(code, options) {
        super(code, options);
        const name = /(stride|local-agent)-main.js$/.exec(options?.filename)?.[1];
        if (name && this.cachedDataRejected !== false) require('node:fs').appendFileSync(process.env.TRACE, name + '\\n');
      }
    };`,
  );
  const compiledBy = async (...args) => {
    fs.writeFileSync(user.env.TRACE, '');
    const env = { ...user.env, NODE_OPTIONS: `--require ${hook}` };
    const run = await start(process.execPath, [path.join(dist, 'stride.js'), ...args], { cwd: user.dir, env }).ended;
    expect(run).toMatchObject({ code: 0, stderr: '' });
    return user.trace().toSorted();
  };
  return { dist, compiledBy };
}

test('the build stores bytecode that the command and its agent start from', async ({ user }) => {
  expect(await installCopy(user).compiledBy('ap', 'execute', '--local')).toEqual([]);
});

test.for([
  ['missing', (file) => fs.rmSync(file)],
  ['cut short', (file) => fs.truncateSync(file, 100_000)],
  ['of another V8', (file) => fs.writeFileSync(file, fs.readFileSync(file).fill(7, 4, 8))],
])('bytecode that is %s is stored again by the next local run', async ([, damage], { user }) => {
  const { dist, compiledBy } = installCopy(user);
  for (const name of BYTECODE) damage(path.join(dist, name));
  expect(await compiledBy('--version')).toEqual(['stride']);
  expect(await compiledBy('ap', 'execute', '--local')).toEqual(['local-agent', 'stride']);
  expect(await compiledBy('ap', 'execute', '--local')).toEqual([]);
});

test.for([
  ['a bad package', { 'automation-package.yaml': 'plans: 7' }, 2],
  ['a plan without keywords', packageOf({ Plan: testCase({ echo: { text: 'hello' } }) }), 0],
])('the agent that was started ahead ends with %s', async ([, files, code], { user }) => {
  user.write({
    ...files,
    'hook.cjs': `const processes = require('node:child_process');
      const { spawn } = processes;
      processes.spawn = (...args) => {
        const child = spawn(...args);
        require('node:fs').appendFileSync(process.env.TRACE, child.pid + '\\n');
        return child;
      };`,
  });
  const run = await user.execute([], { env: { NODE_OPTIONS: '--require ./hook.cjs' } });
  expect(run.code).toBe(code);
  expect(user.trace().map((pid) => isAlive(Number(pid)))).toEqual([false]);
});
