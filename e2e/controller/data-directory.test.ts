// Retention, and what can happen to dataDir under a controller.
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { call, packageOf, testCase, waiting } from '../support/cli-fixture.ts';
import { test } from '../support/grid-fixture.ts';
import { canMount, withSmallDisk } from '../support/small-disk.ts';
import { deploy, runDeployed } from './helpers.ts';

const idsAt = async (controller) => (await controller.request('/rest/executions')).json.map(({ id }) => id);

test('retention removes only what is past a limit, has long ended, and is not among the last of its plan', async ({
  user,
  startController,
}) => {
  let controller = await startController();
  const ids = [];
  for (const [plan, daysAgo] of [
    ['Rare', 50],
    ['Often', 40],
    ['Often', 3],
    ['Often', 0],
    ['Often', 2],
    ['Often', 1],
  ]) {
    user.write(packageOf({ [plan]: testCase() }));
    ids.push(await runDeployed(controller, (await deploy(controller))[1]));
    await controller.reportOf(ids.at(-1));
    const endedAt = new Date(Date.now() - daysAgo * 86_400_000);
    fs.utimesSync(path.join(controller.dataDir, 'executions', ids.at(-1), 'result.json'), endedAt, endedAt);
  }
  for (const [retention, kept] of [
    [{ keepLastOfEachPlan: 0 }, [0, 1, 2, 3, 4, 5]],
    [{ maxAgeDays: 30, keepLastOfEachPlan: 1 }, [0, 2, 3, 4, 5]],
    [{ maxExecutions: 2, keepLastOfEachPlan: 0 }, [3, 4, 5]],
  ]) {
    controller.child.kill('SIGKILL');
    controller = await startController({ retention });
    if (kept.length < ids.length) await controller.printed(/Retention has removed/);
    expect(await idsAt(controller)).toEqual(kept.map((index) => ids[index]).toReversed());
  }
  expect(fs.readdirSync(path.join(controller.dataDir, 'executions'))).toHaveLength(3);
});

test('an execution is deleted once it has ended, and a damaged one hides no other', async ({
  user,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  await startAgent(controller);
  const file = path.join(user.root, 'go');
  user.write(packageOf({ A: testCase(call('WaitFor', { file })), B: testCase(), C: testCase() }));
  const [running, damaged, sound] = await controller.begin();
  const remove = () => controller.request(`/rest/executions/${running}`, { method: 'DELETE' });
  await waiting(user);
  expect((await remove()).json.errorName).toBe('NOT_ENDED');
  fs.writeFileSync(file, '');
  await controller.reportOf(running);
  expect([(await remove()).status, (await remove()).status]).toEqual([204, 404]);
  fs.writeFileSync(path.join(controller.dataDir, 'executions', damaged, 'run.json'), '{');
  expect(await idsAt(controller)).toEqual([sound]);
});

test('a controller whose dataDir has gone says so and is not ready, until a backup is restored', async ({
  user,
  startController,
}) => {
  const controller = await startController();
  user.write(packageOf({ Plan: testCase() }));
  const away = `${controller.dataDir}-away`;
  fs.renameSync(controller.dataDir, away);
  const lost = expect.stringContaining(`The dataDir ${controller.dataDir} has been deleted or unmounted`);
  expect(await controller.request('/ready')).toMatchObject({ status: 503, text: lost });
  expect(await controller.execute()).toMatchObject({ code: 1, stderr: lost });
  fs.rmSync(path.join(away, 'replicas'), { recursive: true });
  fs.cpSync(away, controller.dataDir, { recursive: true });
  await expect.poll(() => fs.readdirSync(path.join(controller.dataDir, 'replicas'))).toHaveLength(1);
  expect([(await controller.request('/ready')).status, (await controller.execute()).code]).toEqual([200, 0]);
});

test('a controller without Redis shares its dataDir with none', async ({ user, redis, startController }) => {
  const first = await startController();
  const rivals = [[], [`-redisUrl=${redis.url}`]].map((args) =>
    user.stride(['controller', '--port', '0', `-dataDir=${first.dataDir}`, ...args]),
  );
  for (const rival of rivals)
    await rival.printed(new RegExp(`in use by another controller, process \\d+. Waiting up to 10 s`));
  for (const rival of rivals)
    expect(await rival.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('the same redisUrl') });
});

test.runIf(canMount)(
  'a run that ends on a full disk fails, and has its result once there is room',
  async ({ user, startController, startAgent }) => {
    const volume = path.join(user.root, 'volume');
    const controller = await startController({ dataDir: `${volume}/data` }, { prefix: withSmallDisk(volume) });
    await startAgent(controller);
    const file = path.join(user.root, 'go');
    user.write(packageOf({ Plan: testCase(call('WaitFor', { file })) }));
    const [id] = await controller.begin();
    await waiting(user);
    const filler = `/proc/${controller.pid}/root${volume}/filler`;
    expect(() => fs.writeFileSync(filler, Buffer.alloc(9 * 2 ** 20))).toThrow('ENOSPC');
    fs.writeFileSync(file, '');
    await controller.printed(/waits for room/);
    fs.rmSync(filler);
    expect((await controller.reportOf(id)).status).toBe('TECHNICAL_ERROR');
  },
);
