// What keywords see, and what they can put out. F26, F27 and so on number the fault cases.
import { describe, expect } from 'vitest';
import { test } from '../support/agent-fixture.ts';
import { memoryMb } from '../support/processes.ts';
import { withBody } from './with-body.ts';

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
