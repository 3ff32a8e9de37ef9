import { once } from 'node:events';
import { createServer } from 'node:http';

const PRICES = { Kettle: 39.9, Teapot: 24.5, 'Green tea': 6.2 };
/** A product is missing, one cannot be ordered, and one costs too much. */
const FAULTY_PRICES = { Teapot: 0, 'Green tea': 62 };

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Tea shop</title>
<style>
  body { font: 18px/1.6 sans-serif; max-width: 32em; margin: 2em auto }
  ul { padding: 0 }
  li { display: flex; justify-content: space-between; margin: 0.5em 0 }
</style>
<h1>Tea shop</h1>
<form><input type="search" aria-label="Product"> <button>Search</button> <span id="count"></span></form>
<ul></ul>
<p>Total: <output aria-label="Total">0.00</output> € <button id="order">Order</button></p>
<p role="alert" hidden></p>
<script type="module">
  const find = (selector) => document.querySelector(selector);
  const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
  let total = 0;
  find('form').onsubmit = async (event) => {
    event.preventDefault();
    find('#count').textContent = '';
    const products = await (await fetch('/products?text=' + encodeURIComponent(find('input').value))).json();
    find('ul').replaceChildren(...products.map(([name, price]) => {
      const line = make('li', { textContent: name + ', ' + price.toFixed(2) + ' €' });
      const onclick = () => (find('output').value = (total += price).toFixed(2));
      line.append(make('button', { textContent: 'Add', ariaLabel: 'Add ' + name, onclick }));
      return line;
    }));
    find('#count').textContent = products.length + ' found';
  };
  find('#order').onclick = () =>
    Object.assign(find('[role=alert]'), { hidden: false, textContent: total ? 'Thank you.' : 'Your cart is empty.' });
</script>`;

/** The shop under test, on a free loopback port. */
export async function startShop(isFaulty: boolean): Promise<{ url: string; close(): void }> {
  const products = Object.entries(isFaulty ? FAULTY_PRICES : PRICES);
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'http://shop');
    if (pathname !== '/products') return void response.setHeader('content-type', 'text/html').end(PAGE);
    const text = searchParams.get('text')?.toLowerCase() ?? '';
    response.end(JSON.stringify(products.filter(([name]) => name.toLowerCase().includes(text))));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  return {
    url: `http://127.0.0.1:${typeof address === 'object' ? address?.port : address}`,
    close: () => server.close().closeAllConnections(),
  };
}
