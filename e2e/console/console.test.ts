import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { call, packageOf, sequence, testCase, waiting } from '../support/cli-fixture.ts';
import { expectAccessible, MARKUP, PNG, press, SCRIPTED_SVG, shows, tabTo, test } from './browser.ts';

const KEY = 'a-key-of-some-length';
const button = (within, name) => within.getByRole('button', { name });

test('the console asks for the key, says what to do where there is nothing, and outlasts its controller', async ({
  page,
  startController,
}) => {
  const controller = await startController({ apiKeys: [KEY] });
  const main = page.locator('main');
  for (const route of ['grid', 'agents/a', 'runs', 'runs/a', 'packages', 'packages/a'])
    expect((await fetch(`${controller.url}/rest/console/${route}`)).status).toBe(401);
  const answer = await page.goto(`${controller.url}#/packages`);
  expect(answer.headers()['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  await page.getByLabel('API key').waitFor();
  await page.keyboard.type('wrong\n', { delay: 30 });
  await shows(page.getByRole('alert'), /does not know this key/);
  await expectAccessible(page);
  await page.getByLabel('API key').fill(KEY);
  await page.keyboard.press('Enter');
  await shows(main, `stride ap deploy --stepUrl=${controller.url}`);

  for (const [route, text] of [
    ['executions', 'Nothing has run yet'],
    [`executions/${'0'.repeat(24)}`, 'There is no such run'],
    ['packages/gone', 'This package is not deployed'],
    ['grid/gone', 'This agent is not connected'],
    ['nowhere', 'There is no such page'],
    ['', `stride agent -gridHost=${controller.url}`],
  ]) {
    await page.goto(`${controller.url}#/${route}`);
    await shows(main, text);
  }
  await page.reload();
  await shows(main, 'No agent is connected');
  controller.child.kill('SIGKILL');
  await shows(main, /The controller does not answer.*out of date.*No agent is connected/s);
  await startController({ apiKeys: [KEY], port: Number(new URL(controller.url).port) });
  await expect.poll(() => page.getByRole('alert').count()).toBe(0);
  await button(page, 'Sign out').click();
  await shows(main, 'API key');
});

test('the grid shows agents by proxy, holders, waits and caches, and drains, resumes and clears an error', async ({
  user,
  page,
  startController,
  startProxy,
  startAgent,
}) => {
  const controller = await startController();
  const proxy = await startProxy(controller, { gridProxyName: 'zurich' });
  const [agent] = await Promise.all([
    startAgent(proxy, { capacity: 1, attributes: { os: 'linux' } }),
    startAgent(controller, { attributes: { note: MARKUP } }),
  ]);
  const file = path.join(user.root, 'go');
  const routed = (os) => ({ callKeyword: { keyword: 'WaitFor', inputs: [{ file }], routing: [{ os }] } });
  user.write(
    packageOf({
      Busy: { threadGroup: { users: 2, children: [routed('linux')] } },
      Lost: sequence({ sleep: { duration: 500 } }, routed('beos')),
    }),
  );
  const [id] = await controller.begin();
  await waiting(user);
  await page.goto(controller.url);

  const table = (name) => page.getByRole('group', { name, exact: true });
  const host = new URL(agent.url).host;
  await shows(
    table('Waiting requests'),
    /os=linux.*No matching token is free: 1 in use.*os=beos.*No agent has these attributes/s,
  );
  await shows(table('Proxies'), /zurich\s+1\s+1 in use\s+[\d.]+ K?B.*1 item/s);
  await shows(
    table('Agents'),
    new RegExp(`Connected directly.*2 free.*Behind zurich\\s+${host}.*1 in use\\s+Busy\\s+for \\d.*B.*item`, 's'),
  );
  expect(await table('Agents').innerText()).toContain(`note=${MARKUP}`);
  expect(await page.getByRole('link', { name: 'Busy' }).getAttribute('href')).toBe(`#/executions/${id}`);
  await expectAccessible(page);

  await press(page, button(page, `Drain ${host}`));
  await shows(table('Agents'), '1 draining');
  expect(await controller.states()).toContain('MAINTENANCE_REQUESTED');
  const { token } = (await controller.request('/grid/token/list')).json.find(({ state }) => state !== 'FREE');
  await controller.post(`/grid/token/${token.id}/error/add`, 'The browser hung');
  await page.getByRole('link', { name: host }).click();
  await shows(table('Tokens'), new RegExp(`${token.id}\\s+In error\\s+Busy.*The browser hung`, 's'));
  await expectAccessible(page);
  await press(page, button(page, 'Clear error'));
  await shows(table('Tokens'), 'Draining');
  await press(page, button(page, 'Resume'));
  await shows(table('Tokens'), 'In use');
  fs.writeFileSync(file, '');
});

test('the link that the command prints opens a live run, with its uploads, and stops it', async ({
  user,
  page,
  startController,
  startAgent,
}) => {
  const controller = await startController();
  await startAgent(controller);
  const [log, file] = ['run.log', 'go'].map((name) => path.join(user.root, name));
  const keywords = `
    exports.Shot = (input, output) => {
      output.attach({ name: 'page.png', hexContent: '${PNG}' });
      output.attach({ name: 'drawing.svg', hexContent: Buffer.from(input.svg) });
    };
    exports.Stream = async (input, output, session, properties, live) => {
      const upload = await live.fileUploads.startTextFileUpload(input.log);
      while (!fs.existsSync(input.file)) await sleep(10);
      await upload.complete();
    };`;
  const load = { threadGroup: { iterations: 5, children: [call('Echo')] } };
  fs.writeFileSync(log, 'first line\n');
  user.write(
    packageOf(
      { Live: testCase(call('Shot', { svg: SCRIPTED_SVG }), load, call('Stream', { log, file }), call('Fail')) },
      keywords,
    ),
  );
  const run = controller.stride(['ap', 'execute']);
  await page.goto((await run.printed(/ at (http\S+)\n/))[1]);
  const main = page.locator('main');
  const tab = (name) => page.getByRole('link', { name }).click();
  await shows(main, /Live\s+Running.*Keyword calls\s+6/s);
  await tab('Steps');
  await page.getByRole('treeitem', { name: /Running Stream/ }).waitFor();
  await page.getByRole('treeitem', { name: /Shot/ }).click();
  await expect.poll(() => page.getByAltText('page.png').evaluate((image) => image.naturalWidth)).toBe(3);
  await button(page, /^drawing\.svg/).click();
  expect(await page.getByRole('group', { name: 'drawing.svg' }).innerText()).toBe(SCRIPTED_SVG);
  await tab('Performance');
  await shows(main, /Latency.*Echo\s+5\s+0/s);
  await tab('Files');
  await shows(main, /run\.log\s+11 B so far\s+first line/);
  fs.appendFileSync(log, MARKUP);
  await shows(main, `first line\n${MARKUP}`);

  await press(page, button(page, 'Stop'));
  await expectAccessible(page);
  await press(page, button(page.getByRole('dialog'), 'Stop'));
  await shows(main, /Stopping\s.*Force stop/s);
  fs.writeFileSync(file, '');
  await shows(main, /Live\s+Interrupted.*run\.log\s+\d+ B\s+first line/s);
  expect((await run.ended).stdout).toContain('INTERRUPTED Live');
  expect(await page.evaluate('localStorage.ran')).toBeUndefined();

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Download the HTML report').click(),
  ]);
  await download.saveAs(path.join(user.root, 'report.html'));
  await page.goto(`${pathToFileURL(path.join(user.root, 'report.html'))}#/?tab=files`);
  await shows(main, `first line\n${MARKUP}`);
});

test('a deployed package shows its schedules, and runs with parameters', async ({ user, page, startController }) => {
  const controller = await startController();
  const files = packageOf({
    Greet: sequence({ echo: { text: { expression: '"Hello ${who}"' } } }),
    Other: sequence({ failure: { message: 'No' } }),
  });
  files['automation-package.yaml'].schedules = [
    {
      name: 'Summer',
      planName: 'Greet',
      cron: '0 0 12 1 6,7 ? 2099',
      cronExclusions: ['* * * * 6 ?'],
      executionParameters: { who: 'a-secret' },
    },
    { name: 'Paused', planName: 'Other', cron: '0 0 2 * * ?', active: false },
  ];
  user.write(files);
  await controller.stride(['ap', 'deploy']).ended;
  expect((await controller.request('/rest/console/packages')).text).not.toContain('a-secret');
  const main = page.locator('main');
  await page.goto(controller.url);
  await press(page, page.getByRole('link', { name: 'Packages' }));
  await press(page, page.getByRole('link', { name: 'test', exact: true }));
  await shows(main, /Summer\s+Greet\s+0 0 12 1 6,7 \? 2099\s+1 Jul 2099, 12:00:00.*Paused.*Inactive/s);
  await expectAccessible(page);

  const dialog = page.getByRole('dialog');
  await press(page, button(page, 'Run Greet'));
  await tabTo(page, dialog.getByRole('textbox'));
  await page.keyboard.type('who');
  await press(page, button(dialog, 'Run'));
  await shows(dialog, 'Line 1 is not of the form name=value.');
  await dialog.getByRole('textbox').fill('who=a=b');
  await press(page, button(dialog, 'Run'));
  await shows(main, /Greet\s+Passed/);
  await page.getByRole('treeitem', { name: /Echo/ }).click();
  await shows(main, 'Hello a=b');

  await page.goto(`${controller.url}#/packages`);
  await button(page, 'Run test').click();
  await button(dialog, 'Run').click();
  const runs = page.getByRole('group', { name: 'Runs' }).locator('tbody tr');
  await expect.poll(() => runs.count()).toBe(3);
  await expectAccessible(page);
  await page.getByRole('searchbox').pressSequentially('greet');
  await page.getByLabel('State').selectOption('Did not pass');
  await page.reload();
  await expect.poll(() => runs.allInnerTexts()).toEqual([expect.stringMatching(/Greet.*Technical error/s)]);
});

test('a grid of 10,000 tokens is sent and drawn one page at a time', async ({ page, startController }) => {
  const controller = await startController({ agentTtlMs: 600_000 });
  for (let index = 0; index < 200; index++) {
    const agentId = `agent-${index}`;
    const attributes = { rack: `r${index}`, $gridProxyName: `site-${index % 4}` };
    const tokens = Array.from({ length: 50 }, (_, token) => ({
      id: `${agentId}-${token}`,
      agentid: agentId,
      attributes,
    }));
    await controller.post('/grid/register', {
      agentRef: { agentId, agentUrl: `http://127.0.0.1:9/${agentId}` },
      tokens,
    });
  }
  expect((await controller.request('/rest/console/grid')).text.length).toBeLessThan(20_000);
  const main = page.locator('main');
  await page.goto(controller.url);
  await shows(main, /200 agents with 10,000 tokens.*1–50 of 200/s);
  await page.getByRole('link', { name: 'Next' }).click();
  await shows(main, /Behind site-1\s+127\.0\.0\.1:9\/agent-1\s.*51–100 of 200/s);
  await page.getByRole('searchbox').pressSequentially('RACK=r199');
  await expect.poll(() => button(page, 'Drain').count()).toBe(1);
  await page.goto(`${controller.url}#/grid?proxy=site-2&state=ERROR`);
  await shows(main, 'No agent matches');
});

test("a replica shows the cache of an agent that reports to another, and a killed replica's run keeps its steps", async ({
  user,
  page,
  redis,
  startController,
  startAgent,
}) => {
  const [doomed, survivor] = [
    await startController({ redisUrl: redis.url }),
    await startController({ redisUrl: redis.url }),
  ];
  await startAgent(doomed);
  user.write(
    packageOf({ Plan: testCase(call('Echo', { kept: 'yes' }), call('WaitFor', { file: path.join(user.root, 'go') })) }),
  );
  const [id] = await doomed.begin();
  await page.goto(survivor.url);
  await shows(page.getByRole('group', { name: 'Agents' }), /1 in use.*of disk free/s);
  await page.getByRole('link', { name: 'Plan' }).click();
  await page.getByRole('treeitem', { name: /Running WaitFor/ }).waitFor();
  doomed.child.kill('SIGKILL');
  await page.getByRole('treeitem', { name: /Interrupted WaitFor/ }).waitFor();
  await page.goto(`${survivor.url}#/executions/${id}?tab=steps&node=1`);
  await shows(page.locator('main'), /Plan\s+Technical error.*"kept": "yes"/s);
});
