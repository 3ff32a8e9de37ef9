// The agent on a real filesystem of 8 MB, mounted in a namespace of its own so that no privilege is needed.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { findFiles } from '../support/files.ts';
import { canMount, withSmallDisk } from '../support/small-disk.ts';

const MB = 2 ** 20;

async function onSmallDisk(dir, startAgent, minFreeDiskMb = 0) {
  const prefix = withSmallDisk(`${dir}/work`);
  const agent = await startAgent({ workingDir: 'work', fileManagerConfiguration: { minFreeDiskMb } }, { prefix });
  const disk = `/proc/${agent.pid}/root${dir}/work`;
  return { agent, disk, occupy: (megabytes) => fs.writeFileSync(`${disk}/other`, Buffer.alloc(megabytes * MB)) };
}

describe.runIf(canMount)('a full disk', () => {
  test.for([
    ['F89 during a download', () => randomBytes(2 * MB), 7],
    ['F90 while the project is unpacked', () => Buffer.alloc(2 * MB), 7],
    ["F90 while the session's copy is made", () => Buffer.alloc(2 * MB), 5],
  ])(
    '%s is named, leaves no partial file, and passes once space is freed',
    async ([, content, megabytes], { dir, grid, startAgent }) => {
      const { agent, disk, occupy } = await onSmallDisk(dir, startAgent);
      const source = "exports.K = (i, output) => output.add('size', require('fs').statSync('data').size);";
      const token = agent.token(grid.addProject({ 'keywords/k.js': source, data: content() }));
      occupy(megabytes);
      expect((await token.call('K')).error).toMatch(/^The disk of .* is full\. .*\[DISK_FULL\]$/);
      expect(findFiles(disk, /\/data$/).filter((file) => fs.statSync(file).size < 2 * MB)).toEqual([]);
      occupy(0);
      expect((await token.call('K')).payload).toEqual({ size: 2 * MB });
    },
  );

  test('F91 makes the agent not ready, until the session that filled it is released', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const { agent } = await onSmallDisk(dir, startAgent);
    const project = grid.addProject(`${BASICS} exports.Fill = () => fs.writeFileSync('huge', Buffer.alloc(9e6));`);
    const session = await agent.reserve(project);
    expect((await session.call('Fill')).error).toContain('ENOSPC');
    expect(await agent.request('/registered')).toEqual({ status: 500, text: 'Agent has no disk space left' });
    await session.release();
    await expect.poll(() => agent.request('/registered')).toMatchObject({ status: 200 });
    expect((await agent.token(project, 1).call('Echo')).error).toBeUndefined();
  });

  test.for([0, 3])(
    'is no outage with minFreeDiskMb %i: ten times its size passes through',
    async (minFreeDiskMb, { dir, grid, startAgent }) => {
      const { agent, disk } = await onSmallDisk(dir, startAgent, minFreeDiskMb);
      for (let version = 0; version < 40; version++) {
        const project = grid.addProject({ 'keywords/k.js': BASICS, data: randomBytes(0.7 * MB) });
        expect((await agent.token(project).call('Echo')).error).toBeUndefined();
      }
      // The last project's session directories come on top of what the cache keeps free.
      await expect
        .poll(() => fs.statfsSync(disk).bavail * fs.statfsSync(disk).bsize)
        .toBeGreaterThanOrEqual((minFreeDiskMb - 1.5) * MB);
    },
  );
});
