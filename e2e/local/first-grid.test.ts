import fs from 'node:fs';
import https from 'node:https';
import { once } from 'node:events';
import path from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/grid-fixture.ts';
import { ROOT } from '../support/processes.ts';

test('an agent without a file or a secret stays on loopback when its grid is there', async ({
  user,
  startController,
}) => {
  const { url } = await startController();
  const agent = user.stride(['agent', `-gridHost=${url}`]);
  await agent.printed(/Registered with/);
  expect(agent.output).toContain('listens at http://127.0.0.1:');
});

test('a certificate that is not trusted comes with the remedy, which works', async ({ user }) => {
  const [cert, key] = ['certificate.pem', 'key.pem'].map((name) => path.join(ROOT, 'e2e/agent/key-stores', name));
  const options = { cert: fs.readFileSync(cert), key: fs.readFileSync(key), passphrase: 'key-pass' };
  const server = https.createServer(options, (_request, response) => response.end('{"agents":[],"waiting":[]}'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const args = ['grid', 'status', `--stepUrl=https://127.0.0.1:${server.address().port}`];
  try {
    expect((await user.stride(args).ended).stderr).toMatch(/self-signed certificate; .* NODE_EXTRA_CA_CERTS\.\n$/);
    expect(await user.stride(args, { env: { NODE_EXTRA_CA_CERTS: cert } }).ended).toMatchObject({ code: 0 });
  } finally {
    server.close();
  }
});

test("a service's help lists what its arguments can override", async ({ user }) => {
  const run = await user.stride(['agent', '-h']).ended;
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining('-gridHost=VALUE') });
});
