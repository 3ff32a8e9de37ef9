// One scenario for each tool. A visit lists the products, opens the featured one and puts it in the cart. Every status
// is checked, as is the cart's answer, and each request is timed under a name.
export const USERS = 50;
export const DURATION_MS = 12_000;

const CLIENTS = {
  'node:http': `
    const http = require('node:http');
    const ask = (url, body) => new Promise((resolve, reject) => {
      const options = body ? { method: 'POST', headers: { 'content-type': 'application/json' } } : {};
      http.request(url, options, (response) => {
        let text = '';
        response.setEncoding('utf8').on('data', (chunk) => (text += chunk)).on('error', reject);
        response.on('end', () => response.statusCode === 200 ? resolve(JSON.parse(text)) : reject(new Error(text)));
      }).on('error', reject).end(body && JSON.stringify(body));
    });`,
  fetch: `
    const ask = async (url, body) => {
      const options = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
      const response = await fetch(url, options);
      if (response.status !== 200) throw new Error(await response.text());
      return response.json();
    };`,
};

const keywordsFor = (url) => `
  const timed = async (output, name, path, body) => {
    output.startMeasure(name);
    const answer = await ask('${url}' + path, body);
    output.stopMeasure();
    return answer;
  };
  exports.Visit = async (input, output) => {
    const { featured } = await timed(output, 'list', '/products');
    const { id } = await timed(output, 'open', '/products/' + featured);
    output.send(await timed(output, 'add', '/cart', { id }));
  };
  exports.List = async (input, output) => output.add('featured', (await ask('${url}/products')).featured);
  exports.Open = async ({ id }, output) => output.send(await ask('${url}/products/' + id));
  exports.Add = async ({ id }, output) => output.send(await ask('${url}/cart', { id }));`;

const hasOneItem = [{ assert: { actual: 'items', operator: 'EQUALS', expected: '1' } }];
const ITERATIONS = {
  visit: [{ callKeyword: { keyword: 'Visit', children: hasOneItem } }],
  request: [
    { callKeyword: { keyword: 'List' } },
    { callKeyword: { keyword: 'Open', inputs: [{ id: { expression: 'previous.featured' } }] } },
    { callKeyword: { keyword: 'Add', inputs: [{ id: { expression: 'previous.id' } }], children: hasOneItem } },
  ],
};

/** `keywordFor` is what one keyword does: a `visit` or a `request`. */
export const stridePackage = (url, { client, keywordFor }) => ({
  'automation-package.yaml': {
    name: 'load',
    keywords: ['Visit', 'List', 'Open', 'Add'].map((name) => ({ Node: { name, jsfile: 'project' } })),
    plans: [
      {
        name: 'Load',
        root: {
          threadGroup: { users: USERS, iterations: 0, maxDuration: DURATION_MS, children: ITERATIONS[keywordFor] },
        },
      },
    ],
  },
  'project/package.json': {},
  'project/keywords/shop.js': CLIENTS[client] + keywordsFor(url),
});

export const artilleryScript = (url) => ({
  'load.yaml': {
    config: {
      target: url,
      phases: [{ duration: 1, arrivalCount: USERS }],
      processor: './time.cjs',
      plugins: { expect: { outputFormat: 'silent', reportFailuresAsErrors: true } },
    },
    scenarios: [
      {
        flow: [
          {
            whileTrue: 'hasTime',
            loop: [
              {
                get: {
                  url: '/products',
                  capture: { json: '$.featured', as: 'featured' },
                  expect: [{ statusCode: 200 }],
                },
              },
              {
                get: {
                  url: '/products/{{ featured }}',
                  name: 'open',
                  capture: { json: '$.id', as: 'id' },
                  expect: [{ statusCode: 200 }],
                },
              },
              {
                post: {
                  url: '/cart',
                  json: { id: '{{ id }}' },
                  capture: { json: '$.items', as: 'items' },
                  expect: [{ statusCode: 200 }, { equals: ['1', '{{ items }}'] }],
                },
              },
            ],
          },
        ],
      },
    ],
  },
  'time.cjs': `let endMs; exports.hasTime = (context, next) => next(Date.now() < (endMs ??= Date.now() + ${DURATION_MS}));`,
});

export const k6Script = (url) => ({
  'load.js': `
    import http from 'k6/http';
    import { check } from 'k6';
    export const options = { vus: ${USERS}, duration: '${DURATION_MS}ms', thresholds: { checks: ['rate==1'] } };
    const json = (response) => (check(response, { status: ({ status }) => status === 200 }), response.json());
    export default function () {
      const { featured } = json(http.get('${url}/products'));
      const { id } = json(http.get('${url}/products/' + featured, { tags: { name: 'open' } }));
      const cart = json(http.post('${url}/cart', JSON.stringify({ id }), { headers: { 'content-type': 'application/json' } }));
      check(cart, { items: ({ items }) => items === 1 });
    }`,
});
