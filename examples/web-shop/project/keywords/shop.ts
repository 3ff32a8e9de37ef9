import type { Keyword } from 'stride-grid/keyword';
import { startShop } from '../support/shop-server.ts';

export const StartShop: Keyword = async (_input, output, session) => {
  const shop = await startShop();
  // What a session holds is closed when the session ends.
  session.set('shop', shop);
  output.add('url', shop.url);
};
