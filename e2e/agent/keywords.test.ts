// What keywords see and can do, and the ways they fail. F26, F27 and so on number the fault cases.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { BASICS, pidIn, test } from '../support/agent-fixture.ts';
import { descendantsOf, isAlive, memoryMb } from '../support/processes.ts';

/** Opens a session on a fresh agent, in which `K` has the given body. */
const withBody = async ({ grid, startAgent }, body, settings = {}, more = '') => {
  const agent = await startAgent(settings);
  const source = `${BASICS} ${more}\nexports.K = async (input, output, session, properties, live, context) => { ${body} };`;
  return Object.assign(await agent.reserve(grid.addProject(source)), { agent });
};

describe('output', () => {
  test('has the methods of Step', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      `
      output.send({ dropped: 1 }); output.send({ kept: 1 }); output.send();
      output.add('date', new Date(0)).add('gone', undefined).add('before', output.hasError() ?? 'none');
      output.setError(undefined).setBusinessError('Out').appendError(' of stock');
      output.addMeasure('lookup', 12, { begin: 5, status: 'FAILED', data: { a: 1 } });
      output.stopMeasure();
      try { output.addMeasure('x', 1, { status: 'OK' }); } catch (error) { output.add('thrown', error.name + error.message.slice(0, 23)); }
      return { ignored: true };`,
    );
    expect(await session.call('K')).toMatchObject({
      payload: {
        kept: 1,
        date: '1970-01-01T00:00:00.000Z',
        before: 'none',
        thrown: 'TypeErrorInvalid measure status:',
      },
      error: 'Out of stock',
      errorType: 'BUSINESS',
      measures: [{ name: 'lookup', duration: 12, begin: 5, status: 'FAILED', data: { a: 1 } }],
    });
  });

  test('never carries a field that Step rejects', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      `
      output.attach({ name: 'a', hexContent: '-_8\\n', size: 2 });
      output.setError({ msg: 'odd', type: 'BUSINESS', code: 2 ** 40, status: 404 });
      if (input.list) output.send([1]);`,
    );
    const { reply, attachments } = await session.call('K');
    expect([reply.payload.error, attachments[0]]).toEqual([
      { msg: 'odd', type: 'BUSINESS', root: true, code: 0 },
      { name: 'a', hexContent: '+/8=' },
    ]);
    expect((await session.call('K', { list: true })).error).toContain('output.send needs an object');
  });

  test('F26 a 50 MB attachment is relayed without copies, and a limit is enforced', async ({ grid, startAgent }) => {
    const body = "output.attach({ name: 'big', hexContent: Buffer.alloc(input.mb * 2 ** 20, 'x') });";
    const session = await withBody({ grid, startAgent }, body, { maxOutputSizeMb: 70 });
    await session.call('K', { mb: 1 });
    const before = memoryMb(session.agent.pid, 'VmHWM');
    expect((await session.call('K', { mb: 50 })).logs.big.length).toBe(50 * 2 ** 20);
    // The reply is 67 MB of base64.
    expect(memoryMb(session.agent.pid, 'VmHWM') - before).toBeLessThan(110);
    expect((await session.call('K', { mb: 60 })).error).toBe(
      "The keyword's output cannot be sent: it is 81 MB, and the agent's maxOutputSizeMb is 70.",
    );
  });

  test('F27 bytes are encoded, and other shapes fail the call that attached them', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      'output.attach(input.bytes ? { name: "a", hexContent: Buffer.from("hi") } : input.value);',
    );
    expect((await session.call('K', { bytes: true })).attachments).toEqual([{ name: 'a', hexContent: 'aGk=' }]);
    expect((await session.call('K', { value: null })).error).toBe(
      'output.attach needs an object with a name and hexContent.',
    );
    for (const hexContent of [undefined, 7, 'not base64, "text"!']) {
      expect((await session.call('K', { value: { name: 'a', hexContent } })).error).toBe(
        "The hexContent of attachment 'a' must be a Buffer or base64 text.",
      );
    }
  });

  test('F28 measures nest, and one left open is reported', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      "output.startMeasure('outer'); output.startMeasure('inner'); output.stopMeasure(); output.stopMeasure(); output.startMeasure('open');",
    );
    const { measures, logs } = await session.call('K');
    expect(measures.map(({ name }) => name)).toEqual(['inner', 'outer', 'open']);
    expect(logs['warnings.log']).toContain("'open' was not stopped");
  });

  test("F29 what a passing keyword prints is in the agent's debug log, and attached on request", async ({
    grid,
    startAgent,
  }) => {
    const session = await withBody({ grid, startAgent }, 'console.log(input.text);', { logging: { level: 'debug' } });
    expect((await session.call('K', { text: 'one' })).attachments).toEqual([]);
    await session.agent.printed(/Keyword 'K' passed. It printed:\none/);
    expect((await session.call('K', { text: 'two' }, { properties: { debug: 'true' } })).logs).toEqual({
      'keyword-process.log': 'two\n',
    });
  });

  test("F30 the token group's properties beat the agent's, which beat the call's", async ({ grid, startAgent }) => {
    const settings = {
      properties: { a: 'agent', b: 'agent', retries: 3 },
      tokenGroups: [{ capacity: 1, tokenConf: { properties: { a: 'group' } } }],
    };
    const session = await withBody({ grid, startAgent }, 'output.send(properties);', settings);
    expect((await session.call('K', {}, { properties: { a: 'call', b: 'call', c: 'call' } })).payload).toMatchObject({
      a: 'group',
      b: 'agent',
      c: 'call',
      retries: 3,
    });
  });

  test('F72 what JSON refuses fails that call, naming the field', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      'const cart = { lines: [] }; cart.lines.push(input.cycle ? cart : 1n); output.add("cart", cart);',
    );
    expect((await session.call('K')).error).toContain('output.cart.lines[0] is a BigInt');
    expect((await session.call('K', { cycle: true })).error).toContain('output.cart.lines[0] refers back');
    expect((await session.call('Echo')).error).toBeUndefined();
  });

  test('F73 what JSON empties is sent so, with a warning', async ({ grid, startAgent }) => {
    const session = await withBody(
      { grid, startAgent },
      'output.send({ map: new Map([[1, 2]]), deep: { error: new Error("x") }, nan: NaN });',
    );
    const { payload, logs } = await session.call('K');
    expect(payload).toEqual({ map: {}, deep: { error: {} }, nan: null });
    expect(logs['warnings.log']).toMatch(
      /output.map is of type Map.*\noutput.deep.error is of type Error.*\noutput.nan is NaN/,
    );
  });

  test("F74 a flood of output is cut to its head and tail, and is not the next call's", async ({
    grid,
    startAgent,
  }) => {
    const body = `console.log('first');
      const line = 'x'.repeat(2 ** 20);
      for (let count = 0; count < input.mb; count++) console.log(line);
      console.log('last');
      if (input.fail) throw new Error('no');`;
    const session = await withBody({ grid, startAgent }, body);
    const before = memoryMb(session.agent.pid, 'VmHWM');
    await session.call('K', { mb: 200 });
    expect(memoryMb(session.agent.pid, 'VmHWM') - before).toBeLessThan(100);
    expect((await session.call('K', { mb: 0, fail: true })).logs['keyword-process.log']).toBe('first\nlast\n');
    const log = (await session.call('K', { mb: 5, fail: true })).logs['keyword-process.log'];
    expect(log.replace(/x+/g, 'x')).toBe('first\nx\n[4980752 bytes of output dropped]\nx\nlast\n');
  });

  test('a keyword in the callback style of old agents works with endOnSend, and is warned of without it', async ({
    grid,
    startAgent,
  }) => {
    const session = await withBody({ grid, startAgent }, 'setTimeout(() => output.send({ done: true }), 50);');
    expect((await session.call('K', {}, { properties: { endOnSend: 'true' } })).payload).toEqual({ done: true });
    expect((await session.call('K')).payload).toEqual({});
    await session.agent.printed(/'K' called output.send after it had ended.*endOnSend/);
  });
});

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
