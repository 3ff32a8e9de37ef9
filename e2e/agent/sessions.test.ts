// Sessions, their ends, and malformed requests. F23, F78 and so on number the fault cases.
import { describe, expect } from 'vitest';
import { BASICS, readReply, test } from '../support/agent-fixture.ts';
import { linesOf } from '../support/files.ts';
import { callBody } from '../support/mock-grid.ts';
import { isAlive } from '../support/processes.ts';

const PROCESSES = `${BASICS}
  const { spawn } = require('node:child_process');
  exports.Open = async (input, output, session) => {
    session.server = require('node:http').createServer((request, response) => response.end('up'));
    await new Promise((resolve) => session.server.listen(0, '127.0.0.1', resolve));
    const shell = spawn('sh', ['-c', 'sleep 600 & echo $!; wait']);
    session.set('shell', shell);
    const grandchild = Number(await new Promise((resolve) => shell.stdout.once('data', resolve)));
    const others = [spawn('sleep', ['600']), spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }), spawn('sleep', ['600'], { detached: true, env: { PATH: process.env.PATH } })];
    output.add('pids', [process.pid, shell.pid, grandchild, ...others.map(({ pid }) => pid)]);
  };
  exports.Visit = async (input, output, session) => output.add('text', await (await fetch('http://127.0.0.1:' + session.server.address().port)).text());`;

describe('sessions', () => {
  test("F23 F78 state lasts between calls, and release ends the session's whole process tree", async ({
    grid,
    startAgent,
  }) => {
    const [agent, project] = [await startAgent(), grid.addProject(PROCESSES)];
    const [session, neighbour] = [await agent.reserve(project), await agent.reserve(project, 1)];
    const [{ pids }, { pids: neighbours }] = [
      (await session.call('Open')).payload,
      (await neighbour.call('Open')).payload,
    ];
    expect([(await session.call('Visit')).payload.text, pids.filter(isAlive).length]).toEqual(['up', 6]);
    expect(await session.release()).toEqual({ status: 200, text: '{}' });
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);
    expect(neighbours.filter(isAlive)).toHaveLength(6);
  });

  const closing = (dir, body) => `${BASICS}
    const note = (text) => () => fs.appendFileSync('${dir}/closed', text + '\\n');
    exports.K = (input, output, session) => { ${body} };`;

  test('values are closed one at a time, the latest first, each by the first method it has', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const body = `session.first = { kill: note('property 1') };
      session.second = { close: note('property 2'), kill: note('never') };
      session.set('a', { [Symbol.dispose]: note('dispose'), close: note('never') });
      session.set('b', { quit: note('never'), end: note('never'), nested: { close: note('never') } }).set('n', 1).set('null', null);
      session.set('c', { [Symbol.asyncDispose]: () => sleep(50).then(note('asyncDispose')), [Symbol.dispose]: note('never') });`;
    const session = await (await startAgent()).reserve(grid.addProject(closing(dir, body)));
    await session.call('K');
    await session.release();
    expect(linesOf(`${dir}/closed`)).toEqual(['asyncDispose', 'dispose', 'property 2', 'property 1']);
  });

  test('F79 F80 a resource that hangs or throws is named, and the rest are still closed', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const body = `session.set('file', { close: note('file') });
      session.set('db', { close() { throw new Error('refused'); } });
      session.set('browser', { close: () => new Promise(() => {}) });`;
    const session = await (
      await startAgent({ agentForker: { shutdownTimeoutMs: 3_000 } })
    ).reserve(grid.addProject(closing(dir, body)));
    await session.call('K');
    const text =
      "An error occurred while releasing the session: refused (closing 'db'); 'browser' did not close within 2700ms";
    expect([await session.release(), linesOf(`${dir}/closed`)]).toEqual([{ status: 500, text }, ['file']]);
    expect((await session.release()).status).toBe(200);
  });

  test('a worker that blocks at release gets SIGTERM, then SIGKILL', async ({ dir, grid, startAgent }) => {
    const body = `process.on('SIGTERM', () => {});
      require('child_process').spawn('sh', ['-c', 'trap "echo SIGTERM >> ${dir}/closed; exit" TERM; sleep 600 & wait']);
      session.set('x', { close() { for (;;); } });`;
    const agent = await startAgent({ agentForker: { shutdownTimeoutMs: 500, terminationGracePeriodMs: 500 } });
    const session = await agent.reserve(grid.addProject(closing(dir, body)));
    await session.call('K');
    const { pid } = (await session.call('Pid')).payload;
    expect((await session.release()).text).toMatch(
      /^The forked keyword process did not exit within 500ms and had to be terminated\./,
    );
    expect([isAlive(pid), linesOf(`${dir}/closed`)]).toEqual([false, ['SIGTERM']]);
  });

  test('F81 a second reserve ends the first session', async ({ grid, startAgent }) => {
    const session = await (await startAgent()).reserve(grid.addProject(BASICS));
    await session.call('Count');
    const { pid } = (await session.call('Pid')).payload;
    await session.reserve();
    expect((await session.call('Count')).payload).toEqual({ count: 1 });
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('F83 a call without a reservation gets an empty session, and a worker only its execution may share', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const token = agent.token(
      grid.addProject(
        closing(
          dir,
          "output.send({ size: session.size, pid: process.pid }); session.set('x', { close: note('closed') });",
        ),
      ),
    );
    const results = [];
    for (const $executionId of [undefined, undefined, 'a', 'a', 'b'])
      results.push((await token.call('K', {}, { properties: { $executionId } })).payload);
    const pids = results.map(({ pid }) => pid);
    expect([results.map(({ size }) => size), pids.map((pid) => pids.indexOf(pid))]).toEqual([
      [0, 0, 0, 0, 0],
      [0, 1, 2, 2, 4],
    ]);
    expect(linesOf(`${dir}/closed`)).toHaveLength(5);
    await agent.request('/execution/a/end', { method: 'POST' });
    expect(pids.map(isAlive)).toEqual([false, false, false, false, true]);
  });
});

test('an agent that runs out of file descriptors fails calls, and goes on', async ({ grid, startAgent }) => {
  const prefix = ['sh', '-c', 'ulimit -n 70 && exec "$@"', 'sh'];
  const [agent, project] = [await startAgent({ tokenGroups: [{ capacity: 24 }] }, { prefix }), grid.addProject(BASICS)];
  await agent.token(project).call('Echo');
  // One request at a time, so that the test needs no new connection once there is no descriptor for it.
  const sessions = [];
  for (const index of agent.registration.tokens.keys()) sessions.push(await agent.reserve(project, index));
  const results = [];
  for (const session of sessions) results.push(await session.call('Echo'));
  expect(results.filter(({ error }) => error?.includes('EMFILE')).length).toBeGreaterThan(0);
  for (const session of sessions) await session.release();
  expect((await agent.token(project).call('Echo')).error).toBeUndefined();
});

describe('requests', () => {
  test.for(['no-such-token', 'push', '__proto__'])(
    'F84 F85 the unknown token %s is answered as Step does, and logged',
    async (id, { grid, startAgent }) => {
      const agent = await startAgent();
      const token = agent.token(grid.addProject(BASICS), id);
      expect([await token.reserve(), await token.release()]).toEqual([
        { status: 200, text: '{}' },
        { status: 200, text: '{}' },
      ]);
      expect((await token.call('Echo')).error).toMatch(
        new RegExp(`^The token '${id} doesn't exist on this agent.*restarted`),
      );
      await agent.printed(new RegExp(`The unknown token "${id}" was reserved`));
    },
  );

  test('F86 a call with no project names the missing property', async ({ startAgent }) => {
    const agent = await startAgent({ properties: { own: 'x' } });
    for (const properties of [undefined, null, {}, {}]) {
      const reply = await agent.post(agent.token().id, { payload: { function: 'K', properties } });
      expect(readReply(reply).error).toBe(
        "The call names no keyword project: its property '$node.js.file.id' is missing.",
      );
    }
  });

  test('F87 F88 a malformed or oversized body gets a short error', async ({ grid, startAgent }) => {
    const agent = await startAgent();
    const post = (body) =>
      agent.request(`/token/${agent.token().id}/process`, {
        method: 'POST',
        body,
        headers: { 'content-type': 'application/json' },
      });
    expect(await post('{}')).toEqual({
      status: 400,
      text: expect.stringContaining("missing or wrong field: 'payload'"),
    });
    expect(await post('{"password": hunter2')).toEqual({
      status: 400,
      text: '{"error":"The body is not valid JSON."}',
    });
    const large = (megabytes) =>
      JSON.stringify(callBody(grid.addProject(BASICS), 'Count', { text: 'x'.repeat(megabytes * 2 ** 20) }));
    expect(await post(large(11))).toEqual({
      status: 413,
      text: '{"error":"The request is larger than 10485760 bytes. Raise agentPayloadLimit to allow more."}',
    });
    expect(readReply(await post(large(9))).payload).toEqual({ count: 1 });
  });

  test("the odd requests of Java's clients are served", async ({ grid, startAgent }) => {
    const agent = await startAgent();
    const { id } = agent.token();
    const headers = { accept: 'text/html, image/gif, image/jpeg, */*; q=0.2', 'content-type': 'application/json' };
    expect((await agent.request(`/token/${id}/reserve`, { headers })).status).toBe(200);
    expect((await agent.request(`/token/${id}/interrupt-execution`, { method: 'POST', headers })).status).toBe(204);
    const body = callBody(grid.addProject(BASICS), 'Echo', null);
    Object.assign(body.payload, { functionCallTimeout: null, attachments: null });
    expect(readReply(await agent.post(id, { ...body, handlerPackage: null })).payload).toEqual({});
  });
});

describe('shared mode', () => {
  const shared = (more = {}) => ({
    agentForker: { enabled: false, sharedWorkers: 1, shutdownTimeoutMs: 4_000, terminationGracePeriodMs: 500 },
    ...more,
  });
  const SOURCE = `${BASICS}
    let calls = 0;
    exports.Module = (input, output) => output.add('calls', ++calls);
    exports.Throw = () => void setTimeout(() => { throw new Error('late'); }, 50);
    exports.Reject = () => void Promise.reject(new Error('stray'));
    exports.Block = (input) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, input.ms);
    exports.Exit = () => process.exit(3);
    exports.Spin = () => { for (;;); };`;

  async function twoSessions({ grid, startAgent }, settings = shared()) {
    const [agent, project] = [await startAgent(settings), grid.addProject(SOURCE)];
    const sessions = [await agent.reserve(project, 0), await agent.reserve(project, 1)];
    for (const session of sessions) await session.call('Count');
    return [...sessions, agent];
  }

  test('sessions have their own session object, and share a worker and its modules, also later and across version ids', async ({
    grid,
    startAgent,
  }) => {
    const [first, second, agent] = await twoSessions({ grid, startAgent });
    expect([
      (await first.call('Count')).payload,
      (await first.call('Module')).payload,
      (await second.call('Module')).payload,
    ]).toEqual([{ count: 2 }, { calls: 1 }, { calls: 2 }]);
    await Promise.all([first.release(), second.release()]);
    const later = await agent.reserve(grid.addProject(SOURCE));
    expect([(await later.call('Count')).payload, (await later.call('Module')).payload]).toEqual([
      { count: 1 },
      { calls: 3 },
    ]);
  });

  test('sessions are spread over sharedWorkers', async ({ grid, startAgent }) => {
    const [agent, project] = [
      await startAgent({ agentForker: { enabled: false, sharedWorkers: 2 } }),
      grid.addProject(SOURCE),
    ];
    const pids = await Promise.all(
      [0, 1, 2, 3].map(async (index) => (await (await agent.reserve(project, index)).call('Pid')).payload.pid),
    );
    expect(pids.map((pid) => pids.filter((other) => other === pid).length)).toEqual([2, 2, 2, 2]);
  });

  test("one session's stray errors are its own", async ({ grid, startAgent }) => {
    const [culprit, neighbour] = await twoSessions({ grid, startAgent });
    const running = neighbour.call('Sleep', { ms: 1_000 });
    expect((await culprit.call('Reject')).error).toBe('Unhandled promise rejection: stray');
    await culprit.call('Throw');
    expect(await running).toMatchObject({
      error: undefined,
      logs: { 'warnings.log': expect.stringContaining('perhaps by this call: late') },
    });
    expect((await culprit.call('Echo')).error).toBe("Uncaught exception from a previous keyword: late (after 'Throw')");
  });

  test('a timeout spares the neighbours, and the keyword ends with their sessions', async ({ grid, startAgent }) => {
    const [culprit, neighbour] = await twoSessions({ grid, startAgent });
    const { pid } = (await neighbour.call('Pid')).payload;
    await culprit.call('Sleep', { ms: 60_000 }, { timeoutMs: 300 });
    expect((await culprit.call('Pid')).payload.pid).not.toBe(pid);
    expect([(await neighbour.call('Count')).payload, (await neighbour.release()).status, isAlive(pid)]).toEqual([
      { count: 2 },
      200,
      false,
    ]);
  });

  test("a timeout does not kill a neighbour's synchronous work, and those who wait behind it are told", async ({
    grid,
    startAgent,
  }) => {
    const [impatient, neighbour, agent] = await twoSessions({ grid, startAgent });
    const third = await agent.reserve(grid.addProject(SOURCE), 2);
    await third.call('Echo');
    const waits = [
      impatient.call('Sleep', { ms: 5_000 }, { timeoutMs: 500 }),
      third.call('Sleep', { ms: 5_000 }, { timeoutMs: 1_500 }),
    ];
    expect((await neighbour.call('Block', { ms: 2_500 })).error).toBeUndefined();
    expect((await waits[1]).error).toBe(
      'Keyword execution timed out after 1400ms, while a keyword was blocking its shared worker',
    );
  });

  test('timeouts among long sessions at most double the number of workers', async ({ grid, startAgent }) => {
    const [agent, project] = [await startAgent(shared({ tokenGroups: [{ capacity: 5 }] })), grid.addProject(SOURCE)];
    const pids = new Set();
    for (const index of [1, 2, 3, 4]) {
      pids.add((await (await agent.reserve(project, index)).call('Pid')).payload.pid);
      const culprit = await agent.reserve(project);
      await culprit.call('Sleep', { ms: 60_000 }, { timeoutMs: 200 });
      await culprit.release();
    }
    expect(pids.size).toBe(2);
  });

  test.for([
    ['Exit', 'exited with code 3'],
    ['Spin', 'was blocked by a session that shared it, and had to be terminated'],
  ])(
    'after %s the neighbours are told that their shared worker %s',
    async ([keyword, how], { dir, grid, startAgent }) => {
      const [culprit, neighbour] = await twoSessions({ grid, startAgent });
      const running = neighbour.call('Sleep', { ms: 60_000, started: `${dir}/started` });
      await expect.poll(() => linesOf(`${dir}/started`)).toHaveLength(1);
      await culprit.call(keyword, {}, { timeoutMs: 300 });
      expect((await running).error).toContain(`${how} (it is shared with other sessions`);
      expect((await neighbour.call('Count')).payload).toEqual({ count: 1 });
    },
  );

  test.for([
    [{ cleanupTimeToLiveMinutes: 0 }, false],
    [{ cleanupTimeToLiveMinutes: 0.005 }, false],
    [{ cleanupTimeToLiveMinutes: 0, enableCleanup: false }, true],
  ])(
    'with an execution context cache of %j, an unused worker lives on: %s',
    async ([executionContextCacheConfiguration, lives], { grid, startAgent }) => {
      const [first, second] = await twoSessions({ grid, startAgent }, shared({ executionContextCacheConfiguration }));
      const { pid } = (await first.call('Pid')).payload;
      await first.release();
      expect((await second.call('Sleep', { ms: 500 })).error).toBeUndefined();
      await second.release();
      await new Promise((resolve) => setTimeout(resolve, 500));
      await expect.poll(() => isAlive(pid)).toBe(lives);
    },
  );
});
