// The schedules of deployed packages.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { call, packageOf, testCase } from '../support/cli-fixture.ts';
import { test } from '../support/grid-fixture.ts';
import { memoryMb } from '../support/processes.ts';
import { deploy, withSchedules } from './helpers.ts';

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

test('thousands of schedules take little memory, and a new deployment still fires', async ({
  user,
  startController,
}) => {
  const controller = await startController();
  const files = packageOf({ Plan: testCase() });
  const yearly = (index) => ({
    name: `S${index}`,
    cron: `${index % 60} ${Math.floor(index / 60)} 3 29 2 ?`,
    planName: 'Plan',
  });
  const many = Array.from({ length: 3_000 }, (_, index) => yearly(index));
  user.write(withSchedules(files, ...many));
  await deploy(controller);
  user.write(withSchedules(files, ...many, { name: 'Now', cron: '* * * * * ?', planName: 'Plan' }));
  await deploy(controller);
  await expect.poll(async () => (await controller.request('/rest/executions')).json[0]?.result).toBe('PASSED');
  const [{ schedules }] = (await controller.request('/rest/console/packages')).json;
  expect(new Date(schedules[61].nextAtMs).toString()).toMatch(/Feb 29 \d+ 03:01:01/);
  expect(memoryMb(controller.pid, 'VmHWM')).toBeLessThan(300);
});
