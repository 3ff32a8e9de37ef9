import { expect, test } from 'vitest';
import { call, failing, node, run } from './harness.ts';

const OUTPUT = {
  text: 'Order 17',
  price: 1.5,
  digits: '5',
  yes: true,
  'a.b': 'dot',
  items: [{ id: 1, 'x-y': 'z' }, { id: 2 }],
  empty: '',
  cart: { none: null },
};
const [P, F, E] = ['PASSED', 'FAILED', 'TECHNICAL_ERROR'];

async function verdict(fields) {
  return (await run(node('sequence', [call(OUTPUT, { children: [{ assert: fields }] })]))).status;
}

// The last two columns are the status as written, and with doNegate.
test.for([
  ['text', 'EQUALS', 'Order 17', P, F],
  ['text', 'EQUALS', 'order 17', F, P],
  ['empty', 'EQUALS', '', P, F],
  ['price', 'EQUALS', '1.50', P, F],
  ['price', 'EQUALS', '1.5000000000000000001', F, P],
  ['price', 'EQUALS', 'cheap', E, E],
  ['price', 'EQUALS', '', E, E],
  ['digits', 'EQUALS', '5.0', F, P],
  ['yes', 'EQUALS', 'TRUE', P, F],
  ['yes', 'EQUALS', 'yes', F, P],
  ['a.b', 'EQUALS', 'dot', P, F],
  ['missing', 'EQUALS', '', F, F],
  ['constructor', 'IS_NULL', '', P, F],
  ['items', 'EQUALS', '', F, F],
  ['items', 'IS_NULL', '', F, F],
  ['text', 'CONTAINS', 'der', P, F],
  ['text', 'BEGINS_WITH', 'der', F, P],
  ['text', 'ENDS_WITH', '17', P, F],
  ['price', 'CONTAINS', '1', F, F],
  ['text', 'MATCHES', '\\d+', F, P],
  ['text', 'MATCHES', '(?i)order \\d+', P, F],
  ['text', 'MATCHES', '(', E, E],
  ['price', 'LESS_THAN', '1.5', F, P],
  ['price', 'LESS_THAN_OR_EQUALS', '1.5', P, F],
  ['price', 'GREATER_THAN', '-2', P, F],
  ['price', 'GREATER_THAN_OR_EQUALS', '1e1', F, P],
  ['digits', 'GREATER_THAN', '1', F, F],
  ['text', 'IS_NULL', '', F, P],
  ['$.cart.none', 'IS_NULL', '', P, F],
  ['$.cart.no.such', 'IS_NULL', '', P, F],
  ['$.items', 'IS_NULL', '', F, P],
  ['$.items[1].id', 'EQUALS', '2', P, F],
  ['$.items.[-1].id', 'EQUALS', '2', P, F],
  ['$.items[0].x-y', 'EQUALS', 'z', P, F],
  ["$['a.b']", 'EQUALS', 'dot', P, F],
  ['$.items.length()', 'EQUALS', '2', P, F],
  ['$.items[*].id.sum()', 'EQUALS', '3', P, F],
  ['$.items[?(@.id == 1)].id', 'EQUALS', '1', F, F],
  ['$..id', 'EQUALS', '1', F, F],
  ['$.items[', 'EQUALS', '1', E, E],
  ['$.items.stddev()', 'EQUALS', '1', E, E],
  ['text', undefined, 'Order 17', E, E],
])('%s %s %j is %s, negated %s', async ([actual, operator, expected, plain, negated]) => {
  const fields = { actual, operator, expected };
  expect([await verdict(fields), await verdict({ ...fields, doNegate: true })]).toEqual([plain, negated]);
});

test('all asserts of a call run, and each says what it expected and found', async () => {
  const asserts = [
    { actual: 'Text', operator: 'EQUALS', expected: 'x' },
    { actual: 'price', operator: 'GREATER_THAN', expected: '2', customErrorMessage: 'Too cheap' },
  ];
  const { failures } = await run(
    node('sequence', [call(OUTPUT, { children: asserts.map((fields) => ({ assert: fields })) })]),
  );
  expect(failures).toEqual([
    {
      message: `'Text' was expected to equal "x", but is missing. Did you mean 'text'?`,
      expected: 'Text to equal "x"',
      actual: 'missing',
    },
    { message: 'Too cheap', expected: 'price to be greater than 2', actual: '1.5' },
  ]);
});

test('an assert is NORUN below a failed call, and an error beside a call', async () => {
  const assert = { assert: { actual: 'a', operator: 'IS_NULL' } };
  const below = await run(node('sequence', [failing('a', { children: [assert] })]));
  expect(below.events.flatMap(({ status }) => status ?? [])).toEqual(['NORUN', F, F]);
  expect((await run(node('sequence', [call('a'), assert]))).status).toBe(E);
});

test.for([
  [1.5, 'EQUALS', '3 / 2', 'PASSED'],
  ['1.50', 'EQUALS', '1.5', 'PASSED'],
  ['abc', 'EQUALS', '1', 'TECHNICAL_ERROR'],
  ['TRUE', 'EQUALS', 'true', 'PASSED'],
  ['yes', 'EQUALS', 'true', 'FAILED'],
  [1, 'EQUALS', 'true', 'TECHNICAL_ERROR'],
  [true, 'EQUALS', '1', 'TECHNICAL_ERROR'],
  ['null', 'EQUALS', 'null', 'FAILED'],
  ['[1]', 'EQUALS', '[1]', 'FAILED'],
  ['a1', 'CONTAINS', '1', 'FAILED'],
  [5, 'LESS_THAN', 'output.value + 1', 'PASSED'],
  [5, 'LESS_THAN', 'true', 'FAILED'],
  [null, 'IS_NULL', 'missing', 'PASSED'],
])('%j %s the expression %s is %s', async ([value, operator, expression, status]) => {
  const children = [{ assert: { actual: 'value', operator, expected: { expression } } }];
  const answer = () => ({ payload: { value } });
  expect((await run(node('sequence', [call({}, { children })]), { answer })).status).toBe(status);
});
