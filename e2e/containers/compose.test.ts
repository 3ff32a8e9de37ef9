import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { expect, test as base } from 'vitest';
import { ROOT, start } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';
import { saveLog } from './containers.ts';

const LONG = { timeout: 900_000 };
const commandsIn = (page) => fs.readFileSync(`${ROOT}/${page}`, 'utf8').match(/^docker compose .*/gm);

const test = base.extend({
  /** A compose project of its own, which is taken down afterwards. */
  compose: async ({ task }, use) => {
    const env = {
      COMPOSE_PROJECT_NAME: `stride-test-${randomBytes(4).toString('hex')}`,
      CONTROLLER_PORT: await freePort(),
      PROXY_PORT: await freePort(),
    };
    const shell = async (command, expectedCode = 0) => {
      const run = start('sh', ['-c', command], { env, stdio: ['ignore', 'pipe', 'pipe'] });
      const { code, output, stdout } = await run.ended;
      expect(code, `${command}\n${output}`).toBe(expectedCode);
      return stdout;
    };
    await use({ env, shell });
    if (task.result.state === 'fail') saveLog(task.name, 'compose', await shell('docker compose logs'));
    await shell('docker compose --profile=cli down --volumes --rmi=local');
  },
});

test("the README's commands bring the compose grid up, and run the example on it", LONG, async ({ compose }) => {
  const { env, shell } = compose;
  const [up, example, showKey, ...others] = commandsIn('README.md');
  expect(others).toEqual([]);
  await shell(up);
  expect(await shell(example)).toMatch(/(\d+) plans: \1 PASSED/);
  const key = (await shell(showKey)).trim();
  const status = (token) =>
    fetch(`http://127.0.0.1:${env.CONTROLLER_PORT}/rest/grid/status`, {
      headers: { authorization: `Bearer ${token}` },
    });
  expect([key.length, (await status('wrong')).status]).toEqual([64, 401]);

  await shell('docker compose up --wait --scale agent=3');
  expect((await (await status(key)).json()).agents).toHaveLength(3);
  const containers = (await shell('docker compose ps --format=json'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const published = containers
    .flatMap(({ Publishers }) => Publishers ?? [])
    .filter(({ PublishedPort }) => PublishedPort);
  expect(published.map(({ URL }) => URL)).toEqual(['127.0.0.1', '127.0.0.1']);
  expect(containers.map(({ Health }) => Health)).toEqual(Array(6).fill('healthy'));
  expect(await shell("docker compose exec agent sh -c 'echo /secrets/*/*'")).toBe('/secrets/grid/key\n');
});

test('the commands of the browser page run its example on Chromium, and leave none', LONG, async ({ compose }) => {
  const { shell } = compose;
  const [up, example, ...others] = commandsIn('docs/browser-tests.md');
  expect(others).toEqual([]);
  await shell(up);
  expect(await shell(example)).toContain('1 plan: 1 PASSED');
  const failures = await shell(`${example} -ep faultyShop=true`, 1);
  expect(failures.match(/attached +screenshot.png, trace.zip/g)).toHaveLength(2);
  const processes = await shell('docker compose top agent');
  expect(processes).toContain('/app/main.js');
  expect(processes).not.toContain('chrom');
});
