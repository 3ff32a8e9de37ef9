import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { descendantsOf, memoryMb } from '../support/processes.ts';
import { medianOf, rate, timeMs } from './agent-driver.ts';
import { ATTACHMENT } from './projects.ts';

const CALL_COUNTS = [100_000, 300_000, 1_000_000];
const SKIP = { skipNpmInstall: 'true' };
const JWT = { gridSecurity: { jwtSecretKey: 'a-secret-of-at-least-thirty-two-bytes' } };
/** Step's Node agent ignores this, and forks as always. */
const SHARED = { agentForker: { enabled: false } };

/** The rate of `work` on four tokens, after a warm-up that also prepares the project. */
function onFourTokens(name, { settings = {}, files = 'usual', inSession = false }, work) {
  return {
    rows: [[name, '/s']],
    async run({ agent, grid, projects }) {
      const project = grid.addProject(projects[files]);
      const lanes = (await agent(settings)).tokens.slice(0, 4);
      if (inSession) await Promise.all(lanes.map((token) => token.reserve()));
      await Promise.all(lanes.map((token) => work(token, project)));
      await rate(lanes, (token) => work(token, project), 1.5);
      return rate(lanes, (token) => work(token, project));
    },
  };
}

const skippingSession = (token, project) => token.session(project, 'Echo', SKIP);
const echo = (token, project) => token.call(project, 'Echo', SKIP);

export const AGENT_CASES = [
  onFourTokens('Sessions (reserve, call, release), 4 at a time', {}, (token, project) =>
    token.session(project, 'Echo'),
  ),
  onFourTokens('  with skipNpmInstall', {}, skippingSession),
  onFourTokens('  with skipNpmInstall, Stride in shared mode', { settings: SHARED }, skippingSession),
  onFourTokens('  with skipNpmInstall and 5,000 source files', { files: 'manySources' }, skippingSession),
  {
    rows: [['Reserve and first call on an idle agent, skipNpmInstall', 'ms']],
    async run({ agent, grid, projects }) {
      const [project, [token]] = [grid.addProject(projects.usual), (await agent()).tokens];
      await skippingSession(token, project);
      return medianOf(15, async () => {
        await sleep(200);
        const ms = await timeMs(() => token.reserve().then(() => echo(token, project)));
        await token.release();
        return ms;
      });
    },
  },
  onFourTokens('Calls inside 4 open sessions', { inSession: true }, echo),
  onFourTokens('  with JWT', { inSession: true, settings: JWT }, echo),
  onFourTokens('Calls returning a 1 MiB attachment', { inSession: true }, async (token, project) => {
    assert.ok((await token.call(project, 'Attach', SKIP)).attachments[0].hexContent === ATTACHMENT);
  }),
  {
    rows: [
      ['A new project on 8 tokens at once', 'ms'],
      ['Disk after that', 'MB'],
      ['A new version with unchanged dependencies, on 8 tokens', 'ms'],
    ],
    async run({ agent, grid, projects, directory }) {
      const { tokens } = await agent();
      const firstCalls = async (files) => {
        const project = grid.addProject(files);
        await sleep(300);
        const ms = await timeMs(() =>
          Promise.all(tokens.map((token) => token.reserve().then(() => token.call(project, 'UseDependency')))),
        );
        await Promise.all(tokens.map((token) => token.release()));
        return ms;
      };
      const coldMs = await firstCalls(projects.usual);
      const diskMb = parseInt(execFileSync('du', ['-sk', directory], { encoding: 'utf8' })) / 1024;
      return [coldMs, diskMb, await firstCalls({ ...projects.usual, 'changed.txt': 'new' })];
    },
  },
  {
    rows: [['First call of a project with 5,000 source files', 'ms']],
    async run({ agent, grid, projects }) {
      const [project, [token]] = [grid.addProject(projects.manySources), (await agent()).tokens];
      return timeMs(() => token.reserve().then(() => echo(token, project)));
    },
  },
  {
    rows: [['Memory of 1,000 open sessions in shared mode, all processes', 'MB']],
    peer: 'none',
    once: true,
    async run({ agent, grid, projects }) {
      const [project, { tokens, pid }] = [grid.addProject(projects.usual), await agent({ ...SHARED, capacity: 1_000 })];
      await Promise.all(tokens.map((token) => token.reserve().then(() => echo(token, project))));
      await rate(tokens, (token) => echo(token, project));
      return [pid, ...descendantsOf(pid)].reduce((sum, one) => sum + memoryMb(one), 0);
    },
  },
  {
    rows: CALL_COUNTS.map((count) => [`Agent memory after ${count.toLocaleString('en')} calls`, 'MB']),
    peer: 'none',
    once: true,
    async run({ agent, grid, projects }) {
      const [project, { tokens, pid }] = [grid.addProject(projects.usual), await agent({ capacity: 4 })];
      await Promise.all(tokens.map((token) => token.reserve()));
      const figures = [];
      let count = 0;
      for (const total of CALL_COUNTS) {
        const callOn = async (token) => {
          while (count++ < total) await echo(token, project);
        };
        figures.push(await Promise.all(tokens.map(callOn)).then(() => memoryMb(pid)));
      }
      return figures;
    },
  },
];
