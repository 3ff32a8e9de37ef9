// How a local run starts, shares, replaces and stops Step's agents, checked on stand-ins.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { installStandIns, withKeywords } from '../java/stand-ins.ts';
import { call, packageOf, sequence, test, testCase } from '../support/cli-fixture.ts';
import { isAlive, until } from '../support/processes.ts';

const HEADLINE = 'This plan requires agent types which are not available for local execution:';
const KEYWORDS = [
  { GeneralScript: { name: 'Script', scriptFile: 'a.groovy' } },
  { Node: { name: 'Sharp', jsfile: 'project', routing: { $agenttype: 'dotnet' } } },
  { K6: { name: 'Load', scriptFile: 'load.js' } },
];
const session = (...children) => ({ session: { children } });

function setUp(user, plans) {
  user.write(withKeywords(packageOf(plans, '', { 'a.groovy': '', 'load.js': '' }), ...KEYWORDS));
  return installStandIns(user);
}

const common = (capacity) => ({
  gridHost: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
  agentHost: '127.0.0.1',
  registrationPeriod: 1000,
  workingDir: './work',
  tokenGroups: [{ capacity, tokenConf: { attributes: {} } }],
  gridSecurity: { jwtSecretKey: expect.stringMatching(/^.{44}$/) },
});
const address = ({ agentPort }) => ({ agentPort: expect.any(Number), agentUrl: `http://127.0.0.1:${agentPort}` });

test('the Java agent is started once, as Step starts it, and is asked to stop', async ({ user }) => {
  const step = setUp(user, { A: testCase(call('Script')), B: sequence(call('Script')) });
  const vmArgs = ['--localAgentVmArgs=-Xmx1g', '--localAgentVmArgs', '"-Dshop=a b"'];
  expect(await step.execute([...vmArgs, '--localAgentMaxTokens=3'])).toMatchObject({ code: 0, stderr: '' });

  const [{ args, conf, confMode, cwd, pid }, ...others] = step.events('start');
  expect(others).toEqual([]);
  expect(args).toEqual([
    `-Dlogback.configurationFile=${cwd}/logback.xml`,
    '-Dstep.localAgent.logLevel=info',
    '-Xmx1g',
    '-Dshop=a b',
    '-cp',
    step.at('java-agent/lib/*'),
    'step.grid.agent.AgentRunner',
    `-config=${cwd}/AgentConf.yaml`,
  ]);
  // Any other key would keep the real one from starting.
  expect(conf).toEqual({ ...common(3), agentForker: { enabled: false }, gridReadTimeout: 20_000, ssl: false });
  expect([confMode, step.events('shutdown').length, isAlive(pid), fs.existsSync(cwd)]).toEqual([
    0o600,
    1,
    false,
    false,
  ]);
});

test.for(['npm', 'npm/node_modules/step-node-agent'])("Step's Node.js agent is found in %s", async (home, { user }) => {
  const step = setUp(user, { A: testCase(call('Echo')) });
  const run = await user.execute([`--localAgentNode=${path.relative(user.dir, step.at(home))}`, '--debug']);
  expect(run.code, run.output).toBe(0);
  expect(run.stderr).toMatch(/\[Node.js agent] .* The node stand-in starts/);
  const [{ args, conf, cwd, pid, logLevel }] = step.events('start');
  expect([args, logLevel, isAlive(pid)]).toEqual([['-f', `${cwd}/AgentConf.yaml`], 'debug', false]);
  expect(conf).toEqual({ ...common(5), ...address(conf), gridReadTimeout: 20_000, registrationPeriod: 200 });
});

test("Step's agent gets another port if its own was taken before it could listen", async ({ user }) => {
  const step = setUp(user, { A: testCase(call('Echo')) });
  user.write({
    'hook.cjs': `const fs = require('node:fs');
      const mark = __dirname + '/taken';
      if (process.argv[2] === '-f' && !fs.existsSync(mark)) {
        fs.writeFileSync(mark, '');
        require('node:net').createServer().listen(JSON.parse(fs.readFileSync(process.argv[3])).agentPort);
      }`,
  });
  const env = { NODE_OPTIONS: `--require ${path.join(user.dir, 'hook.cjs')}` };
  const run = await user.execute([`--localAgentNode=${step.at('npm')}`], { env });
  expect(run.code, run.output).toBe(0);
  expect(step.events('start')).toHaveLength(2);
});

test.for([
  ['its option', (step) => [[`--localAgentDotNet=${step.at('dotnet')}`], { STEP_DOTNET_AGENT_HOME: 'elsewhere' }]],
  ['the environment', (step) => [[], { STEP_DOTNET_AGENT_HOME: step.at('dotnet/bin') }]],
])('the .NET agent is named by %s, and made executable', async ([, naming], { user }) => {
  const step = setUp(user, { A: testCase(call('Sharp')) });
  expect(await step.execute(...naming(step))).toMatchObject({ code: 0, stderr: '' });
  const [{ type, args, conf, cwd, hasInput }] = step.events('start');
  expect([type, args, hasInput]).toEqual(['dotnet', ['-config', `${cwd}/AgentConf.yaml`], false]);
  const workerDir = step.at('dotnet/bin/worker');
  expect(conf).toEqual({ ...common(5), ...address(conf), workerDir, workerName: 'StepAgentWorker' });
  expect(fs.statSync(`${workerDir}/StepAgentWorker`).mode & 0o100).toBe(0o100);
});

test('each type has an agent and tokens of its own, started when a plan first needs it', async ({ user }) => {
  const step = setUp(user, { A: testCase(call('Echo')), B: testCase(session(call('Echo'), call('Script'))) });
  const run = await step.execute([`--localAgentNode=${step.at('npm')}`, '--localAgentMaxTokens=1']);
  expect(run).toMatchObject({ code: 0, stderr: '' });
  const order = user.trace().map((line) => JSON.parse(line));
  expect(order.map(({ event, type }) => `${event} ${type}`)).toEqual([
    'start node',
    'call node',
    'start default',
    'call node',
    'call default',
    'shutdown default',
  ]);
});

test("sessions that each hold the other's token do not wait for ever", async ({ user }) => {
  const crossing = (first, second) => session(call(first, { ms: 300 }), call(second));
  const step = setUp(user, {
    A: { testScenario: { children: [crossing('Echo', 'Script'), crossing('Script', 'Echo')] } },
  });
  const run = await step.execute([`--localAgentNode=${step.at('npm')}`, '--localAgentMaxTokens=1']);
  expect(run.stdout).toContain('No token can become free');
  expect(step.events('call')).toHaveLength(3);
});

test('an agent that dies is replaced, and its last output is shown', async ({ user }) => {
  const step = setUp(user, { A: testCase(call('Script', { does: 'exit' })), B: testCase(call('Script')) });
  const run = await step.execute();
  expect(run.stdout).toMatch(/TECHNICAL_ERROR A[^]*PASSED B/);
  expect(run.stderr).toMatch(/^Warning: The Java agent exited with code 3\..*Its last output:\n.*stand-in starts/);
  expect(step.events('start')).toHaveLength(2);
});

test.for([
  ['exits', 'Unrecognized field "gridSecurity"', /exited with code 7 before it had connected[^]*Step 29 or later/],
  ['is silent', 'Port in use', /did not connect within 2 s[^]*Port in use/],
])('an agent that %s fails the plan with what it printed', async ([STAND_IN, STAND_IN_SAYS, message], { user }) => {
  const step = setUp(user, { A: testCase(call('Script')) });
  const timeout = STAND_IN === 'exits' ? [] : ['--localAgentStartTimeout=2'];
  const run = await step.execute(timeout, { STAND_IN, STAND_IN_SAYS });
  expect(run).toMatchObject({ code: 1, stdout: expect.stringMatching(message) });
  expect(isAlive(step.events('start')[0].pid)).toBe(false);
});

test('a JVM that waits for a debugger says so', async ({ user }) => {
  const step = setUp(user, { A: testCase(call('Script')) });
  const STAND_IN_SAYS = 'Listening for transport dt_socket at address: 5005';
  const run = await step.execute(['--localAgentVmArgs=-agentlib:jdwp=suspend=y,address=5005'], { STAND_IN_SAYS });
  expect(run).toMatchObject({ code: 0, stderr: `[Java agent] ${STAND_IN_SAYS}\n` });
});

test("a second Ctrl-C stops a keyword that its agent cannot stop, and 'after' still runs", async ({ user }) => {
  const after = { steps: [call('Script', { is: 'after' })] };
  const step = setUp(user, { A: { sequence: { children: [call('Script', { ms: 60_000 })], after } } });
  const run = step.begin();
  await until(() => step.events('call')[0]);
  run.child.kill('SIGINT');
  await sleep(400);
  run.child.kill('SIGINT');
  expect(await run.ended).toMatchObject({
    code: 130,
    stderr: expect.stringContaining('was ended to stop its keywords'),
  });
  expect(step.events('call')[1].call.payload.payload).toEqual({ is: 'after' });
});

test('an installed agent ends with a command that is killed', async ({ user }) => {
  const step = setUp(user, { A: testCase(call('Script', { ms: 60_000 })) });
  const run = step.begin();
  const { pid } = await until(() => step.events('call')[0]);
  run.child.kill('SIGKILL');
  await expect.poll(() => isAlive(pid)).toBe(false);
});

test('every missing type is named before anything runs, with what to install', async ({ user }) => {
  setUp(user, {
    A: testCase(call('Trace', { text: 'ran' })),
    B: testCase(call('Script'), call('Sharp'), call('Load')),
  });
  const run = await user.execute([], { env: { PATH: user.home, STEP_DOTNET_AGENT_HOME: '' } });
  expect(run).toMatchObject({ code: 2, stdout: '' });
  expect(run.stderr.split('\n')).toEqual([
    `Error: ${HEADLINE} default, dotnet, k6.`,
    expect.stringContaining('--localAgentJava'),
    expect.stringContaining('--stepHome'),
    expect.stringContaining('STEP_DOTNET_AGENT_HOME'),
    expect.stringContaining('k6'),
    '',
  ]);
  expect(user.trace()).toEqual([]);
});

test.for([
  ['Script', ['--localAgentJava=.'], {}, 'default.\nThere is no jar in'],
  ['Script', [], { JAVA_HOME: '', PATH: '' }, 'default.\nThe Java agent runs on Java, which is not installed'],
  ['Script', [], { JAVA_HOME: 'gone' }, 'JAVA_HOME is gone, which has no bin/java'],
  ['Script', ['--stepHome=.'], {}, 'has no step-functions-handler.jar inside any jar'],
  ['Echo', ['--localAgentNode=.'], {}, 'is neither the step-node-agent package nor'],
  ['Sharp', ['--localAgentDotNet=.'], {}, 'which has no StepAgent'],
  ['Load', ['--localAgentNode=../Step parts/npm'], {}, "k6.\nK6 keywords run on Stride's own agent only"],
])('%s with %j and %j stops the run', async ([keyword, args, env, message], { user }) => {
  const run = await setUp(user, { A: testCase(call(keyword)) }).execute(args, env);
  expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(HEADLINE) });
  expect(run.stderr).toContain(message);
});

test('a type that only a computed name can reach is missed at its call, and not before', async ({ user }) => {
  const computed = (name) => testCase(call({ expression: `'${name}'.trim()` }));
  setUp(user, { A: computed('Echo'), B: computed('Sharp') });
  const run = await user.execute(['--localAgentJava=gone']);
  expect(run.stdout).toMatch(new RegExp(`PASSED A[^]*TECHNICAL_ERROR B[^]*${HEADLINE} dotnet`));
});
