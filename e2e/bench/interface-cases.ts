// The same packages through every way of running one, at a usual size and at ten times that.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writeFiles, zip } from '../support/files.ts';
import { start, STRIDE } from '../support/processes.ts';
import { timeMs } from './agent-driver.ts';
import { withGrid } from './services.ts';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const call = (keyword, inputs, expected) => ({
  callKeyword: { keyword, inputs, children: [{ assert: { actual: 'id', operator: 'EQUALS', expected } }] },
});
const echo = (id) => call('Echo', [{ id }], String(id));
const plan = (name, ...children) => ({ name, root: { testCase: { children } } });

const KEYWORDS = `
  const { randomBytes } = require('node:crypto');
  exports.Echo = ({ id }, output) => output.send({ id });
  exports.Screenshot = ({ id, kilobytes }, output) => {
    output.attach({ name: 'page.png', hexContent: randomBytes(kilobytes * 1024) });
    output.send({ id });
  };
  exports.Query = ({ id, rows }, output) =>
    output.send({ id, rows: Array.from({ length: rows }, (_, n) => ({ n, name: 'Zoë ' + n, tags: ['a', 'b'] })) });`;

/** Each gives the plans and further files of a package. */
const WORKLOADS = {
  '20 plans with a screenshot': (times) => ({
    plans: range(20 * times).map((id) =>
      plan(`Plan ${id}`, echo(id), call('Screenshot', [{ id }, { kilobytes: 100 }], String(id))),
    ),
  }),
  '1,000 CSV rows': (times) => ({
    plans: [
      plan('Rows', {
        forEach: {
          dataSource: { csv: { file: 'rows.csv' } },
          children: [call('Echo', [{ id: { expression: 'row.id' } }], { expression: 'row.id' })],
        },
      }),
    ],
    files: { 'rows.csv': ['id,name', ...range(1_000 * times).map((id) => `${id},"Name, ${id}"`)].join('\n') },
  }),
  '10 outputs of 5,000 rows': (times) => ({
    plans: [plan('Outputs', ...range(10).map((id) => call('Query', [{ id }, { rows: 5_000 * times }], String(id))))],
  }),
  '5 attachments of 3 MB': (times) => ({
    plans: [
      plan('Videos', ...range(5).map((id) => call('Screenshot', [{ id }, { kilobytes: 3_072 * times }], `${id}`))),
    ],
  }),
  'an edit among 500 files': (times) => ({
    plans: [plan('Edit', echo(1))],
    files: Object.fromEntries(
      range(500 * times).map((n) => [`project/src/${n % 50}/${n}.js`, `// ${n}\n`.repeat(300)]),
    ),
    isEdited: true,
  }),
};

const command = (folder, planCount, ...args) =>
  timeMs(async () => {
    const { output } = await start(process.execPath, [STRIDE, 'ap', 'execute', ...args], { cwd: folder }).ended;
    assert.match(output, new RegExp(`^${planCount} plans?: ${planCount} PASSED`, 'm'));
  });

/** As a script would: it uploads a zip that exists already, and polls Step's route. */
function rest(url, archive, planCount) {
  return timeMs(async () => {
    const body = new FormData();
    body.set('file', new Blob([archive]), 'package.zip');
    const ids = await (await fetch(`${url}/rest/automation-packages/execute`, { method: 'POST', body })).json();
    assert.equal(ids.length, planCount, JSON.stringify(ids));
    for (const id of ids) {
      const describe = async () => (await fetch(`${url}/rest/executions/${id}`)).json();
      let execution = await describe();
      for (; execution.status !== 'ENDED'; execution = await describe()) await sleep(10);
      assert.equal(execution.result, 'PASSED');
    }
  });
}

const remote = (route) => (context, time) =>
  withGrid(context, route, (url) => time(({ folder, count }) => command(folder, count, `--stepUrl=${url}`)));

const INTERFACES = {
  local: ({ directory }, time) =>
    time(({ folder, count }) => command(folder, count, '--local', `--localAgentWorkDir=${directory}`)),
  remote: remote('direct'),
  REST: (context, time) =>
    withGrid(context, 'direct', (url) => time(({ files, count }) => rest(url, zip(files), count))),
  proxy: remote('proxy'),
  outbound: remote('outbound'),
};

export const INTERFACE_CASES = Object.entries(INTERFACES).map(([name, through]) => ({
  rows: Object.keys(WORKLOADS).flatMap((workload) => [
    [`Interface, ${name}: ${workload}`, 'ms'],
    ['  ten times as much', 'ms'],
  ]),
  peer: 'none',
  once: true,
  run: (context) =>
    through(context, async (time) => {
      const figures = [];
      for (const workload of Object.values(WORKLOADS))
        for (const times of [1, 10]) figures.push(await secondRun(context, workload(times), time));
      return figures;
    }),
}));

async function secondRun({ directory }, { plans, files: more, isEdited }, time) {
  const keywords = ['Echo', 'Screenshot', 'Query'].map((name) => ({ Node: { name, jsfile: 'project' } }));
  const files = {
    'automation-package.yaml': { name: 'bench', keywords, plans },
    'project/package.json': {},
    'project/keywords/keywords.js': KEYWORDS,
    ...more,
  };
  const folder = writeFiles(fs.mkdtempSync(path.join(directory, 'package-')), files);
  await time({ folder, files, count: plans.length });
  const edit = isEdited ? { 'project/keywords/keywords.js': `${KEYWORDS}\n// edited` } : {};
  return time({ folder: writeFiles(folder, edit), files: { ...files, ...edit }, count: plans.length });
}
