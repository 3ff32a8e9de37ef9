// Replays exchanges recorded from Step's Node agent. They are not part of this project, so this runs only where they
// have been laid beside it. Recordings of Step's defects are left out: the fault cases test what happens instead.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { test } from '../support/agent-fixture.ts';
import { ROOT } from '../support/processes.ts';

const RECORDINGS = path.resolve(ROOT, '../shared/spec/recordings');

const FILES = {
  'package.json': { scripts: { postinstall: 'echo installed' } },
  'keywords/shop.js': `
    exports.AddToCart = (input, output) => {
      output.send(input);
      output.attach({ name: 'receipt.txt', mimeType: 'text/plain', hexContent: btoa(input.quantity + ' x ' + input.sku) });
      output.addMeasure('lookup', 12);
      output.addMeasure('checkout', 40, { status: 'FAILED', begin: 1700000000000, data: { step: 'pay' } });
    };
    exports.OutOfStock = (input, output) => output.add('left', 0).setBusinessError('Item is out of stock');
    exports.Crash = (input, output) => { output.add('before', true); throw new Error('Payment service unreachable'); };
    exports.Returns = () => ({ ignored: true });
    exports.CallbackStyle = (input, output) => void setTimeout(() => output.send({ done: true }), 20);
    exports.LateRejection = () => void setTimeout(() => Promise.reject(new Error('late failure')), 20);
    exports.Slow = (input) => new Promise((resolve) => setTimeout(resolve, input.ms + 60_000));
    exports.OpenBadResource = (input, output, session) => session.set('db', { close() { throw new Error('Connection refused to close'); } });`,
  'keywords/with-hooks.mjs': `
    const order = [];
    export const beforeKeyword = (name) => order.push('before:' + name);
    export const afterKeyword = (name) => order.push('after:' + name);
    export const onError = (error, input, output) => { order.push('onError'); output.add('seen', error.message); return input.propagate; };
    export const Hooked = () => { order.push('keyword'); throw new Error('hooked failure'); };
    export const HookOrder = (input, output) => output.add('order', [...order]);`,
};

/** The recorded body, allowing for what Stride adds: more words after an error, warnings, and a stray error's stack. */
function expected(body) {
  if (typeof body === 'string') return expect.stringContaining(body);
  if (!body.payload) return body;
  const { error, attachments, ...rest } = body.payload;
  const logs = attachments.map((one) => (one.name.endsWith('.log') ? { ...one, hexContent: expect.any(String) } : one));
  return {
    ...body,
    payload: {
      ...rest,
      attachments: logs,
      ...(error && { error: { ...error, msg: expect.stringContaining(error.msg) } }),
    },
  };
}

if (!fs.existsSync(RECORDINGS))
  process.stderr.write("Step's recordings are not beside this project, so they are not replayed.\n");

describe.runIf(fs.existsSync(RECORDINGS))("Step's recordings", () => {
  const calls =
    'ok business-error thrown-error debug hooks late-rejection legacy-style timeout unknown-keyword unknown-token';
  const names = [
    ...calls.split(' ').map((name) => `process-${name}`),
    'reserve',
    'release-ok',
    'release-dispose-error',
  ];
  test.for(names)('%s', async (name, { grid, startAgent }) => {
    const agent = await startAgent();
    const { id } = await agent.reserve(
      grid.addProject(FILES, { id: '5b1f6c1e-7a52-4c0b-9d55-0e6c3f2a9b11', version: '1700000000000' }),
    );
    const { exchanges } = JSON.parse(fs.readFileSync(path.join(RECORDINGS, `${name}.json`), 'utf8'));
    for (const { request, response } of exchanges) {
      const body = JSON.stringify(request.body);
      const { status, text } = await agent.request(request.path.replace(/[\w-]{36}/, id), {
        method: request.method,
        body,
      });
      const answer = status === 200 ? JSON.parse(text) : text;
      const added = ['warnings.log', name === 'process-late-rejection' && 'exception.log'];
      if (answer.payload)
        answer.payload.attachments = answer.payload.attachments.filter((one) => !added.includes(one.name));
      expect({ status, answer }).toEqual({ status: response.status, answer: expected(response.body) });
      await sleep(300);
    }
  });
});
