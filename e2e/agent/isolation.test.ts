// What sessions do not see of each other. F22, F24 and so on number the fault cases.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { findFiles } from '../support/files.ts';
import { GREET, installsOf, withGreet } from './greet-project.ts';

describe('isolation', () => {
  test('F22 one session may use two projects, each with a session of its own', async ({ grid, startAgent }) => {
    const [first, second] = [grid.addProject(BASICS), grid.addProject(`${BASICS} // another`)];
    const session = await (await startAgent()).reserve(first);
    const counts = [];
    for (const project of [first, second, first])
      counts.push((await session.call('Count', {}, { project })).payload.count);
    expect(counts).toEqual([1, 1, 2]);
  });

  test('F24 a new session sees no globals or session values of the last', async ({ grid, startAgent }) => {
    const agent = await startAgent();
    const project = grid.addProject(`exports.K = (i, output, session) => {
      output.send({ seen: [globalThis.mark, process.env.MARK, session.get('mark'), session.mark].filter(Boolean) });
      globalThis.mark = process.env.MARK = session.mark = 'x';
      session.set('mark', 'x');
    };`);
    for (let count = 0; count < 4; count++) {
      const session = await agent.reserve(project);
      expect((await session.call('K')).payload).toEqual({ seen: [] });
      await session.release();
    }
  });

  test('F25 each session starts from the project as shipped, and its writes go at release', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const source = `${GREET} exports.Vandal = (input, output) => {
      output.add('found', ['note.txt', 'node_modules/.cache'].filter((file) => fs.existsSync(file)));
      fs.mkdirSync('node_modules/.cache');
      fs.writeFileSync('node_modules/.cache/note.txt', '');
      fs.writeFileSync('note.txt', '');
      fs.writeFileSync('keywords/k.js', 'throw new Error("edited")');
    };`;
    const project = grid.addProject(withGreet({}, { 'keywords/k.js': source }));
    for (let count = 0; count < 3; count++) {
      const session = await agent.reserve(project);
      expect(await session.call('Vandal')).toMatchObject({ error: undefined, payload: { found: [] } });
      await session.release();
    }
    await expect.poll(() => findFiles(dir, /note\.txt$/)).toEqual([]);
    expect(installsOf(agent)).toBe(1);
  });

  test('sessions at once have directories of their own, and an untouched one is used again', async ({
    grid,
    startAgent,
  }) => {
    const [agent, project] = [await startAgent(), grid.addProject(BASICS)];
    const round = async () => {
      const sessions = await Promise.all([0, 1].map((index) => agent.reserve(project, index)));
      const directories = await Promise.all(sessions.map(async (session) => (await session.call('Pid')).payload.cwd));
      await Promise.all(sessions.map((session) => session.release()));
      expect(directories[0]).not.toBe(directories[1]);
      return directories;
    };
    const all = [];
    for (let count = 0; count < 5; count++) all.push(...(await round()));
    expect(new Set(all).size).toBeLessThan(6);
  });

  test('shared packages are read-only, and one that is changed all the same is installed again', async ({
    grid,
    startAgent,
  }) => {
    const source = `${GREET} exports.Tamper = (input, output) => {
      const file = require.resolve('greet');
      output.add('writable', (fs.statSync(file).mode & 0o222) !== 0);
      fs.chmodSync(file, 0o644);
      fs.writeFileSync(file, 'module.exports = "tampered"');
    };`;
    const project = grid.addProject(withGreet({}, { 'keywords/k.js': source }));
    let agent = await startAgent();
    expect((await agent.token(project).call('Tamper')).payload).toEqual({ writable: false });
    expect((await agent.token(project).call('Greet')).payload).toEqual({ said: 'hello 1.1' });
    await agent.token(project).call('Tamper');
    agent.child.kill('SIGKILL');
    agent = await startAgent();
    expect((await agent.token(project).call('Greet')).payload).toEqual({ said: 'hello 1.1' });
  });

  test("a scoped package's command runs, and a local dependency is the session's own copy", async ({ callOnce }) => {
    const source = `exports.K = (input, output) => output.send({
      said: String(require('child_process').execSync('node_modules/.bin/shout')),
      lib: require('path').relative(process.cwd(), require.resolve('@my/lib')),
    });`;
    const manifest = { dependencies: { '@tools/shout': '1.0.0', '@my/lib': 'file:lib' } };
    const { payload } = await callOnce(
      withGreet(manifest, { 'keywords/k.js': source, 'lib/package.json': {}, 'lib/index.js': '' }),
      'K',
    );
    expect(payload).toEqual({ said: 'HEY\n', lib: path.join('lib', 'index.js') });
  });
});

describe('the directory of a large project', () => {
  const large = (text) => ({
    ...Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`data/${index}.txt`, text])),
    'keywords/k.js': `${BASICS} exports.K = (input, output) => {
      const { ino, ctimeMs } = fs.statSync('data/0.txt');
      output.send({ file: ino + ' ' + ctimeMs, text: fs.readFileSync('data/0.txt', 'utf8') });
      if (input.text) fs.writeFileSync('data/0.txt', input.text);
    };`,
  });
  /** As a local run does: one agent for one session. */
  const runOnce = async (startAgent, project, input) => {
    const agent = await startAgent();
    const session = await agent.reserve(project);
    const { payload } = await session.call('K', input);
    await session.release();
    agent.child.kill('SIGTERM');
    await agent.ended;
    return payload;
  };

  test('is used again after a restart, unless it was changed or the project was', async ({ dir, grid, startAgent }) => {
    const project = grid.addProject(large('shipped'));
    const parked = () => findFiles(dir, /content\/data\/0\.txt$/);
    await runOnce(startAgent, project);
    const kept = parked()
      .map((file) => fs.statSync(file))
      .map(({ ino, ctimeMs }) => `${ino} ${ctimeMs}`);
    expect(kept).toContain((await runOnce(startAgent, project, { text: 'by a session' })).file);
    expect((await runOnce(startAgent, project)).text).toBe('shipped');
    for (const file of parked()) fs.writeFileSync(file, 'by hand');
    expect((await runOnce(startAgent, project)).text).toBe('shipped');
    expect((await runOnce(startAgent, grid.addProject(large('edited')))).text).toBe('edited');
    expect(new Set(parked().map((file) => fs.readFileSync(file, 'utf8')))).toEqual(new Set(['edited']));
  });
});
