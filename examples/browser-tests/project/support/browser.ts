import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import { chromium } from 'playwright-core';
import type { Page } from 'playwright-core';
import type { CallContext, Session } from 'stride-grid/keyword';

/** Well below `callTimeout`, since Playwright's own error says what it was waiting for. */
const ACTION_TIMEOUT_MS = 5_000;
const NAVIGATION_TIMEOUT_MS = 20_000;

/** Playwright turns off the rest of the browser's background traffic. */
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

const NO_BROWSER =
  "There is no Chromium on this agent's PATH. Install it, or name a browser with -ep browser=PATH. " +
  'In containers, use the image browser-agent.';

/** Opens the session's page. From then on, each call of the session that fails gets a screenshot and a trace. */
export async function openPage(
  session: Session,
  context: CallContext,
  executablePath = browserOnPath(),
): Promise<Page> {
  if (!executablePath && !existsSync(chromium.executablePath())) throw new Error(NO_BROWSER);
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  // The session closes its values when it ends, the latest first.
  session.set('browser', browser);
  const page = await browser.newPage({ viewport: { width: 1024, height: 600 } });
  page.setDefaultTimeout(ACTION_TIMEOUT_MS);
  page.setDefaultNavigationTimeout(NAVIGATION_TIMEOUT_MS);
  const { tracing } = page.context();
  await tracing.start({ screenshots: true, snapshots: true });
  // A trace that is never stopped leaves a temporary folder behind.
  session.set('tracing', { close: () => browser.isConnected() && tracing.stop() });

  context.onFailure(async (output) => {
    output.attach({ name: 'screenshot.png', mimeType: 'image/png', hexContent: await page.screenshot() });
  });
  context.onFailure(async (output) => {
    const file = `trace-${randomUUID()}.zip`;
    await tracing.stopChunk({ path: file });
    await tracing.startChunk();
    output.attach({ name: 'trace.zip', mimeType: 'application/zip', hexContent: await readFile(file) });
    await rm(file);
  });
  return page;
}

/** Where there is none, Playwright uses the one from `npx playwright-core install chromium`. */
function browserOnPath(): string | undefined {
  const folders = process.env.PATH?.split(path.delimiter) ?? [];
  return ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find((file) => existsSync(file));
}
