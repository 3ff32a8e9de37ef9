import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { loadPackage, selectPlans } from '../../libs/automation-package/src/index.ts';
import { runPlan } from '../../libs/plan-engine/src/index.ts';
import { writeFiles } from '../support/files.ts';
import { start, STRIDE } from '../support/processes.ts';
import { timeMs } from './agent-driver.ts';

const MILLION = 1_000_000;
const code = (expression) => ({ expression });

const descriptorOf = (root) => ({
  'automation-package.yaml': {
    name: 'bench',
    keywords: [{ Node: { name: 'Echo', jsfile: 'project' } }],
    plans: [{ name: 'Plan', root }],
  },
  'project/package.json': {},
});

async function load(directory) {
  const automationPackage = await loadPackage(path.join(directory, 'automation-package.yaml'), 'bench.yaml');
  return { automationPackage, ...selectPlans(automationPackage, {}) };
}

/** Runs a plan in this process, against keywords that answer at once. */
async function runAlone(directory, root, onCall = (_request) => {}) {
  const { automationPackage, plans } = await load(writeFiles(directory, descriptorOf(root)));
  const caller = {
    call: async (request) => (onCall(request), { output: { payload: request.input, attachments: [] }, durationMs: 0 }),
    openSession: () => caller,
    close: async () => {},
  };
  let nodes = 0;
  const emit = (event) => (nodes += Number(event.kind === 'node'));
  const { signal } = new AbortController();
  const options = { executionId: '0'.repeat(24), automationPackage, caller, parameters: {}, signal, emit };
  const ms = await timeMs(async () => assert.equal(await runPlan(plans[0].root, options), 'PASSED'));
  return nodes / (ms / 1000);
}

/** The whole command, its report included. Resolves to the iterations in a second, and the peak memory in MB. */
async function runCommand(directory, loop, iterations) {
  const children = [
    { set: { key: 'n', value: 0 } },
    loop([{ set: { key: 'n', value: code('n + 1') } }]),
    { check: { expression: `n == ${iterations}` } },
  ];
  // `maxRSS` would start at the size of this process, from which that one is forked.
  const probe = "process.on('exit', () => console.log(require('fs').readFileSync('/proc/self/status', 'utf8')))";
  writeFiles(directory, { ...descriptorOf({ sequence: { children } }), 'probe.cjs': probe });
  const args = ['--require=./probe.cjs', STRIDE, 'ap', 'execute', '--local', '--localAgentWorkDir=work'];
  let run;
  const ms = await timeMs(async () => (run = await start(process.execPath, args, { cwd: directory }).ended));
  assert.equal(run.code, 0, run.output);
  return [iterations / (ms / 1000), Number(/^VmHWM:\s+(\d+)/m.exec(run.stdout)[1]) / 1024];
}

function writeRows(file, count) {
  fs.writeFileSync(file, 'id,name,city,note\n');
  for (let first = 1; first <= count; first += 10_000) {
    const row = (_, index) => `${first + index},Customer ${first + index},Zürich,"Rings twice, then waits"\n`;
    fs.appendFileSync(file, Array.from({ length: 10_000 }, row).join(''));
  }
}

const planText = (index) => `  - name: Plan ${index}
    categories: [Smoke]
    root:
      testCase:
        children:
${[1, 2, 3, 4].map((step) => callText(`${index}-${step}`)).join('')}`;

const callText = (id) => `          - callKeyword:
              keyword: Echo
              inputs:
                - amount: 12
                - buyer:
                    expression: '"\${user}-${id}"'
              children:
                - assert:
                    actual: amount
                    operator: EQUALS
                    expected: '12'
`;

const repeated = (end, children) => ({ sequence: { children: [{ for: { end, children } }] } });

export const ENGINE_CASES = [
  {
    rows: [
      ['Engine alone: set, if, check and echo with expressions', '/s'],
      ['Engine alone: keyword calls and their asserts', '/s'],
    ],
    peer: 'none',
    async run({ directory }) {
      const simple = [
        { set: { key: 'half', value: code('counter % 2') } },
        { if: { condition: code('half == 0'), children: [{ echo: { text: code('"Even: $counter"') } }] } },
        { check: { expression: 'half < 2' } },
      ];
      const children = [{ assert: { actual: 'id', operator: 'EQUALS', expected: code('counter') } }];
      const call = { callKeyword: { keyword: 'Echo', inputs: [{ id: code('counter') }], children } };
      return [
        await runAlone(directory, repeated(300_000, simple)),
        await runAlone(directory, repeated(200_000, [call])),
      ];
    },
  },
  {
    rows: [
      ['Plan: a million iterations, start included', '/s'],
      ['Plan: peak memory of that command', 'MB'],
    ],
    peer: 'none',
    run: ({ directory }) => runCommand(directory, (children) => ({ for: { end: MILLION, children } }), MILLION),
  },
  {
    rows: [
      ['Plan: a million CSV rows, start included', '/s'],
      ['Plan: peak memory of that command', 'MB'],
    ],
    peer: 'none',
    run({ directory }) {
      writeRows(path.join(directory, 'rows.csv'), MILLION);
      const isRead = { check: { expression: 'row.id == gcounter.toString()' } };
      const loop = (children) => ({
        forEach: { dataSource: { csv: { file: 'rows.csv' } }, children: [isRead, ...children] },
      });
      return runCommand(directory, loop, MILLION);
    },
  },
  {
    rows: [
      ['Pacing of 5,000 users at 1 s: 99th percentile of the error', '%'],
      ['Pacing of 5,000 users at 1 s: the worst interval', '%'],
    ],
    peer: 'none',
    async run({ directory }) {
      const [users, iterations, pacing] = [5_000, 6, 1_000];
      const [last, errors] = [new Map(), []];
      const group = { users, iterations, pacing, children: [{ callKeyword: { keyword: 'Echo' } }] };
      await runAlone(directory, { threadGroup: group }, ({ properties: { userId } }) => {
        const now = performance.now();
        if (last.has(userId)) errors.push((Math.abs(now - last.get(userId) - pacing) / pacing) * 100);
        last.set(userId, now);
      });
      assert.equal(errors.length, users * (iterations - 1));
      errors.sort((a, b) => a - b);
      return [errors[Math.floor(errors.length * 0.99)], errors.at(-1)];
    },
  },
  {
    rows: [['Package: `ap validate` of 2,000 plans, start included', 'ms']],
    peer: 'none',
    run({ directory }) {
      const head = 'name: bench\nkeywords: [Node: { name: Echo, jsfile: . }]\nplans:\n';
      const plans = Array.from({ length: 2_000 }, (_, index) => planText(index));
      writeFiles(directory, { 'automation-package.yaml': head + plans.join('') });
      return timeMs(async () => {
        const { output } = await start(process.execPath, [STRIDE, 'ap', 'validate'], { cwd: directory }).ended;
        assert.match(output, /^No problems in 2000 plans/);
      });
    },
  },
];
