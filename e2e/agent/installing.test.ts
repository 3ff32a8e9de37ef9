// Installing a project's dependencies. F12, F13 and so on number the fault cases.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { BASICS, test } from '../support/agent-fixture.ts';
import { findFiles, linesOf, zip } from '../support/files.ts';
import { isAlive } from '../support/processes.ts';
import { installsOf, lockOfGreet, registry, withGreet } from './greet-project.ts';

const SKIP = { properties: { skipNpmInstall: 'true' } };

describe('installing', () => {
  test('F12 locked versions are installed, dev dependencies too, and scripts run', async ({ grid, startAgent }) => {
    const manifest = {
      dependencies: undefined,
      devDependencies: { greet: '^1.0.0' },
      scripts: { postinstall: 'node -p "process.cwd()" > where' },
    };
    const session = await (
      await startAgent()
    ).reserve(grid.addProject(withGreet(manifest, { 'package-lock.json': lockOfGreet('devDependencies') })));
    expect(await session.call('Greet')).toMatchObject({ payload: { said: 'hello 1.0' }, attachments: [] });
    // An absolute path that a script has embedded is still there.
    expect(fs.existsSync((await session.call('Read', { file: 'where' })).payload.text.trim())).toBe(true);
  });

  test("a stack names a package's files from the project's root", async ({ callOnce }) => {
    const files = withGreet(
      { dependencies: { thrower: '1.0.0' } },
      { 'keywords/k.js': "exports.K = () => require('thrower')();" },
    );
    expect((await callOnce(files, 'K')).logs['exception.log']).toMatch(/[( ]node_modules\/thrower\/index.js:1:/);
  });

  test('F13 one content is prepared once, whatever its tokens and ids', async ({ dir, grid, startAgent }) => {
    const agent = await startAgent();
    const files = withGreet({ scripts: { postinstall: `echo ran >> ${dir}/installs` } });
    const versions = ['1', '2'].map((version) => grid.addProject(files, { id: 'same', version }));
    const results = await Promise.all(
      [0, 1, 2, 3].map(async (index) => (await agent.reserve(versions[index % 2], index)).call('Greet')),
    );
    expect(results.map(({ payload }) => payload.said)).toEqual(Array.from(results, () => 'hello 1.1'));
    expect([linesOf(`${dir}/installs`).length, findFiles(dir, /greet\/index\.js$/).length]).toEqual([1, 1]);
  });

  test('a new version reuses dependencies only when manifest, lock and .npmrc are equal and nothing is local', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const installsAfter = async (files) => {
      expect((await agent.token(grid.addProject(files)).call('Greet')).error).toBeUndefined();
      return installsOf(agent);
    };
    const local = (text) =>
      withGreet(
        { dependencies: { greet: 'file:./greet' } },
        { 'greet/package.json': {}, 'greet/index.js': `module.exports = '${text}'` },
      );
    expect(await installsAfter(withGreet())).toBe(1);
    expect(await installsAfter(withGreet({}, { 'new.txt': '' }))).toBe(1);
    expect(await installsAfter(withGreet({}, { 'package-lock.json': lockOfGreet() }))).toBe(2);
    expect(await installsAfter(withGreet({}, { '.npmrc': `${registry.npmrc}fund=false` }))).toBe(3);
    expect([await installsAfter(local('a')), await installsAfter(local('b'))]).toEqual([4, 5]);
  });

  test("a dependency's install script sees and may write each version's own files", async ({ grid, startAgent }) => {
    const agent = await startAgent();
    for (const schema of ['one', 'two']) {
      const session = await agent.reserve(
        grid.addProject(withGreet({ dependencies: { generator: '1.0.0' } }, { 'schema.txt': schema })),
      );
      const read = async (file) => (await session.call('Read', { file })).payload.text;
      expect([await read('node_modules/generator/client.txt'), await read('made.txt')]).toEqual([schema, 'made\n']);
    }
  });

  test('an install that left dev dependencies out is not reused by an agent that wants them', async ({
    grid,
    startAgent,
  }) => {
    const project = grid.addProject(withGreet({ dependencies: undefined, devDependencies: { greet: '1.0.0' } }));
    const production = await startAgent({}, { env: { NODE_ENV: 'production' } });
    expect((await production.token(project).call('Greet')).error).toContain("Cannot find module 'greet'");
    production.child.kill('SIGKILL');
    expect((await (await startAgent()).token(project).call('Greet')).payload).toEqual({ said: 'hello 1.0' });
  });

  test('F14 a lock file that disagrees is a warning, and in strict mode an error', async ({ grid, startAgent }) => {
    const project = grid.addProject(
      withGreet({ dependencies: { greet: '1.1.0' } }, { 'package-lock.json': lockOfGreet() }),
    );
    const lenient = await (await startAgent()).token(project).call('Greet');
    expect(lenient).toMatchObject({
      payload: { said: 'hello 1.1' },
      logs: { 'warnings.log': expect.stringContaining('disagree on greet@1.1.0') },
    });
    const strict = await (
      await startAgent({ workingDir: 'strict', npm: { strictLockFile: true } })
    )
      .token(project)
      .call('Greet');
    expect(strict.error).toContain('disagree on greet@1.1.0, and npm.strictLockFile is set');
  });

  test('F15 skipNpmInstall uses the shipped node_modules, and does not pass for an install later', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const project = grid.addProject(withGreet({}, { 'node_modules/greet/index.js': 'module.exports = "shipped"' }));
    expect([(await agent.token(project).call('Greet', {}, SKIP)).payload.said, installsOf(agent)]).toEqual([
      'shipped',
      0,
    ]);
    expect((await agent.token(project).call('Greet')).payload.said).toBe('hello 1.1');
  });

  test('F16 a project that needs pnpm is told so', async ({ callOnce }) => {
    const { error } = await callOnce(
      withGreet({ packageManager: 'pnpm@9.0.0', dependencies: { greet: 'workspace:*' } }),
      'Greet',
    );
    expect(error).toContain('The dependency greet@workspace:* needs pnpm or Yarn, which are not supported.');
  });

  test('F17 no package.json needs no install, and a malformed one is named with its position', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    expect((await agent.token(grid.addFile(zip({ 'keywords/k.js': BASICS }))).call('Echo')).error).toBeUndefined();
    const malformed = agent.token(grid.addProject({ 'package.json': '{\n  "name": "a",\n}', 'keywords/k.js': BASICS }));
    for (const options of [{}, SKIP])
      expect((await malformed.call('Echo', {}, options)).error).toMatch(
        /^package.json:3:1 of the keyword project is not valid JSON/,
      );
  });

  test('F18 a project that asks for another Node runs, with a warning', async ({ callOnce }) => {
    const { logs, error } = await callOnce(
      { 'package.json': { engines: { node: '>=999' } }, 'keywords/k.js': BASICS },
      'Echo',
    );
    expect([error, logs['warnings.log']]).toEqual([
      undefined,
      `package.json asks for Node.js >=999, but the agent runs on ${process.version}.`,
    ]);
  });

  test('F52 a failed install gives its cause, and the next call of the session installs again', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const files = {
      'package.json': { scripts: { postinstall: 'node i.js' } },
      'i.js': `if (!require('fs').existsSync('${dir}/ok')) { console.error('no licence'); process.exit(4); }`,
      'keywords/k.js': BASICS,
    };
    const session = await (await startAgent()).reserve(grid.addProject(files));
    expect(await session.call('Echo')).toMatchObject({
      error: expect.stringMatching(/^Unexpected error: npm install exited with code 4: no licence/),
      logs: { 'npm-install.log': expect.stringContaining('no licence') },
    });
    fs.writeFileSync(`${dir}/ok`, '');
    expect((await session.call('Echo')).error).toBeUndefined();
  });

  const slowInstall = (dir) => ({
    'package.json': { scripts: { postinstall: 'node i.js' } },
    'i.js': `const fs = require('fs'); fs.appendFileSync('${dir}/installs', process.pid + '\\n'); setInterval(() => fs.existsSync('${dir}/go') && process.exit(), 20);`,
    'keywords/k.js': BASICS,
  });

  test('F53 a call answers by its deadline during an install, which goes on for the next call', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const session = await (await startAgent()).reserve(grid.addProject(slowInstall(dir)));
    const { error } = await session.call('Sleep', { started: `${dir}/started` }, { timeoutMs: 1_000 });
    expect(error).toBe(
      'Keyword execution timed out after 900ms while preparing the keyword project (unpacking and npm install)',
    );
    fs.writeFileSync(`${dir}/go`, '');
    expect((await session.call('Echo')).error).toBeUndefined();
    expect([linesOf(`${dir}/installs`).length, fs.existsSync(`${dir}/started`)]).toEqual([1, false]);
  });

  test('F53 an install has a limit of its own, which ends its processes', async ({ dir, grid, startAgent }) => {
    const agent = await startAgent({ npm: { installTimeoutMs: 4_000 } });
    expect((await agent.token(grid.addProject(slowInstall(dir))).call('Echo')).error).toContain(
      'npm install did not end within 4000ms (npm.installTimeoutMs)',
    );
    await expect.poll(() => linesOf(`${dir}/installs`).map(isAlive)).toEqual([false]);
  });

  test('F54 a release during an install ends the call at once', async ({ dir, grid, startAgent }) => {
    const session = await (await startAgent()).reserve(grid.addProject(slowInstall(dir)));
    const call = session.call('Echo');
    await expect.poll(() => linesOf(`${dir}/installs`)).toHaveLength(1);
    expect((await session.release()).status).toBe(200);
    expect((await call).error).toBe('Keyword execution was interrupted: its token was released.');
  });
});
