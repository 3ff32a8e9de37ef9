// The application under test: a shop with sign-in, search, a cart and orders.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Product {
  sku: string;
  name: string;
  cents: number;
}

const PRODUCTS: Product[] = [
  { sku: 'K-1', name: 'Steel kettle', cents: 3990 },
  { sku: 'K-2', name: 'Glass kettle', cents: 5490 },
  { sku: 'T-1', name: 'Green tea', cents: 450 },
];

type Answer = [status: number, body: object, cookie?: string];

export async function startShop(host: string): Promise<{ url: string; close(): void }> {
  /** By visit, the price of each line in its cart. */
  const carts = new Map<string, number[]>();
  let orders = 0;

  async function answer(request: IncomingMessage): Promise<Answer> {
    const url = new URL(request.url ?? '/', 'http://shop');
    const route = `${request.method} ${url.pathname}`;
    const json = JSON.parse((await text(request)) || '{}');
    if (route === 'GET /') return [200, { title: 'Tea and kettles' }];
    if (route === 'GET /products') {
      const wanted = url.searchParams.get('q')?.toLowerCase() ?? '';
      return [200, PRODUCTS.filter(({ name }) => name.toLowerCase().includes(wanted))];
    }
    if (route === 'POST /session') {
      if (json.user !== 'customer' || json.password !== 'open-sesame')
        return [401, { error: 'wrong user or password' }];
      const visit = randomUUID();
      carts.set(visit, []);
      return [200, {}, `visit=${visit}; HttpOnly; Path=/`];
    }

    const visit = /visit=([\w-]+)/.exec(request.headers.cookie ?? '')?.[1] ?? '';
    const cart = carts.get(visit);
    if (!cart) return [401, { error: 'sign in first' }];
    if (route === 'DELETE /session') return [200, { signedOut: carts.delete(visit) }];
    if (route === 'POST /cart') {
      const product = PRODUCTS.find(({ sku }) => sku === json.sku);
      return product ? [200, { lines: cart.push(product.cents * json.quantity) }] : [404, { error: 'no such product' }];
    }
    if (route === 'POST /orders') {
      if (cart.length === 0) return [409, { error: 'the cart is empty' }];
      const cents = cart.splice(0).reduce((sum, line) => sum + line);
      return [201, { order: `ORD-${String(++orders).padStart(6, '0')}`, total: cents / 100 }];
    }
    return [404, { error: 'no such page' }];
  }

  const server = createServer(async (request, response) => {
    const [status, body, cookie] = await answer(request).catch((): Answer => [500, { error: 'the shop failed' }]);
    response.writeHead(status, { 'content-type': 'application/json', ...(cookie && { 'set-cookie': cookie }) });
    response.end(JSON.stringify(body));
  });
  await once(server.listen(0, host), 'listening');
  const address = server.address();
  return { url: `http://${host}:${typeof address === 'object' ? address?.port : ''}`, close: () => server.close() };
}
