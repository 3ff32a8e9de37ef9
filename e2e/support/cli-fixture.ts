import fs from 'node:fs';
import path from 'node:path';
import { test as base } from 'vitest';
import { linesOf, makeTemporaryDirectory, writeFiles } from './files.ts';
import { start, STRIDE, until } from './processes.ts';

/** Tests of the built command. Each has a home, a temporary folder and a package folder of its own. */
export const test = base.extend({
  user: async ({}, use) => {
    const root = makeTemporaryDirectory();
    const [home, tmp, dir] = ['home', 'tmp', 'package'].map((name) => path.join(root, name));
    for (const folder of [home, tmp, dir]) fs.mkdirSync(folder);
    const env = { HOME: home, TMPDIR: tmp, TRACE: path.join(root, 'trace') };
    const runs = [];
    const stride = (args, { prefix = [], ...options } = {}) => {
      const [command, ...rest] = [...prefix, process.execPath, STRIDE, ...args];
      runs.push(start(command, rest, { cwd: dir, ...options, env: { ...env, ...options.env } }));
      return runs.at(-1);
    };
    const begin = (args = [], options = {}) => stride(['ap', 'execute', '--local', ...args], options);
    await use({
      root,
      home,
      dir,
      env,
      workDir: path.join(tmp, 'step-cli-local-agents'),
      write: (files) => writeFiles(dir, files),
      stride,
      begin,
      execute: (args, options) => begin(args, options).ended,
      /** What keywords passed to `trace`. */
      trace: () => linesOf(env.TRACE),
    });
    for (const run of runs) run.child.kill('SIGKILL');
    await Promise.all(runs.map((run) => run.ended));
    fs.rmSync(root, { recursive: true, force: true, maxRetries: 10 });
  },
});

const STANDARD_KEYWORDS = `
  const fs = require('node:fs');
  const trace = (line) => fs.appendFileSync(process.env.TRACE, line + '\\n');
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  exports.Echo = (input, output) => output.send(input);
  exports.Trace = (input) => trace(input.text);
  exports.Fail = (input, output) => output.setBusinessError('Out of stock');
  exports.Pids = () => trace(process.ppid + ' ' + process.pid);
  exports.WaitFor = async (input) => {
    trace('waiting');
    while (!fs.existsSync(input.file)) await sleep(10);
  };
`;

/** The files of a package. `plans` maps names to roots, and every export of `keywords` is declared. */
export function packageOf(plans, keywords = '', files = {}) {
  const source = STANDARD_KEYWORDS + keywords;
  const names = [...source.matchAll(/exports\.([A-Z]\w*) =/g)].map(([, name]) => name);
  return {
    'automation-package.yaml': {
      name: 'test',
      keywords: names.map((name) => ({ Node: { name, jsfile: 'project' } })),
      plans: Object.entries(plans).map(([name, { categories, ...root }]) => ({ name, categories, root })),
    },
    'project/package.json': {},
    'project/keywords/keywords.js': source,
    ...files,
  };
}

export const call = (keyword, input = {}, ...children) => ({ callKeyword: { keyword, inputs: [input], children } });
export const trace = (text) => call('Trace', { text });
export const testCase = (...children) => ({ testCase: { children } });
export const sequence = (...children) => ({ sequence: { children } });
export const equals = (actual, expected) => ({ assert: { actual, operator: 'EQUALS', expected } });

/** Resolves once that many calls of `WaitFor` have begun. */
export const waiting = (user, count = 1) =>
  until(() => user.trace().filter((line) => line === 'waiting').length >= count);
