// The server under load: `node shop-server.mjs PORT`. It counts, so that no tool reports its own figure.
import http from 'node:http';

const products = Array.from({ length: 20 }, (_, index) => ({ id: index + 1, name: `Product ${index}`, price: 9.9 }));
const counts = { requests: 0, wrong: 0 };
let visits = 0;

function answer({ method, url }, body) {
  if (url === '/counts') return counts;
  counts.requests++;
  if (url === '/products') return { featured: 1 + (visits++ % products.length), products };
  if (url.startsWith('/products/')) return products[url.slice('/products/'.length) - 1];
  return method === 'POST' && url === '/cart' && products[JSON.parse(body).id - 1] ? { items: 1 } : undefined;
}

http
  .createServer((request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', () => {
      const result = answer(request, body);
      if (!result) counts.wrong++;
      response.statusCode = result ? 200 : 400;
      response.setHeader('content-type', 'application/json').end(JSON.stringify(result));
    });
  })
  .listen(process.argv[2], '127.0.0.1', () => console.log('listening'));
