// Timeouts and interruptions. F55, F56 and so on number the fault cases.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { pidIn, test } from '../support/agent-fixture.ts';
import { isAlive } from '../support/processes.ts';
import { withBody } from './with-body.ts';

describe('stopping a keyword', () => {
  test('F55 a late result is never the answer to the next call', async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, "await sleep(100); throw new Error('B failed');");
    await session.call('Echo');
    for (const ms of [400, 1_000]) {
      expect((await session.call('Sleep', { ms }, { timeoutMs: 300 })).error).toBe(
        'Keyword execution timed out after 200ms',
      );
      expect((await session.call('K')).error).toBe('B failed');
      expect((await session.call('Echo', { own: ms })).payload).toEqual({ own: ms });
    }
  });

  test('F56 calls that overlap on a token are queued', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      "if (session.busy) throw new Error('overlap'); session.busy = true; await sleep(50); session.busy = false; output.send(input);",
    );
    const results = await Promise.all([1, 2, 3].map((n) => session.call('K', { n })));
    expect(results.map(({ payload }) => payload)).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  });

  test('F68 a busy loop is killed at its timeout, and the next call runs', async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, "console.log('spinning'); for (;;);");
    const { pid } = (await session.call('Pid')).payload;
    expect(await session.call('K', {}, { timeoutMs: 600 })).toMatchObject({
      error: 'Keyword execution timed out after 500ms',
      logs: { 'keyword-process.log': 'spinning\n' },
    });
    expect([(await session.call('Echo')).error, isAlive(pid)]).toEqual([undefined, false]);
  });

  test('a keyword that hears its signal and then blocks is killed as quickly', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      'await new Promise((resolve) => (context.signal.onabort = resolve)); await sleep(50); for (;;);',
    );
    await session.call('Echo');
    await session.call('K', {}, { timeoutMs: 300 });
    expect((await session.call('Echo', {}, { timeoutMs: 4_000 })).error).toBeUndefined();
  });

  test('a keyword whose file loads too slowly is not started after its call has timed out', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const session = await withBody(
      { grid, startAgent },
      '',
      {},
      'for (const end = Date.now() + 1_500; Date.now() < end; );',
    );
    await session.call('Echo');
    await session.reserve();
    expect((await session.call('Sleep', { started: `${dir}/started` }, { timeoutMs: 1_400 })).error).toContain(
      'timed out',
    );
    expect([(await session.call('Echo')).error, fs.existsSync(`${dir}/started`)]).toEqual([undefined, false]);
  });

  test('a keyword that ends on its signal keeps its session, and one that does not has its resources closed', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const body = `session.set('browser', { close: () => fs.writeFileSync('${dir}/closed', '') });
      await new Promise((resolve) => context.signal.addEventListener('abort', resolve));
      session.reason = context.signal.reason.name;`;
    const session = await withBody(
      { grid, startAgent },
      body,
      {},
      "exports.Reason = (i, output, session) => output.add('reason', session.reason);",
    );
    await session.call('Echo');
    await session.call('K', {}, { timeoutMs: 300 });
    expect([(await session.call('Reason')).payload, fs.existsSync(`${dir}/closed`)]).toEqual([
      { reason: 'TimeoutError' },
      false,
    ]);
    await session.call('Sleep', { ms: 60_000 }, { timeoutMs: 300 });
    expect([(await session.call('Reason')).payload, fs.existsSync(`${dir}/closed`)]).toEqual([{}, true]);
  });

  test.for([
    ['F69 an interruption', (session) => session.interrupt(), 204, 'its caller asked for it'],
    ['F71 a release', (session) => session.release(), 200, 'its token was released'],
  ])('%s ends the call and its keyword', async ([, stop, status, reason], { dir, grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, '');
    const call = session.call('Sleep', { ms: 60_000, started: `${dir}/pid` });
    const pid = await pidIn(`${dir}/pid`);
    expect((await stop(session)).status).toBe(status);
    expect((await call).error).toBe(`Keyword execution was interrupted: ${reason}.`);
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('F70 a caller that disconnects cancels its keyword', async ({ dir, grid, startAgent }) => {
    const [session, controller] = [await withBody({ grid, startAgent }, ''), new AbortController()];
    session
      .call('Sleep', { ms: 5_000, started: `${dir}/pid`, finished: `${dir}/finished` }, { signal: controller.signal })
      .catch(() => {});
    const pid = await pidIn(`${dir}/pid`);
    controller.abort();
    await expect.poll(() => isAlive(pid)).toBe(false);
    expect(fs.existsSync(`${dir}/finished`)).toBe(false);
  });

  test('F75 F76 the deadline given is honoured, however short or long', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      'await new Promise((resolve) => { setTimeout(resolve, 2_000); context.signal.onabort = resolve; });',
    );
    await session.call('Echo');
    expect((await session.call('K', {}, { functionCallTimeout: 200 })).error).toBe(
      'Keyword execution timed out after 200ms',
    );
    expect((await session.call('K', {}, { functionCallTimeout: 0, timeoutMs: 400 })).error).toBe(
      'Keyword execution timed out after 400ms',
    );
    expect((await session.call('Sleep', { ms: 100 }, { functionCallTimeout: 2 ** 31 + 5 })).error).toBeUndefined();
  });

  test("callTimeoutOffsetMs comes off the call's timeout, which must be longer", async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, '', { agentForker: { callTimeoutOffsetMs: 1_000 } });
    await session.call('Echo');
    expect((await session.call('Echo', {}, { timeoutMs: 1_000 })).error).toContain(
      'not longer than agentForker.callTimeoutOffsetMs (1000)',
    );
    expect((await session.call('Sleep', { ms: 9_000 }, { timeoutMs: 1_200 })).error).toBe(
      'Keyword execution timed out after 200ms',
    );
  });

  test('F77 a running call outlives agentServerTimeout', async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, '', { agentServerTimeout: 200 });
    expect((await session.call('Sleep', { ms: 2_000 })).error).toBeUndefined();
  });
});
