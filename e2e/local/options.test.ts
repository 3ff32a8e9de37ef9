import path from 'node:path';
import { expect } from 'vitest';
import { call, packageOf, test, testCase, trace } from '../support/cli-fixture.ts';
import { writeFiles } from '../support/files.ts';

const THREE_PLANS = packageOf({
  Login: { categories: ['Smoke'], ...testCase(trace('Login')) },
  'Big load': { categories: ['Load', 'Nightly'], ...testCase(trace('Big load')) },
  Other: testCase(trace('Other')),
});

test.for([
  [['--includePlans=Other,Login'], ['Login', 'Other']],
  [
    ['--excludePlans', 'Big load'],
    ['Login', 'Other'],
  ],
  [['--includeCategories=Smoke,Nightly'], ['Login', 'Big load']],
  [['--excludeCategories=Nightly'], ['Login', 'Other']],
  [['--includeCategories=Smoke,Load', '--excludePlans=Login'], ['Big load']],
])('the filters %j select %j', async ([args, plans], { user }) => {
  user.write(THREE_PLANS);
  expect((await user.execute(args)).code).toBe(0);
  expect(user.trace()).toEqual(plans);
});

test('a run that selects no plan fails, and a name that matches nothing is pointed out', async ({ user }) => {
  user.write(THREE_PLANS);
  expect(await user.execute(['--includeCategories=smoke'])).toMatchObject({
    code: 1,
    stderr: "Error: The filters leave no plan to run. No plan has the category 'smoke'. Did you mean 'Smoke'?\n",
  });
  expect(await user.execute(['--includePlans=Login,Othr'])).toMatchObject({
    code: 0,
    stderr: "Warning: No plan is named 'Othr'. Did you mean 'Other'?\n",
  });
});

test('options come from the home folder, then each -c file, then the command line', async ({ user }) => {
  user.write(
    packageOf(
      { Plan: testCase(call('Show')), Broken: testCase(call('Fail')) },
      'exports.Show = (i, o, s, p) => trace([p.a, p.b, p.c].join());',
    ),
  );
  writeFiles(user.home, {
    'stepcli.properties':
      'stepUrl=http://localhost:1\ntoken=hunter2\nlocalAgentDotNet=C:/step\nlocalAgentMaxTokens=1\nexecutionParameters=a=home|b=home|c=home',
  });
  user.write({
    'stepcli.properties': 'includePlans=Broken',
    'one.properties':
      '\uFEFFlocalAgentMaxTokens = 2\r\n# a comment\r\nexcludePlans: Broken\r\nlocal=true\r\nexecutionParameters=b=one|c=one\r\n',
    'two.properties': 'localAgentMaxTokens=3\nlocalAgentStartTimeout=7\nlocalAgentMaxTokns=9',
  });
  const args = [
    '-c',
    'one.properties',
    '-c',
    'missing.properties',
    '-c',
    'two.properties',
    '--localAgentStartTimeout=50',
    '-ep=c=line',
    '--verbose',
  ];
  const run = await user.stride(['ap', 'execute', ...args]).ended;
  expect([run.code, user.trace()]).toEqual([0, ['home,one,line']]);
  expect(run.stderr).toContain('localAgentMaxTokens=3 (from two.properties)');
  expect(run.stderr).toContain('localAgentStartTimeout=50 (from the command line)');
  expect(run.stderr).toContain('with 3 tokens');
  expect(run.stderr).toContain('Warning: The configuration file missing.properties does not exist');
  expect(run.stderr).toContain("'localAgentMaxTokns' is ignored. Did you mean 'localAgentMaxTokens'?");
  expect(run.output).not.toContain('hunter2');
});

test("a run is quiet by default, --verbose shows the agent's log, and --debug every call", async ({ user }) => {
  user.write(packageOf({ Plan: testCase(call('Print')) }, 'exports.Print = () => console.log("hello there");'));
  const [quiet, verbose, debug] = [
    await user.execute(),
    await user.execute(['--verbose']),
    await user.execute(['--debug']),
  ];
  expect(quiet.output).not.toMatch(/agent|hello there/);
  expect(verbose.stderr).toMatch(/\[agent\] .* Registered with the grid at http:\/\/127\.0\.0\.1/);
  expect(verbose.output).not.toContain('hello there');
  expect(debug.stderr).toMatch(/Registered with.*DEBUG Keyword 'Print' passed.*hello there/s);
});

test.for([
  [['ap', 'execute'], 'Add --local'],
  [['ap', 'execute', '--stepUrl=localhost:1'], 'stepUrl must start with http://'],
  [['ap', 'deploy'], 'Add --stepUrl'],
  [['grid', 'drain'], 'Say which agents to drain'],
  [['ap', 'execute', '--local', '--includePlan=x'], 'Did you mean --includePlans?'],
  [
    ['ap', 'execute', '--local', '--localAgentMaxTokens=0'],
    "localAgentMaxTokens must be a whole number from 1 to 10000, but the command line gives '0'",
  ],
  [['ap', 'execute', '--local', '-l', 'library.jar'], 'library.jar does not exist'],
  [['ap', 'execute', '--local', '-ep', 'novalue'], 'Write name=value'],
  [['ap', 'execute', '--local', '-p', 'nowhere'], 'nowhere does not exist'],
  [['ap', 'execute', '--local', '-p', 'project'], "write one with 'stride init'"],
  [['ap', 'execute', '--local', '-p', 'project/package.json'], 'project/package.json: The file is not a zip archive'],
  [['ap', 'execute', '--local', '--localAgentWorkDir=project/package.json'], 'Give another folder'],
  [['ap', 'exec'], 'unknown command'],
  [[], 'Usage: stride'],
])('%j is bad usage', async ([args, message], { user }) => {
  user.write(THREE_PLANS);
  expect(await user.stride(args).ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
    stdout: '',
  });
  expect(user.trace()).toEqual([]);
});

test('a bad descriptor gets file, line and the nearest key, and nothing runs', async ({ user }) => {
  user.write({
    ...THREE_PLANS,
    'automation-package.yaml': `name: test
keywords:
  - Node: { name: Trace, jsfile: project }
plans:
  - name: Good
    root: { testCase: { children: [callKeyword: { keyword: Trace }] } }
  - name: Bad
    root:
      testCase:
        childern:
          - callKeyword: { keyword: Trace }
`,
  });
  const run = await user.execute([`--package=${path.basename(user.dir)}`], { cwd: user.root });
  expect(run).toMatchObject({
    code: 2,
    stderr: "Error: package/automation-package.yaml:10:9: Unknown key 'childern'. Did you mean 'children'?\n",
  });
  expect(user.trace()).toEqual([]);
});

test('what Stride does not run is refused by name before any plan starts, unless its plan is filtered out', async ({
  user,
}) => {
  user.write(
    packageOf({
      Good: testCase(trace('ran')),
      Loop: testCase({ assertMetric: {} }, call('Echo', { id: { expression: 'new File(row.id)' } })),
    }),
  );
  const run = await user.execute();
  expect(run.stderr).toMatch(/yaml:\d+:\d+: The control 'assertMetric' is not supported.*\n.*yaml:\d+:\d+: .*File/);
  expect([run.code, user.trace()]).toEqual([2, []]);
  expect((await user.execute(['--excludePlans=Loop'])).code).toBe(0);
});
