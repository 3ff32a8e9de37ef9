// What keywords send while they run.
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { call, packageOf, testCase } from '../support/cli-fixture.ts';
import { test } from '../support/grid-fixture.ts';
import { memoryMb } from '../support/processes.ts';
import { linesAt } from './helpers.ts';

const LIVE = `exports.Live = async (input, output, session, properties, { measures, metrics, fileUploads }) => {
  measures.addMeasure('search', 25, { begin: 1 });
  metrics.registerCounter('orders').increment(2);
  trace(properties['$liveReporting.contextId']);
  const upload = fileUploads.startTextFileUpload('run.log');
  fs.writeFileSync('run.log', 'first\\n');
  await exports.WaitFor(input);
  fs.appendFileSync('run.log', 'second');
  output.send(await upload.complete());
};
exports.Upload = async (input, output, session, properties, { fileUploads }) => {
  for (const size of input.sizes) {
    fs.writeFileSync('a.bin', '');
    fs.truncateSync('a.bin', size);
    trace(await fileUploads.uploadBinaryFile('a.bin').then(({ size }) => size, ({ name, message }) => name + ': ' + message));
  }
};`;

test('live measures, metrics and uploads reach any replica while the run lasts, and not after', async ({
  user,
  startReplicas,
  startAgent,
}) => {
  const [owner, other] = await startReplicas();
  await startAgent(owner, { properties: { 'step.reporting.url': other.url } });
  const file = path.join(user.root, 'go');
  user.write(packageOf({ Plan: testCase(call('Live', { file })) }, LIVE));
  const [id] = await owner.begin();
  const at = `/rest/executions/${id}`;
  const attachments = async () =>
    Promise.all(
      (await owner.request(`${at}/attachments`)).json.map(async (name) => [
        name.slice(16),
        (await owner.request(`${at}/attachments/${name}`)).text,
      ]),
    );
  await expect.poll(attachments).toEqual([['run.log.partial', 'first\n']]);
  const post = async (context) => (await other.post(`/rest/live-reporting/${context}/measures`, [])).status;
  expect([await post(user.trace()[0]), await post(`${id}-guess`)]).toEqual([204, 404]);

  fs.writeFileSync(file, '');
  expect((await owner.reportOf(id)).metrics).toMatchObject([{ name: 'orders' }]);
  expect((await linesAt(owner, `${at}/calls`))[0].output).toMatchObject({
    transferStatus: 'COMPLETED',
    size: 12,
    numberOfLines: 2,
  });
  expect(await attachments()).toEqual([['run.log', 'first\nsecond']]);
  expect([await linesAt(owner, `${at}/measures`), await linesAt(owner, `${at}/metrics`)]).toMatchObject([
    [{ name: 'search', duration: 25 }],
    [{ name: 'orders', sum: 2 }],
  ]);
  expect(await post(user.trace()[0])).toBe(404);
});

test('uploads are refused past each quota, and a large one is received in bounded memory', async ({
  user,
  startController,
  startAgent,
}) => {
  const MB = 2 ** 20;
  const controller = await startController({
    quotas: { maxBytesPerResource: 300 * MB, maxBytesPerExecution: 400 * MB, maxResourcesPerExecution: 2 },
  });
  await startAgent(controller);
  user.write(
    packageOf(
      {
        A: testCase(call('Upload', { sizes: [300 * MB, 101 * MB, 1] })),
        B: testCase(call('Upload', { sizes: [301 * MB] })),
      },
      LIVE,
    ),
  );
  const before = memoryMb(controller.pid, 'VmHWM');
  for (const plan of ['A', 'B']) await controller.execute([`--includePlans=${plan}`]);
  expect(user.trace()).toEqual([
    String(300 * MB),
    `QuotaExceededError: more than ${400 * MB} bytes in one execution`,
    'QuotaExceededError: more than 2 uploads in one execution',
    `QuotaExceededError: more than ${300 * MB} bytes in one upload`,
  ]);
  expect(memoryMb(controller.pid, 'VmHWM') - before).toBeLessThan(150);
});

test('a protected value is masked in an uploaded archive, and in a binary file', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  await startAgent(controller);
  const files = packageOf(
    { Plan: testCase(call('Send')) },
    `exports.Send = async (input, output, session, { pin }, { fileUploads }) => {
    fs.writeFileSync('a.gz', require('node:zlib').gzipSync(('is ' + pin + '\\n').repeat(3)));
    fs.writeFileSync('b.bin', Buffer.from(('\\0\\xff' + pin).repeat(300000), 'latin1'));
    for (const name of ['a.gz', 'b.bin']) await fileUploads.uploadBinaryFile(name);
  };`,
  );
  files['automation-package.yaml'].parameters = [{ key: 'pin', value: 'opensesame7', protectedValue: true }];
  user.write(files);
  const [id] = await controller.begin();
  const stored = (await controller.reportOf(id)).files.map(({ file }) =>
    fs.readFileSync(path.join(controller.dataDir, 'executions', id, 'attachments', file)),
  );
  expect(String(gunzipSync(stored[0]))).toBe('is ***pin***\n'.repeat(3));
  expect([stored[1].length, stored[1].includes('opensesame7')]).toEqual([300_000 * 13, false]);
});
