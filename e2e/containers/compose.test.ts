import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { ROOT, start } from '../support/processes.ts';
import { freePort } from '../support/servers.ts';
import { saveLog } from './container-grid.ts';

test(
  "the README's commands bring the compose grid up, and run the example on it",
  { timeout: 900_000 },
  async ({ task }) => {
    const env = {
      COMPOSE_PROJECT_NAME: `stride-test-${randomBytes(4).toString('hex')}`,
      CONTROLLER_PORT: await freePort(),
      PROXY_PORT: await freePort(),
    };
    const shell = async (command) => {
      const { code, output, stdout } = await start('sh', ['-c', command], { env, stdio: ['ignore', 'pipe', 'pipe'] })
        .ended;
      expect(code, `${command}\n${output}`).toBe(0);
      return stdout;
    };
    const [up, example, showKey] = fs.readFileSync(`${ROOT}/README.md`, 'utf8').match(/^docker compose .*/gm);
    try {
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
    } catch (error) {
      saveLog(task.name, 'compose', await shell('docker compose logs'));
      throw error;
    } finally {
      await shell('docker compose --profile=cli down --volumes --rmi=local');
    }
  },
);
