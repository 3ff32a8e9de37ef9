import assert from 'node:assert/strict';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writeFiles } from '../support/files.ts';
import { start, STRIDE } from '../support/processes.ts';
import { medianOf, timeMs } from './agent-driver.ts';
import { withGrid } from './services.ts';

const LOCAL = ['--local', '--localAgentWorkDir=work'];

const checkedCall = {
  callKeyword: {
    keyword: 'Echo',
    inputs: [{ id: 7 }],
    children: [{ assert: { actual: 'id', operator: 'EQUALS', expected: '7' } }],
  },
};

/** Writes a package, and returns a function that times one whole run of it, from start to exit. */
async function packageWith(root, { directory, projects, where = LOCAL }, expectedCalls) {
  const project = Object.entries(projects.usual).map(([name, content]) => [`project/${name}`, content]);
  const descriptor = {
    name: 'bench',
    keywords: [{ Node: { name: 'Echo', jsfile: 'project' } }],
    plans: [{ name: 'Plan', root }],
  };
  writeFiles(directory, { 'automation-package.yaml': descriptor, ...Object.fromEntries(project) });
  // Files that have only just been written are read again on every run.
  await sleep(2_000);
  return () =>
    timeMs(async () => {
      const args = [STRIDE, 'ap', 'execute', ...where];
      const { output } = await start(process.execPath, args, { cwd: directory, env: projects.env }).ended;
      assert.match(output, new RegExp(`^PASSED Plan \\(${expectedCalls} call`, 'm'));
    });
}

export const COMMAND_CASES = [
  {
    // Step's CLI cannot be had, so its side is less than a run: its agent alone, from start to one session served.
    rows: [['Local: a warm one-keyword run (Step: its agent alone)', 'ms']],
    async run(context) {
      const { side, agent, grid, projects } = context;
      const project = grid.addProject({ 'keywords/keywords.js': projects.usual['keywords/keywords.js'] });
      const stepAlone = async () => {
        let started;
        const ms = await timeMs(async () => {
          started = await agent({ registrationPeriod: 5 });
          await started.tokens[0].session(project, 'Echo');
        });
        await started.stop();
        return ms;
      };
      const once =
        side === 'step' ? stepAlone : await packageWith({ testCase: { children: [checkedCall] } }, context, 1);
      await once();
      return medianOf(7, once);
    },
  },
  {
    rows: [['Local: keyword calls of a threadGroup of 4, start included', '/s']],
    peer: 'none',
    run: (context) => threadGroupRate(context),
  },
  {
    rows: [
      ['Remote: a warm one-keyword run', 'ms'],
      ['Remote: keyword calls of a threadGroup of 4, start included', '/s'],
    ],
    peer: 'none',
    run: (context) =>
      withGrid(context, 'direct', async (url) => {
        const remote = { ...context, directory: path.join(context.directory, 'package'), where: [`--stepUrl=${url}`] };
        const once = await packageWith({ testCase: { children: [checkedCall] } }, remote, 1);
        await once();
        return [await medianOf(7, once), await threadGroupRate(remote)];
      }),
  },
];

async function threadGroupRate(context) {
  const threadGroup = (iterations) => ({ threadGroup: { users: 4, iterations, children: [checkedCall] } });
  const warmUp = await packageWith(threadGroup(1), context, 4);
  await warmUp();
  const run = await packageWith(threadGroup(10_000), context, 40_000);
  return 40_000 / ((await run()) / 1000);
}
