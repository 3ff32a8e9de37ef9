// Stride's parts with Step's. Run it with `npm run interop`.
import { describe, expect } from 'vitest';
import { call, equals, packageOf, testCase } from '../support/cli-fixture.ts';
import { writeFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { callBody } from '../support/mock-grid.ts';
import { stepParts } from './step-parts.ts';

const KEYWORDS = `
  exports.Count = async (input, output, session) => output.send({ ...input, count: (session.count = (session.count ?? 0) + 1) });
  exports.Refuse = async (input, output) => output.setBusinessError('Out of stock');
  exports.Slow = () => new Promise((resolve) => setTimeout(resolve, 20_000));
  exports.Live = async (input, output, session, properties, { measures }) => measures.addMeasure('look', 1);`;

/** Step's client runs a session of Node keywords. Resolves to a function that opens another. */
async function checkNodeSession(client, user, attributes = {}) {
  const file = writeFiles(`${user.root}/shop`, { 'package.json': {}, 'keywords/k.js': KEYWORDS });
  const { fileId: id, version } = await client.ask({ do: 'register', file });
  const open = async (reserve = true) => {
    const token = await client.ask({ do: 'select', type: 'node', reserve });
    expect(token.attributes).toMatchObject(attributes);
    const ask = (command) => client.ask({ token: token.id, ...command });
    return {
      ask,
      call: async (keyword, input, options) =>
        (await ask({ do: 'call', ...callBody({ id, version }, keyword, input, options) })).payload,
    };
  };
  const session = await open();
  await session.call('Count');
  expect((await session.call('Count', { sku: 'é-17' })).payload).toEqual({ sku: 'é-17', count: 2 });
  expect((await session.call('Refuse')).error).toMatchObject({ type: 'BUSINESS', msg: 'Out of stock' });
  await session.ask({ do: 'return' });
  const alone = await open(false);
  expect((await alone.call('Count')).payload).toEqual({ count: 1 });
  await alone.ask({ do: 'return' });
  return open;
}

/** What only Stride's agent does: it stops a keyword, and drains. */
async function checkInterruptionAndDraining(client, open, agent) {
  const session = await open();
  expect((await session.call('Slow', {}, { timeoutMs: 500 })).error.msg).toContain('timed out');
  let output;
  void session.call('Slow').then((answer) => (output = answer));
  await expect.poll(() => session.ask({ do: 'interrupt' }).then(() => output?.error.msg)).toContain('interrupted');
  agent.child.kill();
  await expect
    .poll(async () => (await client.ask({ do: 'states' })).toSorted())
    .toEqual(['MAINTENANCE', 'MAINTENANCE_REQUESTED']);
  await session.ask({ do: 'return' });
  expect((await agent.ended).code).toBe(0);
}

async function checkJavaSession(client, step, attributes = {}) {
  const handlerPackage = await client.ask({ do: 'register', file: step.handlerJar() });
  const token = await client.ask({ do: 'select', type: 'default', reserve: true });
  expect(token.attributes).toMatchObject(attributes);
  for (const count of [1, 2]) {
    const reply = await client.ask({
      do: 'call',
      token: token.id,
      handler: 'CountingHandler',
      handlerPackage,
      payload: {},
      callTimeout: 20_000,
    });
    expect(reply).toMatchObject({ agentError: null, payload: { count } });
  }
  await client.ask({ do: 'return', token: token.id });
}

async function checkRun(controller, user) {
  const counted = (count) => call('Count', {}, equals('count', count));
  user.write(
    packageOf({ Good: testCase(counted('1'), counted('2'), call('Live')), Bad: testCase(call('Refuse')) }, KEYWORDS),
  );
  const { code, stdout } = await controller.execute();
  expect([code, stdout]).toEqual([1, expect.stringMatching(/Out of stock.*2 plans: 1 FAILED, 1 PASSED/s)]);
  const { id } = (await controller.request('/rest/executions')).json.find(({ description }) => description === 'Good');
  expect((await controller.request(`/rest/executions/${id}/measures`)).text).toContain('"look"');
}

describe.for([
  ['without JWT', undefined],
  ['with JWT', 'a-secret-of-at-least-thirty-two-bytes'],
])('%s', { timeout: 120_000 }, ([, secret]) => {
  const EAST = { $gridProxyName: 'east' };
  const SECURITY = { gridSecurity: { jwtSecretKey: secret } };

  test("our agent under Step's grid", async ({ user, startAgent }) => {
    const client = await stepParts(user.root, secret).client();
    const agent = await startAgent(client);
    await checkInterruptionAndDraining(client, await checkNodeSession(client, user), agent);
  });

  test("our agent behind Step's proxy, under Step's grid", async ({ user, startAgent }) => {
    const step = stepParts(user.root, secret);
    const client = await step.client();
    await startAgent(await step.proxy(client));
    await checkNodeSession(client, user, EAST);
  });

  test("our proxy between Step's grid and our outbound agent", async ({ user, startProxy, startAgent }) => {
    const client = await stepParts(user.root, secret).client();
    const agent = await startAgent(await startProxy(client, { gridProxyName: 'east' }), {
      agentConnection: 'outbound',
    });
    await checkInterruptionAndDraining(client, await checkNodeSession(client, user, EAST), agent);
  });

  test("our proxy between Step's grid and Step's Node and Java agents", async ({ user, startProxy }) => {
    const step = stepParts(user.root, secret);
    const client = await step.client();
    const proxy = await startProxy(client, { gridProxyName: 'east' });
    await Promise.all([step.nodeAgent(proxy), step.javaAgent(proxy)]);
    await checkNodeSession(client, user, EAST);
    await checkJavaSession(client, step, EAST);
  });

  test("Step's Node agent under our controller", async ({ user, startController }) => {
    const controller = await startController(SECURITY);
    await stepParts(user.root, secret).nodeAgent(controller);
    await checkRun(controller, user);
  });

  test("Step's Java agent under our controller, called by Step's client", async ({ user, startController }) => {
    const [step, controller] = [stepParts(user.root, secret), await startController(SECURITY)];
    await step.javaAgent(controller);
    await checkJavaSession(await step.client(controller), step);
  });

  test("our agent behind Step's proxy, under our controller", async ({ user, startController, startAgent }) => {
    const controller = await startController(SECURITY);
    await startAgent(await stepParts(user.root, secret).proxy(controller));
    await checkRun(controller, user);
  });
});
