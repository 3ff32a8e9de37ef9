// `npm run bench`. docs/performance.md explains the options and the method.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { makeTemporaryDirectory } from '../support/files.ts';
import { startMockGrid } from '../support/mock-grid.ts';
import { STRIDE } from '../support/processes.ts';
import { AGENT_CASES } from './agent-cases.ts';
import { startAgent } from './agent-driver.ts';
import { PAGE_CASES } from '../console/bench-cases.ts';
import { ENGINE_CASES } from './engine-cases.ts';
import { FEATURE_CASES } from './feature-cases.ts';
import { GRID_CASES } from './grid-cases.ts';
import { COMMAND_CASES } from './command-cases.ts';
import { INTERFACE_CASES } from './interface-cases.ts';
import { LOAD_CASES } from './load-cases.ts';
import { makeProjects } from './projects.ts';
import { PROXY_CASES } from './proxy-cases.ts';
import { RUNNER_CASES } from './runner-cases.ts';

const { values } = parseArgs({
  options: {
    step: { type: 'string' },
    'step-grid': { type: 'string' },
    'step-proxy': { type: 'string' },
    artillery: { type: 'string' },
    k6: { type: 'string' },
    agent: { type: 'string' },
    only: { type: 'string' },
    rounds: { type: 'string', default: '3' },
  },
});
const fromCaller = (file) => path.resolve(process.env.INIT_CWD ?? '.', file);
const commands = {
  ours: values.agent?.split(' ') ?? [process.execPath, STRIDE, 'agent'],
  step: values.step && [process.execPath, fromCaller(path.join(values.step, 'server.js'))],
  stepGrid: values['step-grid']?.split(' '),
  stepProxy: values['step-proxy']?.split(' '),
  artillery: values.artillery?.split(' '),
  k6: values.k6?.split(' '),
  bare: true,
};

const root = makeTemporaryDirectory();
const grid = await startMockGrid();
const projects = await makeProjects(root);
// It adds 27 ms to every start of Node, which would be measured as the work of both sides.
delete process.env.NODE_EXTRA_CA_CERTS;

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
const show = (number, unit) => `${number.toLocaleString('en', { maximumSignificantDigits: 3 })} ${unit}`;
const printRow = (name, ...cells) => console.log(name.padEnd(68) + cells.map((cell) => cell.padStart(12)).join(''));

/** One round of one side, with agents of its own. Resolves to one figure for each row of the case. */
async function measure(benchCase, side) {
  const directory = fs.mkdtempSync(path.join(root, `${side}-`));
  const agents = [];
  const agent = async (settings = {}) => {
    agents.push(await startAgent(commands[side], { directory, grid, settings, env: projects.env }));
    return agents.at(-1);
  };
  try {
    return [await benchCase.run({ side, directory, grid, projects, agent, commands })].flat();
  } finally {
    await Promise.all(agents.map(({ stop }) => stop()));
    fs.rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

console.log(
  `Node ${process.version}, ${os.availableParallelism()} cores (${os.cpus()[0].model}), median of ${values.rounds} rounds\n`,
);
printRow('', 'Stride', 'Peer', 'Ratio', 'Range');
try {
  for (const benchCase of [
    ...COMMAND_CASES,
    ...INTERFACE_CASES,
    ...LOAD_CASES,
    ...AGENT_CASES,
    ...RUNNER_CASES,
    ...GRID_CASES,
    ...PROXY_CASES,
    ...ENGINE_CASES,
    ...FEATURE_CASES,
    ...PAGE_CASES,
  ]) {
    if (values.only && !benchCase.rows.some(([name]) => new RegExp(values.only, 'i').test(name))) continue;
    const [ours, step] = [[], []];
    // The sides take turns, so that a slow spell of the machine falls on both.
    for (let round = 0; round < (benchCase.once ? 1 : Number(values.rounds)); round++) {
      ours.push(await measure(benchCase, 'ours'));
      if (commands[benchCase.peer ?? 'step']) step.push(await measure(benchCase, 'step'));
    }
    benchCase.rows.forEach(([name, unit], row) => {
      const figure = (rounds) => median(rounds.map((figures) => figures[row]));
      const ratio = (a, b) => (unit.endsWith('/s') ? a / b : b / a);
      const ratios = step.map((figures, round) => ratio(ours[round][row], figures[row]));
      const range = `${Math.min(...ratios).toFixed(1)}-${Math.max(...ratios).toFixed(1)}`;
      const comparison =
        step.length > 0 ? [show(figure(step), unit), `${ratio(figure(ours), figure(step)).toFixed(2)}x`, range] : [];
      printRow(name, show(figure(ours), unit), ...comparison);
    });
  }
} finally {
  await grid.close();
  fs.rmSync(root, { recursive: true, force: true });
}
