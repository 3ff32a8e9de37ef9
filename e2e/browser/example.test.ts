// The Playwright example on real Chromium, and the ordinary ways in which such a run ends.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect } from 'vitest';
import { call, test as base, testCase, waiting } from '../support/cli-fixture.ts';
import { findFiles, makeTemporaryDirectory } from '../support/files.ts';
import { ROOT } from '../support/processes.ts';

// One for all tests, so that Playwright is installed once.
const workDir = makeTemporaryDirectory();
afterAll(() => fs.rmSync(workDir, { recursive: true, force: true }));

const test = base.extend({
  example: async ({ user }, use) => {
    const filter = (file) => path.basename(file) !== 'node_modules';
    fs.cpSync(path.join(ROOT, 'examples/browser-tests'), user.dir, { recursive: true, filter });
    // Its profile and its crash reports are in the user's folders, which every browser process names.
    const browsers = () =>
      execFileSync('ps', ['axww', '-o', 'args'], { encoding: 'utf8' })
        .split('\n')
        .filter((line) => /chrom/.test(line) && line.includes(user.root));
    // npm needs its settings, from the real home.
    const env = { HOME: process.env.HOME, XDG_CONFIG_HOME: user.home, XDG_CACHE_HOME: user.home };
    await use({
      browsers,
      begin: (...args) => user.begin([`--localAgentWorkDir=${workDir}`, '--reportType=json', ...args], { env }),
      plans: () => JSON.parse(fs.readFileSync(findFiles(user.dir, /-report\.json$/)[0], 'utf8')).plans,
      saved: (name) => findFiles(user.dir, name).map((file) => fs.readFileSync(file)),
    });
    await expect.poll(browsers).toEqual([]);
  },
});

const MISTAKES = `import fs from 'node:fs';
  export const Stuck = async (_input, output, { page }) => {
    output.add('reached', 'the button');
    fs.appendFileSync(process.env.TRACE, 'waiting\\n');
    await page.click('#absent', { timeout: 0 });
  };
  export const Forget = (_input, _output, { page }) => void page.click('#absent');
  export const Crash = async (_input, _output, session) => {
    const { processInfo } = await (await session.get('browser').newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
    process.kill(processInfo.find(({ type }) => type === 'browser').id, 'SIGKILL');
    await session.page.click('#absent');
  };`;

/** Replaces the example's plans by one for each keyword, which calls it with the shop open. */
const withMistakes = (keywords, callTimeout) => ({
  'project/keywords/mistakes.ts': MISTAKES,
  'automation-package.yaml': {
    name: 'mistakes',
    keywords: [
      { Node: { name: 'OpenShop', jsfile: 'project' } },
      ...keywords.map((name) => ({ Node: { name, jsfile: 'project', callTimeout } })),
    ],
    plans: keywords.map((name) => ({ name, root: testCase(call('OpenShop'), call(name)) })),
  },
});

const attachedTo = (failure) =>
  failure.call.attachments.map(({ name }) => name).filter((name) => !name.endsWith('.log'));

test("it passes, measures its steps, and leaves none of the browser's files", async ({ user, example }) => {
  const { code, output } = await example.begin().ended;
  expect(code, output).toBe(0);
  expect(output).not.toContain('Warning');
  const counts = Object.fromEntries(example.plans()[0].measurements.map(({ name, count }) => [name, count]));
  expect(counts).toMatchObject({ 'Start the browser': 3, 'Load the shop': 3, Checkout: 3 });
  expect(fs.readdirSync(user.env.TMPDIR).filter((name) => /playwright|chrom/i.test(name))).toEqual([]);
});

test('each failure of a faulty shop comes with a picture', async ({ example }) => {
  expect((await example.begin('-ep', 'faultyShop=true').ended).code).toBe(1);
  const failures = example.plans()[0].failures.map((failure) => [failure.message.split('\n')[0], attachedTo(failure)]);
  expect(Object.fromEntries(failures)).toEqual({
    'locator.click: Timeout 5000ms exceeded.': ['screenshot.png', 'trace.zip'],
    'The shop answered: Your cart is empty.': ['screenshot.png', 'trace.zip'],
    [`'total' was expected to equal "18.60", but is "186.00".`]: ['receipt.png'],
  });
  expect(example.saved(/screenshot\.png$/).map((bytes) => bytes.toString('latin1', 1, 4))).toEqual(['PNG', 'PNG']);
  expect(example.saved(/trace\.zip$/).map((bytes) => bytes.includes('trace.trace'))).toEqual([true, true]);
});

test('a timeout, a missing await and a crash are each told as what they are', async ({ user, example }) => {
  user.write(withMistakes(['Stuck', 'Forget', 'Crash'], 3_000));
  const { output } = await example.begin().ended;
  const [stuck, forgotten, crashed] = example.plans().map(({ failures }) => failures);
  expect(
    [stuck, forgotten, crashed].map(({ length }) => length),
    output,
  ).toEqual([1, 1, 1]);
  expect([stuck[0].message, attachedTo(stuck[0])]).toEqual([
    'Keyword execution timed out after 2900ms',
    ['screenshot.png', 'trace.zip'],
  ]);
  expect(output).toContain('{"reached":"the button"}');
  expect(forgotten[0].message).toContain('Is an await missing at keywords/mistakes.ts:7');
  expect(crashed[0].message).toMatch(/^page.click: Target .* closed/);
  expect(output).toContain('An onFailure listener failed: page.screenshot');
});

test.for([
  ['Ctrl-C twice', ['SIGINT', 'SIGINT'], 130],
  ['a killed command', ['SIGKILL'], 'SIGKILL'],
])('%s leaves no browser', async ([, signals, code], { user, example }) => {
  user.write(withMistakes(['Stuck']));
  const run = example.begin();
  await waiting(user);
  expect(example.browsers()).not.toEqual([]);
  for (const signal of signals) await sleep(500).then(() => run.child.kill(signal));
  expect((await run.ended).code).toBe(code);
  await expect.poll(example.browsers).toEqual([]);
});
