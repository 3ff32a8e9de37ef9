import axe from 'axe-core';
import { expect } from 'vitest';
import { test as base } from '../support/grid-fixture.ts';
import { launchChromium } from './chromium.ts';

/** A real picture, 3 pixels by 2. */
export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAAAAAC4HznGAAAADklEQVR4nGNITExkAGIACSACR9n4eiAAAAAASUVORK5CYII=';
/** If a page took this for markup, it would change its title. */
export const MARKUP = `</script><img src=x onerror="document.title='ran'"><b>bold</b>`;
export const SCRIPTED_SVG = `<svg xmlns="http://www.w3.org/2000/svg"><script>localStorage.ran = 1</script></svg>`;

/** Tests in real Chromium. Any of them fails on a script error, a breach of the page's policy or a foreign request. */
export const test = base.extend({
  browser: [
    async ({}, use) => {
      const browser = await launchChromium();
      await use(browser);
      await browser.close();
    },
    { scope: 'file' },
  ],
  page: async ({ browser }, use) => {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale: 'en-GB' });
    const page = await context.newPage();
    const problems = [];
    page.setDefaultTimeout(15_000);
    page.on('pageerror', (error) => problems.push(error.stack));
    page.on(
      'console',
      (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && problems.push(message.text()),
    );
    page.on('request', (request) => {
      const url = request.url();
      const isOwn =
        request.isNavigationRequest() || /^(blob|data):/.test(url) || url.startsWith(`${new URL(page.url()).origin}/`);
      if (!isOwn) problems.push(url);
    });
    await use(page);
    await context.close();
    expect(problems).toEqual([]);
  },
});

export const shows = (locator, text) => expect.poll(() => locator.innerText()).toMatch(text);

/** By the rules of axe, which include contrast, in the light theme and in the dark. */
export async function expectAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate('axe.run({ preload: false, resultTypes: ["violations"] })');
    expect(
      violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html.slice(0, 200)}`)),
    ).toEqual([]);
  }
}

/** Presses Tab until the element has the focus. */
export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press('Tab');
  }
  throw new Error(`The keyboard does not reach ${locator}.`);
}

export async function press(page, locator) {
  await tabTo(page, locator);
  await page.keyboard.press('Enter');
}
