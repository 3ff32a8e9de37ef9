// Deployed packages, schedules, results, attachments and live data.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { call, packageOf, testCase, waiting } from '../support/cli-fixture.ts';
import { findFiles, writeFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { memoryMb } from '../support/processes.ts';

const deploy = async (controller, args = []) =>
  (await controller.stride(['ap', 'deploy', ...args]).ended).stdout.split(' ').slice(0, 2);
const runDeployed = async (controller, id) =>
  (await controller.post(`/rest/automation-packages/execute/${id}`, {})).json[0];
const linesAt = async (controller, route) =>
  (await controller.request(route)).text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const snapshots = (controller) => findFiles(controller.dataDir, /stride-files-v1\/\w{64}$/);

function withSchedules(files, ...schedules) {
  return { ...files, 'automation-package.yaml': { ...files['automation-package.yaml'], schedules } };
}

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

test('a schedule fires once across replicas, with its parameters, except when excluded, inactive or removed', async ({
  user,
  redis,
  startController,
  startAgent,
}) => {
  const replicas = await Promise.all([1, 2, 3].map(() => startController({ redisUrl: redis.url })));
  await startAgent(replicas[0]);
  const files = packageOf(
    { Plan: testCase(call('Show')) },
    'exports.Show = (i, o, s, properties) => trace(properties.from);',
  );
  const every = { cron: '* * * * * ?', planName: 'Plan' };
  user.write(
    withSchedules(
      files,
      { name: 'Odd', ...every, cronExclusions: ['0/2 * * * * ?'], executionParameters: { from: 'odd' } },
      { name: 'Off', ...every, active: false },
    ),
  );
  const [, id] = await deploy(replicas[1]);
  await expect.poll(() => user.trace().length).toBeGreaterThanOrEqual(3);
  await replicas[2].request(`/rest/automation-packages/${id}`, { method: 'DELETE' });
  await sleep(1_000);
  const executions = (await replicas[0].request('/rest/executions')).json;
  const moments = fs
    .readdirSync(path.join(replicas[0].dataDir, 'schedules'))
    .map((name) => Number(name.split('-')[1]) / 1000)
    .toSorted((a, b) => a - b);
  expect(moments).toEqual(executions.map((_, index) => moments[0] + 2 * index));
  expect([moments[0] % 2, new Set(user.trace()), executions[0].customFields]).toEqual([
    1,
    new Set(['odd']),
    { packageName: 'test', scheduleName: 'Odd' },
  ]);
  await sleep(2_500);
  expect((await replicas[0].request('/rest/executions')).json).toHaveLength(executions.length);
});

test('a deployment is refused for a schedule that could not run, and warns of other plans that cannot', async ({
  user,
  startController,
}) => {
  const controller = await startController();
  const files = packageOf({ Good: testCase(call('Echo')), Loop: testCase({ assertMetric: {} }) });
  const attempt = (schedules, args = []) => (
    user.write(withSchedules(files, ...schedules)),
    controller.stride(['ap', 'deploy', ...args]).ended
  );
  const refused = await attempt([
    { name: 'A', cron: '*/5 * * * *', planName: 'Good' },
    { name: 'B', cron: '0 0 25 * * ?', planName: 'God' },
  ]);
  expect(refused).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(
      /yaml:\d+:\d+: '\*\/5 \* \* \* \*' is no cron.*seconds first.*\n.*'0 0 25 \* \* \?' is no cron.*\n.*Did you mean 'Good'/,
    ),
  });
  expect((await attempt([{ name: 'A', cron: '0 0 0 * * ?', planName: 'Loop' }])).stderr).toContain(
    "'assertMetric' is not supported",
  );
  expect((await attempt([], ['--executeKeywordsOnController'])).stderr).toContain(
    "'executeFunctionsLocally' is not supported",
  );
  expect((await controller.request('/rest/automation-packages')).json).toEqual([]);
  expect(await attempt([])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Warning: Not every plan can run here.*assertMetric/),
  });
});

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
  redis,
  startController,
  startAgent,
}) => {
  const [owner, other] = [
    await startController({ redisUrl: redis.url }),
    await startController({ redisUrl: redis.url }),
  ];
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
  await owner.reportOf(id);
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
