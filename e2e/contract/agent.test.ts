// What any Node.js agent owes its grid, seen from outside. docs/testing.md says how to run it on another agent.
import { randomBytes, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { connect } from '../support/agent-fixture.ts';
import { makeTemporaryDirectory, writeFiles } from '../support/files.ts';
import { bearer, startMockGrid } from '../support/mock-grid.ts';
import { start, STRIDE, until } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';

const SECRET = 'a-secret-of-at-least-thirty-two-bytes';
const KEYWORDS = `
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  exports.Echo = async (input, output) => output.send(input);
  exports.Count = async (input, output, session) => output.send({ count: (session.count = (session.count ?? 0) + 1) });
  exports.Properties = async (input, output, session, { ofCall, ofAgent, ofGroup }) => output.send({ ofCall, ofAgent, ofGroup });
  exports.Refuse = async (input, output) => output.setBusinessError('Out of stock');
  exports.Throw = async () => { throw new Error('Broken'); };
  exports.Attach = async (input, output) => output.attach({ name: 'a.bin', hexContent: input.content });
  exports.Sleep = async (input, output) => sleep(input.ms).then(() => output.send(input));
  exports.Crash = () => process.exit(3);`;

const { STRIDE_AGENT_IMAGE: image, STRIDE_AGENT_COMMAND: command } = process.env;
const containerName = `stride-contract-${randomUUID()}`;
let [dir, grid, agent, project, nextToken] = [undefined, undefined, undefined, undefined, 0];

function launch() {
  if (command) return start('sh', ['-c', `exec ${command} -f AgentConf.yaml`], { cwd: dir });
  if (!image) return start(process.execPath, [STRIDE, 'agent', '-f', 'AgentConf.yaml'], { cwd: dir });
  const options = [
    '--rm',
    `--name=${containerName}`,
    '--network=host',
    `--volume=${dir}/AgentConf.yaml:/AgentConf.yaml:ro`,
  ];
  return start('docker', ['run', ...options, image, '-f', '/AgentConf.yaml']);
}

beforeAll(async () => {
  [dir, grid] = [makeTemporaryDirectory(), await startMockGrid()];
  project = grid.addProject(KEYWORDS);
  const agentPort = await freePort();
  const tokenConf = { attributes: { os: 'any' }, selectionPatterns: { team: 'shop.*' }, properties: { ofGroup: 'g' } };
  writeFiles(dir, {
    'AgentConf.yaml': {
      gridHost: grid.url,
      agentPort,
      agentUrl: `http://127.0.0.1:${agentPort}`,
      registrationPeriod: 200,
      gridSecurity: { jwtSecretKey: SECRET },
      properties: { ofAgent: 'a' },
      tokenGroups: [{ capacity: 20, tokenConf }],
    },
  });
  const run = launch();
  agent = connect(
    run,
    await until(
      () => grid.registrations[0],
      () => `a registration:\n${run.output}`,
    ),
    SECRET,
  );
});
afterEach(({ task }) =>
  task.result.state === 'fail' ? console.error(`The agent printed:\n${agent.output.slice(-2_000)}`) : undefined,
);
afterAll(async () => {
  if (image && !command) await start('docker', ['rm', '--force', containerName]).ended;
  agent?.child.kill('SIGKILL');
  await grid.close();
  fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
});

const reserve = (files = project) => agent.reserve(files, nextToken++);
/** An answer that takes this long is one that never comes. */
const promptly = (answer) =>
  Promise.race([answer, sleep(15_000, undefined, { ref: false }).then(() => expect.unreachable('No answer came.'))]);

test('it registers its tokens again and again, signed, with no field that Step rejects', async () => {
  await until(() => grid.registrations.length >= 3);
  const { agentRef, tokens } = grid.registrations[2];
  expect(grid.registrations[2]).toEqual(agent.registration);
  expect(agentRef).toEqual({ agentId: expect.any(String), agentUrl: agent.url, agentType: 'node' });
  expect(new Set(tokens.map(({ id }) => id)).size).toBe(20);
  expect(tokens[0]).toEqual({
    id: expect.any(String),
    agentid: agentRef.agentId,
    attributes: expect.objectContaining({ os: 'any', $agenttype: 'node' }),
    selectionPatterns: { team: { selectionPattern: 'shop.*', must: true } },
  });
  expect(grid.requests[0].headers.authorization).toMatch(/^Bearer [\w-]+\.[\w-]+\.[\w-]+$/);
});

test('it refuses a missing, foreign or expired token, and answers its probe without one', async () => {
  const statusWith = async (route, authorization) =>
    (await agent.request(route, { headers: { authorization } })).status;
  for (const authorization of ['', bearer('another'), bearer(SECRET, { exp: 1 })])
    expect(await statusWith(`/token/${agent.registration.tokens[19].id}/reserve`, authorization)).toBe(401);
  expect(await statusWith('/running', '')).toBe(200);
});

test('a keyword gets its input and properties, and its output comes back whole', async () => {
  const session = await reserve();
  const input = { text: 'é "😀"\n', list: [1, null, { deep: true }] };
  expect((await session.call('Echo', input)).payload).toEqual(input);
  expect((await session.call('Properties', {}, { properties: { ofCall: 'c' } })).payload).toEqual({
    ofCall: 'c',
    ofAgent: 'a',
    ofGroup: 'g',
  });
  const content = randomBytes(2e6).toString('base64');
  expect((await session.call('Attach', { content })).attachments[0].hexContent === content).toBe(true);
});

test('a session keeps its state to itself, until it is released', async () => {
  const [first, second] = [await reserve(), await reserve()];
  const counts = [];
  for (const session of [first, second, first]) counts.push((await session.call('Count')).payload.count);
  expect([200, 204]).toContain((await first.release()).status);
  await first.reserve();
  expect([...counts, (await first.call('Count')).payload.count]).toEqual([1, 1, 2, 1]);
  expect(project.downloads).toBe(1);
});

test('calls without a reservation share no state', async () => {
  const token = agent.token(project, nextToken++);
  expect([(await token.call('Count')).payload, (await token.call('Count')).payload]).toEqual([
    { count: 1 },
    { count: 1 },
  ]);
});

test('failures are answers, each of its own type', async () => {
  const session = await reserve();
  expect(await session.call('Refuse')).toMatchObject({ errorType: 'BUSINESS', error: 'Out of stock' });
  expect(await session.call('Throw')).toMatchObject({
    errorType: 'TECHNICAL',
    error: expect.stringContaining('Broken'),
  });
  expect(await session.call('Missing')).toMatchObject({
    errorType: 'TECHNICAL',
    error: expect.stringContaining('Missing'),
  });
  expect((await agent.token(project, 'unknown').call('Echo')).errorType).toBe('TECHNICAL');
});

test("a keyword that times out fails, and its late result is not the next call's", async () => {
  const session = await reserve();
  await session.call('Echo');
  expect((await session.call('Sleep', { ms: 1_500, id: 'late' }, { timeoutMs: 1_100 })).error).toContain('timed out');
  expect((await session.call('Sleep', { ms: 700, id: 'next' })).payload.id).toBe('next');
});

test('a keyword that kills its process is answered at once', async () => {
  expect((await promptly((await reserve()).call('Crash'))).errorType).toBe('TECHNICAL');
});

test('an interruption is answered, and ends the call', async () => {
  const session = await reserve();
  await session.call('Echo');
  const call = session.call('Sleep', { ms: 25_000 });
  call.catch(() => {});
  await sleep(500);
  expect([200, 204]).toContain((await promptly(session.interrupt())).status);
  expect((await promptly(call)).errorType).toBe('TECHNICAL');
});

test('a download that failed is tried again by the next call', async () => {
  const session = await reserve(grid.addProject(KEYWORDS, { faults: [(response) => response.writeHead(500).end()] }));
  expect((await session.call('Echo')).errorType).toBe('TECHNICAL');
  expect((await promptly(session.call('Echo', { a: 1 }))).payload).toEqual({ a: 1 });
});

test('a new version of a project is run, not the cached one', async () => {
  const next = grid.addProject('exports.Echo = async (input, output) => output.send({ version: 2 });', {
    id: project.id,
    version: '2',
  });
  expect((await (await reserve(next)).call('Echo')).payload).toEqual({ version: 2 });
});

test('on SIGTERM it takes its tokens out of service, serves its open session to the end, and exits with 0', async () => {
  await Promise.allSettled(
    agent.registration.tokens.map((_, index) => promptly(agent.token(project, index).release())),
  );
  const session = await reserve();
  await session.call('Count');
  agent.child.kill('SIGTERM');
  await expect.poll(() => grid.requests.filter(({ url }) => url.endsWith('/maintenance')).length).toBe(20);
  expect((await session.call('Count')).payload).toEqual({ count: 2 });
  await session.release();
  expect((await agent.ended).code).toBe(0);
});
