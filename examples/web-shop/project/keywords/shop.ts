import { hostname } from 'node:os';
import type { Keyword } from 'stride-grid/keyword';
import { startShop } from '../support/shop-server.ts';

export const StartShop: Keyword = async (_input, output, session, properties) => {
  // On a grid of several machines, its visitors may be on another one.
  const shop = await startShop(properties.shareShop === 'true' ? hostname() : '127.0.0.1');
  // What a session holds is closed when the session ends.
  session.set('shop', shop);
  output.add('url', shop.url);
};
