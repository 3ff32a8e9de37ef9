import { expect } from 'vitest';
import { test } from '../support/agent-fixture.ts';
import { withBody } from './with-body.ts';

/** As our own controller calls, which waits for an answer beyond the deadline. */
const PATIENT = { timeoutMs: 600, properties: { $prepareTimeout: '60000' } };
const LISTEN = `exports.Listen = (input, output, session, properties, live, context) => {
  context.onFailure((failed) => failed.add('removed', false))();
  context.onFailure(() => { if (input.throws) throw new Error('no page\\nCall log'); });
  context.onFailure(async (failed) => {
    const seen = failed.hasError()?.msg ?? 'a stray error';
    await sleep(input.ms ?? 0);
    failed.attach({ name: 'seen', hexContent: Buffer.from(seen) });
  });
};`;

async function listening(fixtures, body, input = {}, settings = {}) {
  const session = await withBody(fixtures, body, settings, LISTEN);
  expect((await session.call('Listen', input)).attachments).toEqual([]);
  return session;
}

test('they hear of each failure of their session, and of no other', async ({ grid, startAgent }) => {
  const body = `if (input.throws) throw new Error('thrown');
    if (input.strays) Promise.reject(new Error('stray'));
    else output.setBusinessError('refused');`;
  const session = await listening(
    { grid, startAgent },
    body,
    {},
    { agentForker: { enabled: false, sharedWorkers: 1 } },
  );
  const seen = async (keyword, input) => (await session.call(keyword, input)).logs.seen;
  expect([
    await seen('K', { throws: true }),
    await seen('K'),
    await seen('K', { strays: true }),
    await seen('Echo'),
  ]).toEqual(['thrown', 'refused', 'a stray error', undefined]);
  await session.reserve();
  expect(await seen('K')).toBeUndefined();
});

test('one that throws is a warning, the next still runs, and a removed one does not', async ({ grid, startAgent }) => {
  const session = await listening({ grid, startAgent }, "output.setBusinessError('own');", { throws: true });
  const result = await session.call('K');
  expect(result.payload).toEqual({});
  expect(result).toMatchObject({
    error: 'own',
    errorType: 'BUSINESS',
    logs: { seen: 'own', 'warnings.log': 'An onFailure listener failed: no page' },
  });
});

test.for([
  ['runs on', 'await sleep(60_000);', 1],
  ['passes on its signal', 'await new Promise((resolve) => (context.signal.onabort = resolve));', 2],
  ['throws on its signal', 'await new Promise((_, reject) => (context.signal.onabort = reject));', 2],
])('a keyword that times out and %s keeps what it had put out', async ([, wait, count], { grid, startAgent }) => {
  const body = `output.add('kept', 1).startMeasure('step'); ${wait}`;
  const session = await listening({ grid, startAgent }, body, { ms: 800 });
  await session.call('Count');
  const error = 'Keyword execution timed out after 500ms';
  expect(await session.call('K', {}, PATIENT)).toMatchObject({
    error,
    payload: { kept: 1 },
    measures: [{ name: 'step', status: 'TECHNICAL_ERROR' }],
    logs: { seen: error },
  });
  expect((await session.call('Count')).payload).toEqual({ count });
});

test.for([
  ["Step's controller, which does not wait", 'await sleep(60_000);', { timeoutMs: 600 }],
  ['a blocked worker', 'for (;;);', PATIENT],
])('a timeout is answered without them for %s', async ([, body, options], { grid, startAgent }) => {
  const session = await listening({ grid, startAgent }, body);
  const { error, logs } = await session.call('K', {}, options);
  expect([error, logs.seen]).toEqual(['Keyword execution timed out after 500ms', undefined]);
  expect((await session.call('Echo')).error).toBeUndefined();
});
