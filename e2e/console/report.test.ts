import fs from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { call, equals, packageOf, sequence, testCase } from '../support/cli-fixture.ts';
import { findFiles } from '../support/files.ts';
import { expectAccessible, MARKUP, PNG, press, SCRIPTED_SVG, shows, tabTo, test } from './browser.ts';

const KEYWORDS = `
  exports.Shot = (input, output) => {
    console.log('\\x1b[32mlooking\\x1b[0m at ' + input.page);
    output.add('total', 79.8).attach({ name: 'page.png', hexContent: '${PNG}' });
  };
  exports.Attach = (input, output) => {
    for (const [name, text] of Object.entries(input.files)) output.attach({ name, hexContent: Buffer.from(text.repeat(input.times ?? 1)) });
    output.setBusinessError(input.error);
  };
  exports.Buy = (input, output, session, { gcounter }) => {
    output.attach({ name: 'trace.bin', hexContent: require('node:crypto').randomBytes(60_000) });
    if (gcounter % 10 === 0) output.setBusinessError('Sold out');
  };
`;

async function open(user, page, plans) {
  user.write(packageOf(plans, KEYWORDS));
  await user.execute(['--reportType=html']);
  const files = findFiles(`${user.dir}/reports`, /./);
  expect(files).toEqual([expect.stringMatching(/-report\.html$/)]);
  await page.goto(pathToFileURL(files[0]).href);
  return files[0];
}

test('the report opens on the verdict and the failures, and all of it can be reached by keyboard', async ({
  user,
  page,
}) => {
  const main = page.locator('main');
  await open(user, page, {
    Home: testCase(call('Shot', { page: 'home' })),
    Cart: testCase(
      { for: { end: 3, children: [call('Echo', { turn: { expression: 'counter' } })] } },
      call('Shot', { page: 'cart' }, equals('total', '80')),
    ),
  });
  await shows(
    main,
    /^1 of 2 plans failed.*Failures.*Cart › Shot › Assert.*Actual\s+79\.8.*"page": "cart".*Printed\s+looking at cart/s,
  );
  await expect.poll(() => page.getByAltText('page.png').evaluate((image) => image.naturalWidth)).toBe(3);
  await expectAccessible(page);

  await press(page, page.getByRole('link', { name: 'Show in the plan' }));
  const [selected, details] = [
    page.getByRole('treeitem', { selected: true }),
    page.getByRole('region', { name: 'The selected step' }),
  ];
  await shows(selected, /Assert total EQUALS 80/);
  await tabTo(page, page.getByRole('tree'));
  for (const [key, text] of [
    ['ArrowLeft', /^Shot/],
    ['ArrowUp', /^Echo\s+3×/],
  ]) {
    await page.keyboard.press(key);
    await shows(selected, text);
  }
  await tabTo(page, details.getByRole('combobox'));
  await page.keyboard.press('ArrowDown');
  await shows(details, /3 runs: 3 passed.*Output\s+\{\s+"turn": 2/s);
  await expectAccessible(page);

  await page.reload();
  await shows(details, /"turn": 2/);
  await tabTo(page, page.getByRole('tree'));
  await page.keyboard.press('Home');
  await shows(selected, /^Cart/);
  await page.keyboard.press('ArrowLeft');
  await expect.poll(() => page.getByRole('treeitem').count()).toBe(1);

  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.getByRole('button', { name: 'Switch to the dark theme' }).click();
  await page.reload();
  expect(await background()).not.toBe(light);
});

test('a load plan has throughput, error rate and latency over time', async ({ user, page }) => {
  const file = await open(user, page, {
    Load: { threadGroup: { users: 2, iterations: 50, pacing: 15, children: [call('Buy')] } },
  });
  expect(fs.statSync(file).size).toBeLessThan(3.5 * 2 ** 20);
  await shows(page.locator('main'), /Failed calls\s+10\.0%.*Peak users\s+2.*Sold out.*10 times/s);
  await page.getByRole('link', { name: 'Performance' }).click();
  await shows(page.getByRole('row', { name: /^Buy/ }), /Buy\s+100\s+10 \(10\.0%\)\s+[\d.]+\/s/);
  await tabTo(page, page.getByRole('group', { name: 'Throughput over time' }));
  await page.keyboard.press('End');
  await shows(
    page.locator('.charts'),
    /Rate\s*[\d.]+\/s\s*Users\s*[12].*Errors\s*[\d.]+%.*p50\s*[\d.]+ ms\s*p95\s*[\d.]+ ms\s*p99\s*[\d.]+ ms/s,
  );
  await expectAccessible(page);
});

test('names, outputs and attachments are shown as text', async ({ user, page }) => {
  const files = { 'page.html': MARKUP, 'drawing.svg': SCRIPTED_SVG, 'disguised.png': SCRIPTED_SVG };
  await open(user, page, { [MARKUP]: testCase(call('Attach', { files, error: MARKUP })) });
  expect(await page.getByRole('heading', { level: 1 }).innerText()).toBe(MARKUP);
  for (const name of ['page.html', 'drawing.svg']) await page.getByRole('button', { name, exact: true }).click();
  for (const [name, text] of Object.entries(files))
    expect(await page.getByRole('group', { name }).innerText()).toBe(text);
  expect([await page.locator('img, b, iframe').count(), await page.title()]).toEqual([0, `Failed: ${MARKUP} · Stride`]);

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download page.html' }).click(),
  ]);
  expect([download.suggestedFilename(), fs.readFileSync(await download.path(), 'utf8')]).toEqual(['page.html', MARKUP]);
});

test('a huge plan draws only the steps in view, and a huge attachment is left out with a remedy', async ({
  user,
  page,
}) => {
  const echoes = Array.from({ length: 6_000 }, (_, index) => ({ echo: { text: `line ${index}` } }));
  const file = await open(user, page, {
    Big: sequence(...echoes, call('Attach', { files: { 'film.png': 'x' }, times: 26 * 2 ** 20, error: 'No' })),
  });
  expect(fs.statSync(file).size).toBeLessThan(2 ** 19);
  await shows(page.locator('.attachment'), /26 MB.*--reportType=json saves every attachment/s);
  await page.getByRole('link', { name: 'Steps' }).click();
  await page.getByRole('tree').press('ArrowUp');
  await shows(page.getByRole('region', { name: 'The selected step' }), /line 5999/);
  expect(await page.getByRole('treeitem').count()).toBeLessThan(100);
});
