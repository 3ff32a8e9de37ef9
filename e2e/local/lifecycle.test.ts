import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { call, packageOf, test, testCase, trace, waiting } from '../support/cli-fixture.ts';
import { findFiles } from '../support/files.ts';
import { descendantsOf, isAlive, until } from '../support/processes.ts';
import { startRegistry } from '../support/servers.ts';

const pidsIn = (line) => line.split(' ').map(Number);
const throwAwayDirectories = (user) => findFiles(user.workDir, /throw-away$/);

test('one agent serves all plans, and nothing is left at the end', async ({ user }) => {
  user.write(packageOf({ A: testCase(call('Pids')), B: testCase(call('Pids')) }));
  await user.execute();
  const [[agentA, workerA], [agentB, workerB]] = user.trace().map(pidsIn);
  expect(agentA).toBe(agentB);
  expect(workerA).not.toBe(workerB);
  expect([agentA, workerA, workerB].filter(isAlive)).toEqual([]);
  expect(throwAwayDirectories(user)).toEqual([]);
  expect(fs.statSync(path.join(user.workDir, 'stride')).mode & 0o777).toBe(0o700);
});

test.for([
  ['SIGKILL', 'was killed by SIGKILL'],
  ['SIGSTOP', 'stopped answering'],
])('an agent that gets %s is replaced, with its last output as a warning', async ([signal, how], { user }) => {
  const keywords = `exports.Harm = async () => { process.kill(process.ppid, '${signal}'); await sleep(60_000); };`;
  const harmed = { testCase: { children: [call('Pids'), call('Harm')], after: { steps: [trace('after')] } } };
  user.write(packageOf({ Harmed: harmed, Next: testCase(call('Pids')) }, keywords));
  const run = await user.execute();
  expect(run.stderr).toMatch(
    new RegExp(`^Warning: The Node.js agent ${how}\\..*Its last output:\n.*The agent listens at`),
  );
  expect(run.stdout).toMatch(new RegExp(`^TECHNICAL_ERROR Harmed.*The agent ${how}.*^PASSED Next`, 'ms'));
  const [first, after, second] = user.trace();
  expect(after).toBe('after');
  expect(pidsIn(first)[0]).not.toBe(pidsIn(second)[0]);
  expect(pidsIn(first).filter(isAlive)).toEqual([]);
});

test('users waiting for a token go on with the new agent when the old one dies', async ({ user }) => {
  const keywords = `exports.Work = async (input, output, session, { userId }) => {
    if (userId === '1') { process.kill(process.ppid, 'SIGKILL'); await sleep(60_000); }
    trace(userId);
  };`;
  user.write(packageOf({ Load: { threadGroup: { users: 4, children: [call('Work')] } } }, keywords));
  const run = await user.execute(['--localAgentMaxTokens=1']);
  expect(run.stdout).toContain('Work: 1 TECHNICAL_ERROR, 3 PASSED');
  expect(user.trace().toSorted()).toEqual(['2', '3', '4']);
});

test.for([
  [
    'console.log("loading slowly"); for (;;);',
    /did not connect within 1 s.*--localAgentStartTimeout.*Its last output:\n.*loading slowly/,
  ],
  [
    'console.error("no luck"); process.exit(7);',
    /exited with code 7 before it had connected\. Its last output:\n.*no luck/,
  ],
])('an agent that does not start fails the plan with what it printed: %s', async ([code, message], { user }) => {
  user.write(
    packageOf({ Plan: testCase(call('Echo')) }, '', {
      'hook.cjs': `if (process.argv[1].includes('local-agent')) { ${code} }`,
    }),
  );
  const run = await user.execute(['--localAgentStartTimeout=1'], {
    env: { NODE_OPTIONS: `--require ${path.join(user.dir, 'hook.cjs')}` },
  });
  expect(run).toMatchObject({ code: 1, stdout: expect.stringMatching(message) });
});

const INTERRUPTIBLE = (file) =>
  packageOf(
    {
      First: {
        threadGroup: {
          iterations: 100,
          children: [call('Open'), call('WaitFor', { file }), trace('never')],
          afterThread: { steps: [trace('afterThread')] },
          after: { steps: [trace('after')] },
        },
      },
      Second: testCase(trace('never')),
    },
    "exports.Open = (input, output, session) => session.set('browser', { close: () => trace('released') });",
  );

test.for(['SIGINT', 'SIGTERM'])(
  '%s awaits the running keyword, runs after blocks and releases sessions',
  async (signal, { user }) => {
    const file = path.join(user.root, 'go');
    user.write(INTERRUPTIBLE(file));
    const run = user.begin([], { detached: true });
    await waiting(user);
    // A terminal signals the whole foreground group.
    process.kill(-run.pid, signal);
    await run.printed(/Interrupted: waiting for running keywords/);
    fs.writeFileSync(file, '');
    expect((await run.ended).code).toBe(130);
    expect(user.trace()).toEqual(['waiting', 'afterThread', 'released', 'after']);
    expect(run.stdout).toContain('2 plans: 1 INTERRUPTED, 1 not started');
    expect(throwAwayDirectories(user)).toEqual([]);
  },
);

test('a second Ctrl-C stops a keyword that would not end, and still cleans up', async ({ user }) => {
  user.write(INTERRUPTIBLE(path.join(user.root, 'never')));
  const run = user.begin();
  await waiting(user);
  run.child.kill('SIGINT');
  await run.printed(/Interrupted/);
  await sleep(400);
  run.child.kill('SIGINT');
  expect((await run.ended).code).toBe(130);
  expect(user.trace().toSorted()).toEqual(['after', 'afterThread', 'released', 'waiting']);
});

test.for([
  ['the command', (run) => [run.pid]],
  ['the command and its agent', (run, agent) => [run.pid, agent]],
])('SIGKILL of %s leaves no process, not a busy worker and not a daemon', async ([, victims], { user }) => {
  const keywords = `exports.Spin = () => {
    const daemon = require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
    trace([process.ppid, process.pid, daemon.pid].join(' '));
    for (;;);
  };`;
  user.write(packageOf({ Plan: testCase(call('Spin')) }, keywords));
  const run = user.begin();
  const pids = pidsIn(await until(() => user.trace()[0]));
  const all = descendantsOf(run.pid);
  expect(all).toEqual(expect.arrayContaining(pids));
  for (const pid of victims(run, pids[0])) process.kill(pid, 'SIGKILL');
  await expect.poll(() => all.filter(isAlive)).toEqual([]);
});

test('SIGKILL during an install leaves no process, and the next run installs afresh', async ({ user }) => {
  const script = `const fs = require('fs'); fs.appendFileSync(process.env.TRACE, 'installing\\n'); if (process.env.HANG) setInterval(() => {}, 1000); else fs.writeFileSync('built', '');`;
  const files = {
    'project/package.json': { scripts: { postinstall: 'node install.js' } },
    'project/install.js': script,
  };
  user.write(packageOf({ Plan: testCase(call('Check')) }, 'exports.Check = () => fs.accessSync("built");', files));
  const run = user.begin([], { env: { HANG: '1' } });
  await until(() => user.trace()[0]);
  const all = descendantsOf(run.pid);
  run.child.kill('SIGKILL');
  await expect.poll(() => all.filter(isAlive)).toEqual([]);
  expect((await user.execute()).code).toBe(0);
});

test("two runs at once both pass, and a killed run's directory is swept but a live one's never", async ({ user }) => {
  const file = path.join(user.root, 'go');
  user.write(packageOf({ Wait: testCase(call('WaitFor', { file }), call('Echo')), Quick: testCase(call('Echo')) }));
  const runs = [];
  for (let count = 1; count <= 3; count++) {
    runs.push(user.begin(['--includePlans=Wait']));
    await waiting(user, count);
  }
  const [live, ...killed] = runs;
  const [liveDirectory] = throwAwayDirectories(user);
  const leftovers = killed.flatMap((run) => descendantsOf(run.pid));
  for (const run of killed) run.child.kill('SIGKILL');
  await until(() => !leftovers.some(isAlive));
  expect(throwAwayDirectories(user)).toHaveLength(3);

  // Suspended, as by Ctrl-Z, it is still alive.
  live.child.kill('SIGSTOP');
  expect((await user.execute(['--includePlans=Quick'])).code).toBe(0);
  expect(throwAwayDirectories(user)).toEqual([liveDirectory]);
  live.child.kill('SIGCONT');
  fs.writeFileSync(file, '');
  expect(await live.ended).toMatchObject({ code: 0, stderr: '' });
});

test('runs started at the same moment all pass', async ({ user }) => {
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  const runs = await Promise.all([1, 2, 3, 4].map(() => user.execute()));
  expect(runs.map(({ code, stderr }) => [code, stderr])).toEqual(Array.from(runs, () => [0, '']));
});

test('dependencies are installed once, kept between runs and edits, and installed again if damaged', async ({
  user,
  onTestFinished,
}) => {
  const registry = await startRegistry({ 'greet@1.0.0': { 'index.js': 'module.exports = "hello"' } });
  onTestFinished(registry.close);
  const files = { 'project/package.json': { dependencies: { greet: '1.0.0' } }, 'project/.npmrc': registry.npmrc };
  const runWith = async (suffix) => {
    user.write(
      packageOf(
        { Plan: testCase(call('Greet')) },
        `exports.Greet = () => trace(require('greet') + '${suffix}');`,
        files,
      ),
    );
    const { stderr } = await user.execute(['--verbose', '--localAgentWorkDir', path.join(user.root, 'work')]);
    return [/Downloaded/.test(stderr), /Installing/.test(stderr)];
  };
  expect(await runWith('!')).toEqual([true, true]);
  expect(await runWith('!')).toEqual([false, false]);
  expect(await runWith('?')).toEqual([true, false]);
  fs.rmSync(findFiles(path.join(user.root, 'work'), /greet\/index\.js$/)[0]);
  expect(await runWith('?')).toEqual([false, true]);
  expect(user.trace()).toEqual(['hello!', 'hello!', 'hello?', 'hello?']);
  expect(fs.existsSync(path.join(user.dir, 'project/node_modules'))).toBe(false);
  expect(fs.existsSync(user.workDir)).toBe(false);
});

test('an edit that keeps the size and the modification time is noticed', async ({ user }) => {
  const file = path.join(user.dir, 'project/keywords/keywords.js');
  for (const text of ['a', 'b']) {
    user.write(packageOf({ Plan: testCase(call('Say')) }, `exports.Say = () => trace('${text}');`));
    fs.utimesSync(file, 1000, 1000);
    // Only a tree that has been still for two seconds is recognised by its listing.
    await sleep(2_100);
    await user.execute();
  }
  expect(user.trace()).toEqual(['a', 'b']);
});

test('a work directory that others can write is not used', async ({ user }) => {
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  fs.mkdirSync(path.join(user.workDir, 'stride'), { recursive: true });
  for (const folder of [user.workDir, path.join(user.workDir, 'stride')]) fs.chmodSync(folder, 0o777);
  expect((await user.execute()).code).toBe(0);
  expect(findFiles(user.workDir, /slot/)).toEqual([]);
  expect(await user.execute([`--localAgentWorkDir=${user.workDir}`])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('can be written by other users'),
  });
});

test('the grid and the agent listen on loopback, refuse callers without the secret, and keep it from keywords', async ({
  user,
}) => {
  const file = path.join(user.root, 'go');
  user.write(packageOf({ Plan: testCase(call('WaitFor', { file })) }));
  const run = user.begin(['--verbose']);
  await waiting(user);
  const [, grid] = await run.printed(/grid listens at (http:\/\/127\.0\.0\.1:\d+)/);
  const [, agent] = await run.printed(/agent listens at (http:\/\/127\.0\.0\.1:\d+)/);
  expect((await fetch(`${grid}/grid/register`, { method: 'POST' })).status).toBe(401);
  expect((await fetch(`${agent}/token/list`)).status).toBe(401);
  const onDisk = findFiles(user.workDir, /./).filter((name) => fs.statSync(name).isFile());
  expect(onDisk.filter((name) => fs.readFileSync(name, 'utf8').includes('jwtSecretKey'))).toEqual([]);
  fs.writeFileSync(file, '');
  expect((await run.ended).code).toBe(0);
});
