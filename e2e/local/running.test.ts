import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { call, equals, packageOf, sequence, test, testCase, trace } from '../support/cli-fixture.ts';
import { zip } from '../support/files.ts';
import { ROOT, start } from '../support/processes.ts';

test('plans run in order, a failing one does not stop the rest, and the command exits with 1', async ({ user }) => {
  user.write(
    packageOf({
      First: testCase(trace('a')),
      Second: testCase(call('Fail'), trace('never')),
      Third: testCase(trace('c')),
    }),
  );
  const run = await user.execute();
  expect(user.trace()).toEqual(['a', 'c']);
  expect(run.stdout).toMatch(/^PASSED First.*^FAILED Second.*^PASSED Third.*^3 plans: 1 FAILED, 2 PASSED/ms);
  expect(run).toMatchObject({ code: 1, stderr: '' });
});

test("a plan's result is printed before the next plan ends", async ({ user }) => {
  const file = path.join(user.root, 'go');
  user.write(packageOf({ First: testCase(trace('a')), Second: testCase(call('WaitFor', { file })) }));
  const run = user.begin();
  await run.printed(/PASSED First/);
  fs.writeFileSync(file, '');
  expect((await run.ended).code).toBe(0);
});

test('each session has a process and state of its own, and is closed at its end', async ({ user }) => {
  const keywords = `
    let inModule = 0;
    exports.Open = (input, output, session) => session.set('browser', { close: () => trace('closed ' + input.name) });
    exports.Count = (input, output, session) => output.send({ inSession: (session.n = (session.n ?? 0) + 1), inModule: ++inModule });`;
  const count = (inSession, inModule) =>
    call('Count', {}, equals('inSession', inSession), equals('inModule', inModule));
  const inner = { session: { children: [call('Open', { name: 'inner' }), count('1', '1')] } };
  const outer = {
    testCase: {
      children: [call('Open', { name: 'outer' }), count('1', '1'), inner, count('2', '2')],
      after: { steps: [trace('after')] },
    },
  };
  user.write(packageOf({ Plan: outer }, keywords));
  expect(await user.execute()).toMatchObject({ code: 0 });
  expect(user.trace()).toEqual(['closed inner', 'closed outer', 'after']);
});

test('calls outside a session get an empty session each, and nothing carries to the next plan', async ({ user }) => {
  const keywords = `exports.Use = (input, output, session) => {
    trace([session.size, globalThis.plan ?? 'fresh'].join(' '));
    globalThis.plan = input.plan;
    session.set('thing', { close: () => trace('closed') });
  };`;
  user.write(
    packageOf(
      { A: sequence(call('Use', { plan: 'A' }), call('Use', { plan: 'A' })), B: sequence(call('Use')) },
      keywords,
    ),
  );
  expect((await user.execute()).code).toBe(0);
  expect(user.trace()).toEqual(['0 fresh', 'closed', '0 A', 'closed', '0 fresh', 'closed']);
});

test('an error that a keyword leaves behind fails its plan, with or without a session', async ({ user }) => {
  const keywords = `exports.Leave = (input, output, session) => session.set('x', { close() { throw new Error('stuck'); } });
    exports.Late = () => void setTimeout(() => { trace('thrown'); throw new Error('late'); }, 30);`;
  const paced = { sequence: { pacing: 1500, children: [call('Late')] } };
  user.write(
    packageOf(
      { Release: testCase(call('Leave')), Alone: sequence(call('Leave')), Stray: sequence(call('Echo'), paced) },
      keywords,
    ),
  );
  const { stdout } = await user.execute();
  expect(stdout).toContain('3 plans: 3 TECHNICAL_ERROR');
  expect(stdout).toContain("An error occurred while releasing the session: stuck (closing 'x')");
  expect(stdout).toContain("An uncaught exception occurred after the last keyword call: late (after 'Late')");
});

test('keywords get typed inputs, and the variables of the plan as properties', async ({ user }) => {
  const keywords = `exports.Show = (input, output, session, p) =>
    trace(JSON.stringify([input, p.userId, p.literationId, p.gcounter, p.previous, p.env, p.b, p.$keywordName, p.$keywordTimeout]));`;
  const input = { n: 1.5, yes: true, text: '${x}', none: null, map: { list: [1, null] } };
  user.write(
    packageOf({ Plan: { threadGroup: { children: [call('Echo', { id: 7 }), call('Show', input)] } } }, keywords),
  );
  await user.execute(['-ep', 'env=QA|b=x=y']);
  expect(JSON.parse(user.trace()[0])).toEqual([
    { ...input, none: '' },
    '1',
    '1',
    '1',
    '{"id":7}',
    'QA',
    'x=y',
    'Show',
    '180000',
  ]);
});

test('users beyond the tokens wait their turn, with a warning', async ({ user }) => {
  const keywords = `exports.Hold = async (input, output, session) => {
    trace('+');
    session.set('end', { close: () => trace('-') });
    await sleep(300);
  };`;
  user.write(packageOf({ Load: { threadGroup: { users: 5, children: [call('Hold')] } } }, keywords));
  const run = await user.execute(['--localAgentMaxTokens=2']);
  const open = user
    .trace()
    .map((_, at, all) => all.slice(0, at + 1).reduce((sum, sign) => sum + (sign === '+' ? 1 : -1), 0));
  expect([Math.max(...open), open.length, run.code]).toEqual([2, 10, 0]);
  expect(
    run.stderr.match(/Warning: The plan 'Load' needs more tokens than the agent's 2.*--localAgentMaxTokens/g),
  ).toHaveLength(1);
  expect((await user.execute(['--localAgentMaxTokens=5'])).stderr).toBe('');
});

test('nested sessions that can never get a token fail instead of hanging', async ({ user }) => {
  const nested = [call('Echo'), { session: { children: [call('Echo')] } }];
  user.write(
    packageOf({
      Nested: testCase(...nested),
      Many: { threadGroup: { users: 3, children: nested } },
      Next: testCase(call('Echo')),
    }),
  );
  const run = await user.execute(['--localAgentMaxTokens=1']);
  expect(run.stdout).toContain(
    'No token can become free: all 1 are held by sessions that are waiting for another token. Raise --localAgentMaxTokens',
  );
  expect(run.stdout).toMatch(/^TECHNICAL_ERROR Nested.*^TECHNICAL_ERROR Many.*^PASSED Next/ms);
  expect((await user.execute(['--localAgentMaxTokens=4'])).code).toBe(0);
});

test("a keyword's timeout ends it, and does not count the install before it", async ({ user }) => {
  const files = packageOf(
    { Quick: testCase(call('Echo')), Slow: testCase(call('Spin')) },
    'exports.Spin = () => { for (;;); };',
  );
  for (const { Node } of files['automation-package.yaml'].keywords) Node.callTimeout = 1500;
  user.write({
    ...files,
    'project/package.json': { scripts: { postinstall: 'node -e "setTimeout(() => {}, 2000)"' } },
  });
  const { stdout } = await user.execute();
  expect(stdout).toMatch(/^PASSED Quick.*^TECHNICAL_ERROR Slow.*Keyword execution timed out after 1400ms/ms);
});

test('routing is ignored, with one warning for each set of criteria', async ({ user }) => {
  const routed = { callKeyword: { keyword: 'Echo', routing: [{ os: 'windows' }] } };
  user.write(packageOf({ Plan: testCase(routed, routed) }));
  expect(await user.execute()).toMatchObject({
    code: 0,
    stderr: 'Warning: A local run has one agent of each type, so this routing is ignored: os=windows.\n',
  });
});

test('a plan in which nothing ran does not pass, and uses no agent', async ({ user }) => {
  user.write(packageOf({ Skipped: { testCase: { skipNode: true, children: [call('Echo')] } } }));
  const run = await user.execute(['--verbose']);
  expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining('SKIPPED Skipped') });
  expect(run.stderr).not.toContain('[agent]');
});

test('--package takes a folder, a descriptor, a zip, and a zip with a folder around the package', async ({ user }) => {
  const files = packageOf({ Plan: testCase(trace('ran')) });
  const wrapped = Object.fromEntries(Object.entries(files).map(([name, content]) => [`my-tests/${name}`, content]));
  user.write({ ...wrapped, 'flat.stz': zip(files), 'wrapped.zip': zip({ ...wrapped, '__MACOSX/._x': '' }) });
  for (const location of ['my-tests', 'my-tests/automation-package.yaml', 'flat.stz', 'wrapped.zip']) {
    expect(await user.execute([`--package=${location}`])).toMatchObject({ code: 0, stderr: '' });
  }
  expect(user.trace()).toHaveLength(4);
});

test('a keyword project may be a zip, or the package folder itself with the work directory inside it', async ({
  user,
}) => {
  const source = 'exports.Top = (input, output) => output.add("files", require("fs").readdirSync(".").join())';
  user.write({
    'automation-package.yaml': {
      name: 'test',
      keywords: [{ Node: { name: 'Zipped', jsfile: 'project.zip' } }, { Node: { name: 'Top', jsfile: './' } }],
      plans: [
        {
          name: 'Plan',
          root: testCase(call('Zipped'), call('Top', {}, equals('files', 'automation-package.yaml,keywords,work'))),
        },
      ],
    },
    '.apignore': '*.zap\r\n/secret/\r\n',
    'project.zip': zip({ 'project/package.json': {}, 'project/keywords/k.js': 'exports.Zipped = () => {}' }),
    'keywords/top.js': source.replace('.join()', '.filter((name) => name !== "project.zip").join()'),
    'secret/key': 'x',
    'a.zap': 'x',
  });
  expect(await user.execute(['--localAgentWorkDir=work'])).toMatchObject({ code: 0 });
});

test('a node_modules that is shipped is pointed out, unless it is meant or ignored', async ({ user }) => {
  user.write(
    packageOf({ Plan: testCase(call('Use')) }, "exports.Use = () => require('tool');", {
      'project/node_modules/tool/index.js': '',
    }),
  );
  expect(await user.execute()).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('List node_modules in .apignore'),
  });
  expect(await user.execute(['-ep', 'skipNpmInstall=true'])).toMatchObject({ code: 0, stderr: '' });
  user.write({ '.apignore': 'node_modules' });
  expect(await user.execute()).toMatchObject({
    code: 1,
    stderr: '',
    stdout: expect.stringContaining("Cannot find module 'tool'"),
  });
});

test('stride init writes a package that passes and type-checks, and overwrites nothing', async ({ user }) => {
  expect((await user.stride(['init']).ended).code).toBe(0);
  expect(await user.execute()).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.stringContaining('Assert total EQUALS 45: PASSED'),
  });
  expect(
    await start(path.join(ROOT, 'node_modules/.bin/tsc'), ['-p', 'project'], { cwd: user.dir }).ended,
  ).toMatchObject({ code: 0, stdout: '' });

  user.write({ 'project/keywords/cart.ts': 'mine' });
  expect(await user.stride(['init']).ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nothing was written'),
  });
  expect(fs.readFileSync(path.join(user.dir, 'project/keywords/cart.ts'), 'utf8')).toBe('mine');
});

test('an input that JavaScript would round is refused before anything runs', async ({ user }) => {
  const files = packageOf({ Plan: testCase(call('Echo', { id: 'ID' })) });
  const descriptor = JSON.stringify(files['automation-package.yaml']);
  user.write({ ...files, 'automation-package.yaml': descriptor.replace('"ID"', '9007199254740993') });
  expect(await user.execute()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('as 9007199254740992, which is rounded'),
  });
});
