import { expect } from 'vitest';
import { call, equals, packageOf, test, testCase } from '../support/cli-fixture.ts';

test('--localAgentSharedMode runs 300 users at once in a few processes, each with its own session', async ({
  user,
}) => {
  const keywords = `exports.Meet = async (input, output, session, { userId }) => {
      session.user = userId;
      trace(process.pid);
      while (fs.readFileSync(process.env.TRACE, 'utf8').split('\\n').length <= 300) await sleep(100);
    };
    exports.Recall = (input, output, session) => output.send({ user: session.user });`;
  const children = [call('Meet'), call('Recall', {}, equals('user', { expression: 'userId.toString()' }))];
  user.write(packageOf({ Load: { threadGroup: { users: 300, children } } }, keywords));
  const run = await user.execute(['--localAgentSharedMode']);
  expect(run).toMatchObject({ code: 0, stderr: '', stdout: expect.stringContaining('PASSED Load (600 calls') });
  expect(new Set(user.trace()).size).toBeLessThanOrEqual(4);
});

test("Step's Node.js agent cannot be asked for shared mode", async ({ user }) => {
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  expect(await user.execute(['--localAgentSharedMode', '--localAgentNode=.'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Remove --localAgentNode or --localAgentSharedMode.'),
  });
});
