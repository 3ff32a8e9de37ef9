// The cases of `npm run bench` for the HTML report and the console.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { pathToFileURL } from 'node:url';
import { startFleet } from '../bench/fleet.ts';
import { findFiles, writeFiles } from '../support/files.ts';
import { memoryMb, start, STRIDE } from '../support/processes.ts';
import { launchChromium } from './chromium.ts';

const KEYWORDS = ['Home', 'Search', 'Product', 'Cart', 'Pay'];
const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** Composite keywords need no agent, so a million calls take seconds. One in 500 fails, each with its own message. */
const MILLION_CALLS = {
  name: 'bench',
  keywords: KEYWORDS.map((name) => {
    const output = [{ order: { expression: 'gcounter' }, page: 'x'.repeat(500) }];
    return { Composite: { name, plan: { root: { sequence: { children: [{ return: { output } }] } } } } };
  }),
  plans: [
    {
      name: 'Load',
      root: {
        threadGroup: {
          users: 50,
          iterations: 4_000,
          children: KEYWORDS.map((keyword) => {
            const expected = { expression: "gcounter % 100 == 0 ? 'none' : gcounter.toString()" };
            const children = keyword === 'Pay' ? [{ assert: { actual: 'order', operator: 'EQUALS', expected } }] : [];
            return { callKeyword: { keyword, inputs: [{ user: { expression: 'userId' } }], children } };
          }),
        },
      },
    },
  ],
};

async function inChromium(use) {
  const browser = await launchChromium();
  try {
    return await use(await browser.newPage({ viewport: { width: 1280, height: 1000 } }));
  } finally {
    await browser.close();
  }
}

/** From the start of the navigation to the frame after the text has appeared, by the page's own clock. */
async function openingMs(page, url, text) {
  await page.addInitScript((wanted) => {
    globalThis.shownAtMs = new Promise((resolve) => {
      const look = () =>
        document.querySelector('main')?.textContent.includes(wanted)
          ? requestAnimationFrame(() => resolve(performance.now()))
          : requestAnimationFrame(look);
      look();
    });
  }, text);
  const times = [];
  for (let turn = 0; turn < 5; turn++) {
    await page.goto('about:blank');
    await page.goto(url);
    times.push(await page.evaluate('shownAtMs'));
  }
  return median(times);
}

export const PAGE_CASES = [
  {
    rows: [
      ['HTML report of a million calls: size', 'MB'],
      ['HTML report of a million calls: opening', 'ms'],
      ['HTML report of a million calls: peak memory of the run', 'MB'],
    ],
    peer: 'none',
    once: true,
    async run({ directory }) {
      writeFiles(directory, { 'automation-package.yaml': MILLION_CALLS });
      const args = ['ap', 'execute', '--local', '--localAgentWorkDir=work', '--reportType=html'];
      const run = start(process.execPath, [STRIDE, ...args], { cwd: directory });
      let peakMb = 0;
      const watching = setInterval(() => (peakMb = Math.max(peakMb, memoryMb(run.pid, 'VmHWM'))), 20);
      run.child.once('exit', () => clearInterval(watching));
      assert.match((await run.ended).output, /FAILED Load \(1000000 calls/);
      const [file] = findFiles(directory, /-report\.html$/);
      const ms = await inChromium((page) => openingMs(page, pathToFileURL(file).href, '1,000,000'));
      return [fs.statSync(file).size / 2 ** 20, ms, peakMb];
    },
  },
  ...[1_000, 10_000].map((agents) => {
    const tokens = `${(10 * agents).toLocaleString('en')} tokens`;
    return {
      rows: [
        [`Console with ${tokens}: opening`, 'ms'],
        [`Console with ${tokens}: the controller's answer`, 'ms'],
        [`Console with ${tokens}: longest frame while searching`, 'ms'],
      ],
      peer: 'none',
      once: true,
      async run({ directory }) {
        const controller = start(process.execPath, [STRIDE, 'controller', '-port=0'], { cwd: directory });
        const [, url] = await controller.printed(/listens at (\S+),/);
        const fleet = startFleet(url, { hasIds: true });
        try {
          await fleet.growTo(agents);
          return await inChromium(async (page) => [await openingMs(page, url, tokens), ...(await search(page))]);
        } finally {
          await fleet.stop();
          controller.child.kill();
          await controller.ended;
        }
      },
    };
  }),
];

async function search(page) {
  await page.evaluate(() => {
    globalThis.longestFrameMs = 0;
    const frame = (lastMs) =>
      requestAnimationFrame((nowMs) => {
        globalThis.longestFrameMs = Math.max(globalThis.longestFrameMs, nowMs - (lastMs ?? nowMs));
        frame(nowMs);
      });
    frame();
  });
  await page.getByRole('link', { name: 'Next' }).click();
  await page.getByText(/^51–100/).waitFor();
  await page.getByRole('searchbox').pressSequentially('site=site-24 linux', { delay: 120 });
  await page.waitForTimeout(4_500);
  assert.match(await page.getByRole('group', { name: 'Agents' }).innerText(), /^(?!.*windows).*site-24/s);
  const answersMs = await page.evaluate(() =>
    performance
      .getEntriesByType('resource')
      .flatMap(({ name, duration, transferSize }) => (name.includes('/rest/') && transferSize ? duration : [])),
  );
  return [median(answersMs), await page.evaluate('longestFrameMs')];
}
