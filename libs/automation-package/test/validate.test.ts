import fs from 'node:fs';
import { YamlSource } from '@stride/config';
import Ajv from 'ajv';
import { describe, expect, test } from 'vitest';
import { CONTROLS } from '../src/controls.ts';
import { loadPackage, packageJsonSchema, validatePackage } from '../src/index.ts';
import { packageOf, plan } from './package-of.ts';

const HEAD = `name: p
keywords: [Node: { name: Pay, jsfile: . }]
parameters: [{ key: pw, value: hunter2, protectedValue: true }, { key: baseUrl, value: x }]
plans:
  - name: Plan
    root:
      testCase:
        children:
`;

/** The first node is on line 9. */
async function findingsOf(nodes, options) {
  const descriptor = HEAD + nodes.map((node) => `          - ${node}\n`).join('');
  const { findings } = await validatePackage(...packageOf({ 'p.yaml': descriptor }), options);
  return findings.map(({ line, severity, message }) => `${line} ${severity}: ${message}`);
}

test('every kind of problem is listed at once, at its line', async () => {
  const cases = [
    ['callKeyword: { keyword: Pai }', "error: The package declares no keyword 'Pai'. Did you mean 'Pay'?"],
    ['callPlan: { selectionAttributes: [name: plan] }', "error: The package has no plan 'plan'. Did you mean 'Plan'?"],
    ['check: { expression: "1 +" }', 'error: '],
    ['check: { expression: "baseUrl.shout()" }', 'error: The method shout() is not supported.'],
    ['forEach: { dataSource: { csv: { file: users.csv } } }', "error: The data file 'users.csv' does not exist."],
    ['forEach: { dataSource: { json: { json: "{" } } }', 'error: '],
    ['sleep: { duraton: 1 }', "error: Unknown key 'duraton'. Did you mean 'duration'?"],
    ['assert: { actual: a, operator: IS_NULL }', 'error: An assert must be among'],
    [
      'callKeyword: { keyword: Pay, children: [assert: { actual: a, expected: b }] }',
      "error: The assert has no 'operator'.",
    ],
    ['callKeyword: { keyword: Pay, routing: [os: "("] }', "error: The pattern '(' cannot be used"],
    ['performanceAssert: { measurementName: Pay }', "error: A performanceAssert must be in an 'after'"],
    ['threadGroup: { iterations: 0 }', "error: With 'iterations: 0'"],
    ['if: {}', "error: 'condition' is missing."],
    ['echo: { text: { expression: pw } }', "error: 'pw' is protected"],
    ['echo: { text: { expression: context } }', "error: 'context' is an object of a Step server"],
    [
      'echo: { text: { expression: baseURL } }',
      "warning: Nothing in the package sets 'baseURL'. Did you mean 'baseUrl'?",
    ],
    [
      'echo: { text: { expression: region } }',
      "warning: Nothing in the package sets 'region'. A run needs '-ep region=...'.",
    ],
    ['retryIfFails: { children: [sleep: {}] }', "warning: Without 'maxRetries'"],
    ['echo: { text: 12 }', "note: Step takes only text for 'text'."],
    ['callKeyword: { keyword: hunter2 }', "error: The package declares no keyword '***pw***'."],
  ];
  const expected = cases.map(([, start], index) => expect.stringContaining(`${index + 9} ${start}`));
  expect(await findingsOf(cases.map(([node]) => node))).toEqual(expected);
});

test('a sound package has none', async () => {
  const nodes = [
    'callKeyword: { keyword: Pay, inputs: [a: { expression: pw }], children: [check: { expression: "callReport.getStatus() == env" }] }',
    'for: { item: i, children: [set: { key: n, value: { expression: "i + gcounter" } }, echo: { text: { expression: n } }] }',
    `echo: { text: { expression: 'binding.hasVariable("zone") ? zone : "eu"' } }`,
    'callKeyword: { keyword: Gone, skipNode: true }',
    'sequence: { after: { steps: [performanceAssert: { measurementName: Pay }] } }',
  ];
  expect(await findingsOf(nodes, { executionParameters: ['env'] })).toEqual([]);
});

test('children that a called plan has no place for are a warning', async () => {
  const calling = (name) => ({ callPlan: { selectionAttributes: [{ name }], children: [{ sleep: {} }] } });
  const plans = [plan('P', calling('With'), calling('Without')), plan('With', { placeholder: {} }), plan('Without')];
  expect((await validatePackage(...packageOf({ 'p.yaml': { name: 'p', plans } }))).findings).toMatchObject([
    { severity: 'warning', message: expect.stringContaining("'Without' has no 'placeholder'") },
  ]);
});

test('a file that cannot be parsed is not blamed on those that use it', async () => {
  const files = {
    'p.yaml': { name: 'p', fragments: ['k.yml'], plans: [plan('P', { callKeyword: { keyword: 'Pay' } })] },
    'k.yml': 'keywords: [',
  };
  expect((await validatePackage(...packageOf(files))).findings).toMatchObject([{ file: 'k.yml', severity: 'error' }]);
});

describe('the JSON Schema', async () => {
  const accepts = new Ajv({ allowUnionTypes: true }).compile(await packageJsonSchema());

  test('takes the example', () => {
    const folder = new URL('../../../examples/web-shop/', import.meta.url);
    const files = fs
      .readdirSync(folder, { recursive: true })
      .filter((file) => /\.ya?ml$/.test(file) && !file.includes('node_modules'));
    expect(files).toContain('automation-package.yaml');
    for (const file of files) {
      accepts(new YamlSource(file, fs.readFileSync(new URL(file, folder), 'utf8')).data);
      expect(accepts.errors, file).toBeNull();
    }
  });

  test('agrees with the reader on every field of every control', async () => {
    const needed = { keyword: 'K', dataSource: { sequence: {} } };
    const values = ['text', 7, -7, '7', true, { expression: 'a' }, [{ a: 'b' }], ['a']];
    const nodes = Object.entries(CONTROLS).flatMap(([control, table]) => {
      const base = Object.fromEntries(Object.entries(needed).filter(([key]) => key in table));
      // The reader also takes `{expression:}` for bare code, which an editor should not suggest.
      const valuesOf = (key) => values.filter((value) => !(table[key].form === 'code' && value.expression));
      return Object.keys(table).flatMap((key) =>
        valuesOf(key).map((value) => ({ [control]: { ...base, [key]: value } })),
      );
    });
    const lines = [
      'name: p',
      'plans:',
      ...nodes.map((node, index) => `  - ${JSON.stringify(plan(`P${index}`, node))}`),
    ];
    const { problems } = await loadPackage(...packageOf({ 'p.yaml': lines.join('\n') })).catch((error) => error);
    const refused = new Set(problems.map(({ line }) => line - 3));
    expect(refused.size).toBeGreaterThan(500);
    expect(nodes.filter((node, index) => accepts({ plans: [plan('P', node)] }) === refused.has(index))).toEqual([]);
  });

  test.for([
    { plan: [] },
    { plans: [{ name: 'P' }] },
    { plans: [{ name: 'P', root: { echo: {} } }] },
    { plans: [plan('P', { sleep: { duraton: 1 } })] },
    { plans: [plan('P', { sleep: {}, echo: {} })] },
    { plans: [plan('P', { forEach: { dataSource: { csv: {} } } })] },
    { keywords: [{ Node: { name: 'K' } }] },
    { parameters: [{ key: 'a', scope: 'LOCAL' }] },
  ])('refuses %j', (descriptor) => {
    expect(accepts(descriptor)).toBe(false);
  });
});
