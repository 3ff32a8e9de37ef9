// Draining and stopping the agent. F94, F95 and so on number the fault cases.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { BASICS, pidIn, test } from '../support/agent-fixture.ts';
import { linesOf } from '../support/files.ts';
import { callBody } from '../support/mock-grid.ts';
import { descendantsOf, isAlive, until } from '../support/processes.ts';

describe('stopping', () => {
  const HOLD = (dir) => `${BASICS}
    exports.Hold = (input, output, session) => {
      const daemon = require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
      session.set('browser', { close: () => fs.appendFileSync('${dir}/closed', 'closed\\n') });
      output.add('pids', [process.pid, daemon.pid]);
    };
    exports.Stop = (input, output, session, properties, live, context) => context.shutdownAgent();`;
  const maintenance = (grid) =>
    grid.requests.filter(({ url }) => url.endsWith('/maintenance')).map(({ url }) => url.split('/')[3]);

  test('F94 SIGTERM withdraws the tokens, serves open sessions with heartbeats running, and then leaves', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const [agent, project] = [await startAgent({ registrationPeriod: 30 }), grid.addProject(HOLD(dir))];
    const session = await agent.reserve(project);
    await session.call('Hold');
    const running = session.call('Sleep', { ms: 800, started: `${dir}/started` });
    await pidIn(`${dir}/started`);
    const processes = descendantsOf(agent.pid);
    agent.child.kill('SIGTERM');
    await expect
      .poll(() => maintenance(grid).toSorted())
      .toEqual(agent.registration.tokens.map(({ id }) => id).toSorted());
    expect((await agent.request('/registered')).status).toBe(500);

    const heartbeats = grid.registrations.length;
    const granted = await agent.reserve(project, 1);
    expect([(await running).error, (await granted.call('Count')).error, (await granted.release()).status]).toEqual([
      undefined,
      undefined,
      200,
    ]);
    await expect.poll(() => grid.registrations.length).toBeGreaterThan(heartbeats);
    expect((await session.release()).status).toBe(200);
    expect([(await agent.ended).code, linesOf(`${dir}/closed`)]).toEqual([0, ['closed']]);
    await expect.poll(() => processes.filter(isAlive)).toEqual([]);
  });

  test('after gracefulShutdownTimeout, running calls are answered and sessions closed', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const agent = await startAgent({ gracefulShutdownTimeout: 300 });
    const session = await agent.reserve(grid.addProject(HOLD(dir)));
    await session.call('Hold');
    const running = session.call('Sleep', { ms: 60_000, started: `${dir}/started` });
    await pidIn(`${dir}/started`);
    agent.child.kill('SIGTERM');
    expect((await running).error).toBe('Keyword execution was interrupted: the agent is stopping.');
    expect([(await agent.ended).code, linesOf(`${dir}/closed`)]).toEqual([0, ['closed']]);
  });

  test('a reply that is still being sent is not cut off', async ({ grid, startAgent }) => {
    const agent = await startAgent();
    const project = grid.addProject(
      "exports.K = (i, output) => output.attach({ name: 'big', hexContent: Buffer.alloc(3e7) });",
    );
    const response = await fetch(`${agent.url}/token/${agent.token().id}/process`, {
      method: 'POST',
      body: JSON.stringify(callBody(project, 'K')),
    });
    agent.child.kill('SIGTERM');
    await sleep(1_000);
    expect([(await response.json()).payload.attachments[0].hexContent.length, (await agent.ended).code]).toEqual([
      4e7, 0,
    ]);
  });

  test('where maintenance is refused, heartbeats stop instead', async ({ grid, startAgent }) => {
    grid.statusOf.maintenance = 404;
    const agent = await startAgent({ registrationPeriod: 20 });
    await agent.reserve();
    agent.child.kill('SIGTERM');
    await agent.printed(/heartbeats stop instead/);
    await sleep(100);
    const heartbeats = grid.registrations.length;
    await sleep(300);
    expect([grid.registrations.length, isAlive(agent.pid)]).toEqual([heartbeats, true]);
  });

  test('/pre-stop answers once drained and leaves the server up, and /shutdown stops it', async ({
    grid,
    startAgent,
  }) => {
    const agent = await startAgent();
    const session = await agent.reserve(grid.addProject(BASICS));
    const preStop = agent.request('/pre-stop');
    expect(await Promise.race([preStop, sleep(800, 'waiting')])).toBe('waiting');
    await session.release();
    expect([
      (await preStop).status,
      (await agent.request('/running')).status,
      (await session.reserve()).status,
    ]).toEqual([204, 200, 503]);
    await expect(session.call('Echo')).rejects.toThrow('503: The agent is draining');
    expect([(await agent.request('/shutdown', { method: 'POST' })).status, (await agent.ended).code]).toEqual([204, 0]);
  });

  test('a keyword can stop the agent only with exposeAgentControlServices', async ({ dir, grid, startAgent }) => {
    const project = grid.addProject(HOLD(dir));
    expect((await (await startAgent()).token(project).call('Stop')).error).toContain('exposeAgentControlServices');
    const agent = await startAgent({ workingDir: 'other', exposeAgentControlServices: true });
    expect([(await agent.token(project).call('Stop')).error, (await agent.ended).code]).toEqual([undefined, 0]);
  });

  test("F95 SIGKILL ends the workers' process trees, and a start removes what even so was left", async ({
    dir,
    grid,
    startAgent,
  }) => {
    const hold = async (agent) => (await (await agent.reserve(grid.addProject(HOLD(dir)))).call('Hold')).payload.pids;
    const first = await startAgent();
    const pids = await hold(first);
    first.child.kill('SIGKILL');
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);

    const second = await startAgent();
    const [worker, daemon] = await hold(second);
    process.kill(
      descendantsOf(second.pid).find((pid) => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('reaper')),
      'SIGKILL',
    );
    second.child.kill('SIGKILL');
    await until(() => !isAlive(worker));
    expect(isAlive(daemon)).toBe(true);
    await startAgent();
    await expect.poll(() => isAlive(daemon)).toBe(false);
  });
});
