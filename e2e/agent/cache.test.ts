// The agent's cache. F51, F82 and so on number the fault cases.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { findFiles } from '../support/files.ts';
import { until } from '../support/processes.ts';

const FILES = { 'package.json': {}, 'keywords/k.js': BASICS };
const cacheEntries = (dir) => findFiles(dir, /stride-cache-v1\/\w{20}$/);

describe('the cache', () => {
  test.for([
    ['the cache', /filemanager$/],
    ['one prepared file', /stride-cache-v1\/\w+\/keywords\/keywords\.js$/],
    ['the session folders', /stride-sessions$/],
  ])('F51 deleting %s under a running agent is a miss', async ([, pattern], { dir, grid, startAgent }) => {
    const token = (await startAgent()).token(grid.addProject(BASICS));
    await token.call('Echo');
    await sleep(300);
    fs.rmSync(findFiles(dir, pattern)[0], { recursive: true });
    expect((await token.call('Echo')).error).toBeUndefined();
  });

  test('it lives in workingDir or in its own path, and survives a restart', async ({ dir, grid, startAgent }) => {
    const project = grid.addProject(BASICS);
    for (const settings of [
      { workingDir: 'work' },
      { workingDir: 'other', fileManagerConfiguration: { path: 'work/filemanager' } },
    ]) {
      const agent = await startAgent(settings);
      expect((await agent.token(project).call('Echo')).error).toBeUndefined();
      agent.child.kill('SIGKILL');
    }
    expect([
      project.downloads,
      cacheEntries(path.join(dir, 'work/filemanager')).length,
      cacheEntries(dir).length,
    ]).toEqual([1, 2, 2]);
  });

  test('after a kill at any point of a first call, the next agent runs the whole project', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const many = Object.fromEntries(Array.from({ length: 400 }, (_, index) => [`data/${index}.txt`, String(index)]));
    const source = "exports.K = (i, output) => output.add('files', require('fs').readdirSync('data').length);";
    const stages = [
      /stride-cache-v1\/\w{20}$/,
      /\w{20}\/content$/,
      /\w{20}\.json$/,
      /cache-v1.*\/data\/100\.txt$/,
      /cache-v1.*\/data\/399\.txt$/,
      /session-\w+\/data\/1\.txt$/,
    ];
    for (const [index, stage] of stages.entries()) {
      const [project, settings] = [
        grid.addProject({ 'keywords/k.js': source, ...many }),
        { workingDir: `work-${index}` },
      ];
      const doomed = await startAgent(settings);
      doomed
        .token(project)
        .call('K')
        .catch(() => {});
      while (findFiles(path.join(dir, settings.workingDir), stage).length === 0) await sleep(0);
      doomed.child.kill('SIGKILL');
      expect((await (await startAgent(settings)).token(project).call('K')).payload).toEqual({ files: 400 });
      await expect.poll(() => cacheEntries(path.join(dir, settings.workingDir))).toHaveLength(2);
    }
  });

  test('F82 an open session keeps its files past every idle time, and with a time to live of 0 they go at release', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent({
      npmProjectWorkspaceCleanupIdleTimeMs: 0,
      fileManagerConfiguration: { cleanupTimeToLiveMinutes: 0, cleanupFrequencyMinutes: 0.001 },
    });
    const session = await agent.reserve(grid.addProject({ ...FILES, 'data.txt': 'here' }));
    await session.call('Echo');
    await sleep(500);
    expect([(await session.call('Read', { file: 'data.txt' })).payload, cacheEntries(dir).length]).toEqual([
      { text: 'here' },
      1,
    ]);
    await session.release();
    await expect.poll(() => [...cacheEntries(dir), ...findFiles(dir, /data\.txt$/)]).toEqual([]);
  });

  test.for([
    [{ enableCleanup: true }, 0],
    [{ enableCleanup: false }, 1],
  ])(
    'F92 with %j, idle time leaves %i of a download and its project',
    async ([cleanup, left], { dir, grid, startAgent }) => {
      const agent = await startAgent({
        npmProjectWorkspaceCleanupIdleTimeMs: 600,
        fileManagerConfiguration: { ...cleanup, cleanupTimeToLiveMinutes: 0.002 },
      });
      await agent.token(grid.addProject(BASICS)).call('Echo');
      await until(() => findFiles(dir, /keywords\.js$/).length === 0);
      await expect.poll(() => cacheEntries(dir)).toHaveLength(left);
    },
  );

  test('F92 maxSizeMb evicts old versions, prepared projects included, and spares the one in use', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent({ fileManagerConfiguration: { maxSizeMb: 3.5 } });
    const version = (number) => grid.addProject({ ...FILES, 'data.txt': String(number).repeat(2 ** 20) });
    const kept = await agent.reserve(version(0), 1);
    await kept.call('Echo');
    for (let number = 1; number <= 6; number++)
      expect((await agent.token(version(number)).call('Echo')).error).toBeUndefined();
    const prepared = () => findFiles(dir, /cache-v1\/\w+\/data\.txt$/).map((file) => fs.readFileSync(file, 'utf8')[0]);
    await expect.poll(() => prepared().toSorted()).toEqual(['0', '5', '6']);
  });

  test('idle shared workers are ended when their projects keep the cache over its limit', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent({ agentForker: { enabled: false }, fileManagerConfiguration: { maxSizeMb: 1.5 } });
    for (let number = 1; number <= 4; number++) {
      await agent.token(grid.addProject({ ...FILES, 'data.txt': String(number).repeat(2 ** 20) })).call('Echo');
    }
    await expect.poll(() => findFiles(dir, /cache-v1\/\w+\/data\.txt$/)).toHaveLength(1);
  });

  test('F93 a second agent in the same directory is refused, and the first goes on', async ({
    grid,
    launch,
    startAgent,
  }) => {
    const first = await startAgent();
    const token = first.token(grid.addProject(BASICS));
    await token.call('Echo');
    expect(await launch().ended).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`filemanager is in use by process ${first.pid}`),
    });
    const ownCache = launch({ fileManagerConfiguration: { path: 'other' } });
    expect(await ownCache.ended).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`stride-sessions is in use by process ${first.pid}`),
    });
    expect((await token.call('Echo')).error).toBeUndefined();
  });

  test("F96 a start removes a killed agent's session directories", async ({ dir, grid, startAgent }) => {
    const settings = { agentForker: { workingDirectory: 'forked' } };
    const agent = await startAgent(settings);
    const { cwd } = (await (await agent.reserve(grid.addProject(BASICS))).call('Pid')).payload;
    expect(cwd).toContain(path.join(dir, 'forked'));
    agent.child.kill('SIGKILL');
    await startAgent(settings);
    await expect.poll(() => fs.existsSync(cwd)).toBe(false);
  });
});
