import type { Page } from 'playwright-core';
import type { Keyword, Session } from 'stride-grid/keyword';
import { openPage } from '../support/browser.ts';
import { startShop } from '../support/shop-server.ts';

interface State {
  page: Page;
}

export const OpenShop: Keyword<object, State> = async (_input, output, session, properties, _live, context) => {
  output.startMeasure('Start the browser');
  const page = await openPage(session, context, properties.browser?.toString());
  session.page = page;
  output.stopMeasure();

  const url = properties.shopUrl?.toString() ?? (await ownShop(session, properties.faultyShop === 'true'));
  output.startMeasure('Load the shop');
  await page.goto(url);
  output.stopMeasure();
  output.add('title', await page.title());
};

export const Search: Keyword<{ text: string }, State> = async ({ text }, output, session) => {
  const page = pageOf(session);
  await page.getByRole('searchbox').fill(text);
  await page.getByRole('button', { name: 'Search' }).click();
  await page.getByText(/\d+ found/).waitFor();
  output.add('products', await page.getByRole('listitem').count());
};

export const AddToCart: Keyword<{ product: string; quantity: number }, State> = async (input, _output, session) => {
  const button = pageOf(session).getByRole('button', { name: `Add ${input.product}` });
  for (let added = 0; added < input.quantity; added++) await button.click();
};

export const Checkout: Keyword<object, State> = async (_input, output, session) => {
  const page = pageOf(session);
  await page.getByRole('button', { name: 'Order' }).click();
  const answer = await page.getByRole('alert').innerText();
  if (answer !== 'Thank you.') {
    output.setBusinessError(`The shop answered: ${answer}`);
    return;
  }
  output.add('total', await page.getByLabel('Total').innerText());
  // The plan asserts on the total after this call has passed, so the picture is taken now.
  output.attach({ name: 'receipt.png', mimeType: 'image/png', hexContent: await page.screenshot() });
};

function pageOf({ page }: Session<State>): Page {
  if (!page) throw new Error('This session has no page. Call OpenShop first, in the same testCase.');
  return page;
}

async function ownShop(session: Session, isFaulty: boolean): Promise<string> {
  const shop = await startShop(isFaulty);
  session.set('shop', shop);
  return shop.url;
}
