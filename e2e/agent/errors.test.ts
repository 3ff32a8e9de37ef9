// The ways in which keywords and their workers fail. F57, F58 and so on number the fault cases.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { pidIn, test } from '../support/agent-fixture.ts';
import { descendantsOf } from '../support/processes.ts';
import { withBody } from './with-body.ts';

describe('errors', () => {
  test('F57 process.send cannot pass for a result', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      "process.send?.({ payload: {} }); await sleep(20); throw new Error('real');",
    );
    expect([(await session.call('K')).error, (await session.call('Echo')).error]).toEqual(['real', undefined]);
  });

  test('F58 F59 any throw fails the call with a description', async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, 'throw input.value;');
    for (const [value, shown] of [
      [42, '42'],
      [false, 'false'],
      [0, '0'],
      ['', "''"],
      [null, 'null'],
      [undefined, 'undefined'],
      [{ reason: 'odd' }, "{ reason: 'odd' }"],
    ]) {
      expect(await session.call('K', { value })).toMatchObject({
        error: `The keyword failed with ${shown}`,
        errorType: 'TECHNICAL',
      });
    }
  });

  test('F60 an Error, a string or a stray rejection fails the call, with the chain of causes', async ({
    grid,
    startAgent,
  }) => {
    const body = `output.add('kept', 1).setBusinessError('replaced');
      if (input.text) throw 'plain';
      throw new Error('outer', { cause: new TypeError('inner', { cause: 'root' }) });`;
    const session = await withBody(
      { grid, startAgent },
      body,
      {},
      "exports.Stray = () => void Promise.reject(new Error('stray'));",
    );
    expect(await session.call('K')).toMatchObject({
      payload: { kept: 1 },
      error: 'outer',
      errorType: 'TECHNICAL',
      logs: {
        'exception.log': expect.stringMatching(
          /^Error: outer\n.*keywords\/keywords.js:\d+.*Caused by: TypeError: inner.*Caused by: 'root'$/s,
        ),
      },
    });
    expect((await session.call('K', { text: true })).error).toBe('plain');
    expect((await session.call('Stray')).error).toBe('Unhandled promise rejection: stray');
  });

  const HOOKS = `const order = [];
    let mode;
    exports.Mode = (input, output) => { mode = input.mode; output.add('order', order.splice(0)); };
    exports.beforeKeyword = async (name) => { if (name === 'K') { order.push('before'); if (mode === 'before') throw new Error('from before'); } };
    exports.onError = async (error, input, output, session, properties) => {
      order.push('onError ' + error.message + ' ' + [input.n, typeof output.add, session instanceof Map, typeof properties]);
      if (mode === 'onError') throw new Error('from onError');
      return mode !== 'quiet';
    };
    exports.afterKeyword = async (name) => { if (name === 'K') { order.push('after'); if (mode === 'after') throw new Error('from after'); } };`;
  const UNEXPECTED = 'own\nAn unexpected error occurred while executing keyword: ';
  test.for([
    ['hooks run in order around a keyword', 'pass', 'own', undefined],
    ['a throw in beforeKeyword skips the keyword', 'before', 'from before', undefined],
    ['F61 an error that onError swallows leaves a note', 'quiet', undefined, "onError suppressed an error of 'K': own"],
    ["F62 the keyword's error stays before afterKeyword's", 'after', `${UNEXPECTED}from after`, undefined],
    ["F62 and before onError's", 'onError', `${UNEXPECTED}from onError`, undefined],
  ])('%s', async ([, mode, error, warning], { grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, "order.push('keyword'); throw new Error('own');", {}, HOOKS);
    await session.call('Mode', { mode });
    const result = await session.call('K', { n: 1 });
    expect([result.error, result.logs['warnings.log']]).toEqual([error, warning]);
    const middle =
      mode === 'before'
        ? ['onError from before 1,function,true,object']
        : ['keyword', 'onError own 1,function,true,object'];
    expect((await session.call('Mode')).payload.order).toEqual(['before', ...middle, 'after']);
  });

  test('the hooks of one file do not apply to the keywords of another', async ({ callOnce }) => {
    const files = {
      'keywords/a.js': 'exports.onError = () => false;',
      'keywords/b.js': "exports.K = () => { throw new Error('own'); };",
    };
    expect((await callOnce(files, 'K')).error).toBe('own');
  });

  test('F63 an exception in a timer fails the call that waits for it, at once', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      "await new Promise(() => setTimeout(() => { throw new Error('in timer'); }, 10));",
    );
    expect((await session.call('K')).error).toBe('Uncaught exception: in timer');
    expect((await session.release()).status).toBe(200);
  });

  test('F64 an exception between calls fails the next call or the release, naming the keyword', async ({
    dir,
    grid,
    startAgent,
  }) => {
    const session = await withBody(
      { grid, startAgent },
      "setTimeout(() => { fs.writeFileSync(input.file, '1'); throw new Error('late'); }, 100);",
    );
    const leaveError = async (file) => [await session.call('K', { file }), await pidIn(file)];
    await leaveError(`${dir}/1`);
    expect((await session.call('Echo')).error).toBe("Uncaught exception from a previous keyword: late (after 'K')");
    expect((await session.call('Echo')).error).toBeUndefined();
    await leaveError(`${dir}/2`);
    expect(await session.release()).toEqual({
      status: 500,
      text: "An uncaught exception occurred after the last keyword call: late (after 'K')",
    });
  });
});

describe('a worker that ends', () => {
  test.for([
    ['process.exit(3)', 'exited with code 3'],
    ['process.exit(0)', 'exited with code 0'],
    ["process.kill(process.pid, 'SIGKILL')", 'was killed by SIGKILL'],
  ])(
    'F65 F67 by %s fails the call at once, and the session goes on empty',
    async ([code, how], { grid, startAgent }) => {
      const session = await withBody({ grid, startAgent }, `console.log('last words'); ${code}; await sleep(60_000);`);
      await session.call('Count');
      expect(await session.call('K')).toMatchObject({
        error: `Error while calling forked agent: the keyword process ${how}.`,
        logs: { 'keyword-process.log': 'last words\n' },
      });
      expect(await session.call('Count')).toMatchObject({
        payload: { count: 1 },
        logs: {
          'warnings.log': `The session's state was lost, and starts empty: its keyword process ${how} during 'K'.`,
        },
      });
      expect((await session.release()).status).toBe(200);
    },
  );

  test('F67 between calls fails the next call, or the release', async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, '');
    const killWorker = async () => {
      process.kill((await session.call('Pid')).payload.pid, 'SIGKILL');
      await sleep(500);
    };
    await killWorker();
    expect((await session.call('Echo')).error).toBe(
      "The session's state was lost: its keyword process was killed by SIGKILL between two calls.",
    );
    await killWorker();
    expect(await session.release()).toEqual({
      status: 500,
      text: 'The keyword process was killed by SIGKILL before its session was closed.',
    });
  });

  test('F66 out of memory says so, with the limit from nodeArgs', async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, 'const all = []; for (;;) all.push(new Array(1e4).fill(0));', {
      agentForker: { nodeArgs: '--max-old-space-size=64' },
    });
    expect((await session.call('K')).error).toContain('ran out of memory (the heap limit is 64 MB');
  });

  test('before it has started is reported with startTimeoutMs, or with what it printed', async ({
    dir,
    grid,
    startAgent,
  }) => {
    fs.writeFileSync(`${dir}/hang.cjs`, 'for (;;);');
    const slow = await withBody({ grid, startAgent }, '', {
      agentForker: { nodeArgs: ['--require', `${dir}/hang.cjs`], startTimeoutMs: 500, spareWorkers: 0 },
    });
    expect((await slow.call('K')).error).toContain('did not start within 500ms (agentForker.startTimeoutMs)');
    const broken = await withBody({ grid, startAgent }, '', {
      workingDir: 'other',
      agentForker: { nodeArgs: ['--no-such-flag'] },
    });
    expect(await broken.call('K')).toMatchObject({
      error: expect.stringContaining('exited with code 9'),
      logs: { 'keyword-process.log': expect.stringContaining('bad option') },
    });
  });

  test('as a spare is replaced without a failed call', async ({ grid, startAgent }) => {
    const session = await withBody({ grid, startAgent }, '');
    const spares = () =>
      descendantsOf(session.agent.pid).filter((pid) =>
        fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('worker.cjs'),
      );
    await expect.poll(spares).toHaveLength(2);
    for (const pid of spares()) process.kill(pid, 'SIGKILL');
    await sleep(500);
    expect((await session.call('K')).error).toBeUndefined();
  });
});
