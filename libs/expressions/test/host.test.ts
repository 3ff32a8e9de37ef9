import { describe, expect, test } from 'vitest';
import { parseExpression } from '../src/expression.ts';
import { fromJson, JsonView, toInput, toJson, toText } from '../src/index.ts';
import { describeValue, evaluate, outcomeOf } from './harness.ts';

const PAYLOAD = {
  id: 7,
  big: 12345678901,
  price: 1.5,
  name: 'pen',
  ok: true,
  gone: null,
  'a b': 1,
  cart: { items: [{ id: 1 }] },
};
const read = (source) =>
  evaluate(source, { output: new JsonView(PAYLOAD, 'output'), input: new JsonView(PAYLOAD, 'input') });

describe("a keyword's output", () => {
  test.each([
    ["[output.id, output.price, output['a b'], output.missing, output.cart.items[0].id]", '[7L, 1.5D, 1L, null, 1L]'],
    [
      "[output.getString('name'), output.getInt('price'), output.getBoolean('ok'), output.isNull('gone')]",
      "['pen', 1, true, true]",
    ],
    [
      "[output.getString('id', 'x'), output.getString('no', null), output.getInt('no', 3), output.getBoolean('no', false)]",
      "['x', null, 3, false]",
    ],
    ["[output.containsKey('gone'), output.size(), output.get('name'), output.keySet()[0]]", "[true, 8, 'pen', 'id']"],
    ["output.getJsonObject('cart').getJsonArray('items').getJsonObject(0).getInt('id')", '1'],
    ['"${output.getJsonObject(\'cart\')} ${output.cart}"', '\'{"items":[{"id":1}]} [items:[[id:1]]]\''],
    ['input.cart.items.collect { it.id + 1 }', '[2]'],
    ['"$input.name"', "'pen'"],
  ])('%s', (source, value) => expect(describeValue(read(source))).toBe(value));

  test.each([
    ["output.getString('nme')", "There is no field 'nme'. Did you mean 'name'?"],
    ["output.getString('id')", "'id' is not text"],
    ['output.id = 1', "'id' cannot be set on JsonObject"],
    ['output.clear()', 'not supported on JsonObject'],
  ])('%s fails', (source, problem) => expect(() => read(source)).toThrow(problem));
});

test.each([
  ['count', 3],
  ['dry', false],
  ['none', ''],
  ['total', '7'],
  ['7 / 2', '3.5'],
  ['output.id', '7'],
  ["[a: 1, b: 'x']", '{a=1, b=x}'],
  ['[1, 2]', '[1, 2]'],
  ['output.cart', '{items=[{id=1}]}'],
  ["output.getJsonObject('cart')", PAYLOAD.cart],
  ['output', PAYLOAD],
  ['input.cart', PAYLOAD.cart],
  ['input.id', 7],
  ['input.big', 12345678901],
  ['input.price', 1.5],
])('as an input, %s is %j', (source, json) => expect(toInput(read(source))).toEqual(json));

test('values become JSON and text', () => {
  expect(toJson(read('[a: [total, 1.50, null], 2: 1..2]'))).toEqual({ a: [7, 1.5, null], 2: [1, 2] });
  expect(toJson(fromJson(PAYLOAD))).toEqual(PAYLOAD);
  expect(toText(read('output'))).toBe(JSON.stringify(PAYLOAD));
});

test("a script changes the plan's maps and lists, but neither its variables nor the next evaluation", () => {
  const variables = new Map([
    ['n', 1],
    ['list', []],
  ]);
  const expression = parseExpression('n += 1; list << n; def own = []; own << 1');
  expect([expression.evaluate(variables), expression.evaluate(variables)]).toEqual([[1], [1]]);
  expect([...variables.values()]).toEqual([1, [2, 2]]);
});

test('random values have their form, and differ', () => {
  const source =
    '[RandomStringUtils.randomNumeric(20), RandomStringUtils.randomAlphabetic(9), new Random().nextLong(), UUID.randomUUID()].join(" ")';
  const [one, other] = [evaluate(source), evaluate(source)];
  expect(one).toMatch(/^\d{20} [a-zA-Z]{9} -?\d+ [\da-f-]{36}$/);
  expect(one.split(' ').filter((part) => other.includes(part))).toEqual([]);
});

test('asking whether a variable exists does not read it', () => {
  const variables = { has: () => true, get: () => expect.unreachable() };
  expect(parseExpression("binding.hasVariable('a') && binding.variables.containsKey('a')").evaluate(variables)).toBe(
    true,
  );
});

describe('JavaScript is out of reach', () => {
  const NAMES = [
    'constructor',
    '__proto__',
    'prototype',
    'hasOwnProperty',
    'valueOf',
    '__defineGetter__',
    'apply',
    'invoke',
    'state',
    'typeName',
    'digits',
    'unscaled',
    'regex',
    'methods',
  ];
  const TARGETS = [
    'env',
    '1',
    '1.5',
    '1G',
    'price',
    'true',
    'tags',
    'row',
    '(1..2)',
    '({ 1 })',
    'new Date()',
    'Math',
    'binding',
    'binding.variables',
    'output',
    'input.cart',
    "('a' =~ /a/)",
    "'a'.bytes",
    'new Random()',
    'new Exception()',
  ];

  test('no name gives anything of a value but its data', () => {
    for (const source of TARGETS.flatMap((it) =>
      NAMES.flatMap((name) => [`${it}.${name}`, `${it}['${name}']`, `${it}.${name}()`, `${it}."\${'${name}'}"('1')`]),
    )) {
      let value = null;
      try {
        value = read(source);
      } catch (error) {
        expect(error.cause ?? { javaClass: '' }, source).toHaveProperty('javaClass');
      }
      expect(value, source).toBe(null);
    }
  });

  test.each([
    'process',
    'globalThis',
    'require("fs")',
    'eval("1")',
    'Function("1")',
    'new Function("1")',
    'Object.keys(row)',
    'constructor',
  ])('%s does not exist', (source) => {
    expect(outcomeOf(source)).toBe('error');
  });

  test('__proto__ is a key like any other', () => {
    const json = toJson(
      evaluate(`def m = new JsonSlurper().parseText('{"__proto__": {"a": 1}}'); m.__proto__.b = 2; m`),
    );
    expect(JSON.stringify(json)).toBe('{"__proto__":{"a":1,"b":2}}');
    expect([json.a, {}.b]).toEqual([undefined, undefined]);
  });
});
