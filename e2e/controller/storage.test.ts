// Deployed packages, results and attachments.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { call, packageOf, testCase, waiting } from '../support/cli-fixture.ts';
import { findFiles, writeFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { deploy, linesAt, runDeployed, withSchedules } from './helpers.ts';

const snapshots = (controller) => findFiles(controller.dataDir, /stride-files-v1\/\w{64}$/);

test('packages, results and attachments survive a kill, and data of a later format is refused', async ({
  user,
  startController,
  startAgent,
}) => {
  const first = await startController();
  await startAgent(first);
  const keywords = `exports.Shot = (input, output) => { console.log('taken'); output.add('n', 1).attach({ name: '../my page.html', hexContent: Buffer.from('<script>') }); };`;
  user.write(packageOf({ Plan: testCase(call('Shot', { page: 'cart' })) }, keywords));
  const [[created, id], [updated, sameId], [, versionId]] = [
    await deploy(first),
    await deploy(first),
    await deploy(first, ['--versionName=v2']),
  ];
  expect([created, updated, sameId]).toEqual(['CREATED', 'UPDATED', id]);
  const runId = await runDeployed(first, id);
  const report = await first.reportOf(runId);
  first.child.kill('SIGKILL');

  const second = await startController();
  expect((await second.request(`/rest/automation-packages/${versionId}`, { method: 'DELETE' })).status).toBe(204);
  expect((await second.request('/rest/automation-packages')).json).toMatchObject([
    { id, name: 'test', plans: ['Plan'] },
  ]);
  expect([await second.reportOf(runId), report.status]).toEqual([report, 'PASSED']);
  const [line] = await linesAt(second, `/rest/executions/${runId}/calls`);
  expect(line).toMatchObject({
    keyword: 'Shot',
    status: 'PASSED',
    input: { page: 'cart' },
    output: { n: 1 },
    printed: 'taken\n',
  });
  const { text, headers } = await second.request(`/rest/executions/${runId}/attachments/${line.attachments[0].file}`);
  expect([text, headers.get('content-type'), headers.get('x-content-type-options')]).toEqual([
    '<script>',
    'application/octet-stream',
    'nosniff',
  ]);
  for (const route of [`${runId}/attachments/..%2Frun.json`, '..%2F..', '0'.repeat(24)])
    expect((await second.request(`/rest/executions/${route}`)).status).toBe(404);

  writeFiles(second.dataDir, { 'format.json': { format: 2 } });
  expect(await user.stride(['controller', '-port=0', `-dataDir=${second.dataDir}`]).ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has format 2'),
  });
});

test('a kill during a deployment leaves the old package or the new one, whole', async ({ user, startController }) => {
  const plans = (name) => ({ ...packageOf({ [name]: testCase() }), 'project/data': Buffer.from(name.repeat(3e6)) });
  let controller = await startController();
  user.write(plans('v0'));
  const [, id] = await deploy(controller);
  for (const [round, stage] of [
    /scratch-\w+$/,
    /scratch-\w+\/file$/,
    /file-unpacked\/project$/,
    /packages\/\w+\.zip$/,
  ].entries()) {
    user.write(plans(`v${round + 1}`));
    const [before, run] = [findFiles(controller.dataDir, stage), controller.stride(['ap', 'deploy'])];
    while (run.code === undefined && findFiles(controller.dataDir, stage).every((file) => before.includes(file)))
      await sleep(0);
    controller.child.kill('SIGKILL');
    await run.ended;
    controller = await startController();
    const [{ plans: listed }] = (await controller.request('/rest/automation-packages')).json;
    expect(await controller.reportOf(await runDeployed(controller, id))).toMatchObject({
      status: 'PASSED',
      root: { label: listed[0] },
    });
  }
  await expect.poll(() => fs.readdirSync(path.join(controller.dataDir, 'replicas'))).toHaveLength(1);
});

test('a run keeps its snapshot through a redeployment and every cleanup, which spares what is stored', async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  const settings = {
    redisUrl: redis.url,
    fileManagerConfiguration: { cleanupTimeToLiveMinutes: 0, cleanupFrequencyMinutes: 0.001, maxSizeMb: 0 },
  };
  const [owner, other] = [await startController(settings), await startController(settings)];
  await startAgent(owner, { attributes: { name: 'early' } });
  const file = path.join(user.root, 'go');
  const on = (name, keyword, input) => ({ callKeyword: { ...call(keyword, input).callKeyword, routing: [{ name }] } });
  const version = (text) =>
    packageOf(
      { Plan: testCase(on('early', 'WaitFor', { file }), on('late', 'Version')) },
      `exports.Version = () => trace('${text}');`,
    );
  user.write(version('one'));
  const [, id] = await deploy(owner);
  const runId = await runDeployed(owner, id);
  await waiting(user);
  user.write(version('two'));
  await deploy(other);
  await startAgent(other, { attributes: { name: 'late' } });
  // Longer than a file that nobody touches counts as in use.
  await sleep(9_000);
  fs.writeFileSync(file, '');
  expect([(await other.reportOf(runId)).status, user.trace().at(-1), snapshots(owner).length]).toEqual([
    'PASSED',
    'one',
    1,
  ]);

  await expect.poll(() => snapshots(owner)).toEqual([]);
  expect([(await other.reportOf(await runDeployed(other, id))).status, user.trace().at(-1)]).toEqual(['PASSED', 'two']);
  expect((await other.reportOf(runId)).calls).toBe(2);
});

test('an unchanged project is stored and downloaded once, and deployed criteria route its keywords', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  const [wanted, unwanted] = await Promise.all(
    ['linux', 'mac'].map((os) => startAgent(controller, { attributes: { os } })),
  );
  for (const name of ['A', 'B', 'C']) {
    user.write(packageOf({ [name]: testCase(call('Echo')) }));
    const [, id] = await deploy(controller, ['--tokenSelectionCriteria=os=linux']);
    expect((await controller.reportOf(await runDeployed(controller, id))).status).toBe('PASSED');
  }
  expect([
    snapshots(controller).length,
    wanted.output.match(/Downloaded/g),
    unwanted.output.match(/Downloaded/g),
  ]).toEqual([1, ['Downloaded'], null]);
});

test('the data of a controller and an agent that run in the package are not uploaded with it', async ({
  user,
  startController,
  startAgent,
}) => {
  user.write(packageOf({ Plan: testCase(call('Echo')) }));
  const controller = await startController({ dataDir: path.join(user.dir, 'data') });
  await startAgent(controller, { workingDir: user.dir });
  for (const _ of [1, 2]) {
    await deploy(controller);
    expect((await controller.execute()).code).toBe(0);
  }
  // Zips are named by their content.
  expect(findFiles(path.join(user.dir, 'data/packages'), /\.zip$/)).toHaveLength(1);
});

test('a damaged package record is named, stops no other package, and is replaced by a deployment', async ({
  user,
  startController,
}) => {
  const controller = await startController();
  user.write(
    withSchedules(packageOf({ Plan: testCase(call('Echo')) }), {
      name: 'Past',
      cron: '0 0 0 * * ? 2020',
      planName: 'Plan',
    }),
  );
  const [, id] = await deploy(controller);
  const file = path.join(controller.dataDir, 'packages', `${id}.json`);
  fs.writeFileSync(file, '{');
  expect(await controller.stride(['ap', 'deploy', '--versionName=v2']).ended).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/yaml:\d+:\d+: The schedule 'Past' will never fire/),
  });
  await controller.printed(/are left out/);
  expect(controller.output.split(`${file} cannot be read`)).toHaveLength(2);
  await deploy(controller);
  expect((await controller.request('/rest/automation-packages')).json).toHaveLength(2);
});
