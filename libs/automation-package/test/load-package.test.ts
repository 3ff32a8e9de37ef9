import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { InputError } from '@stride/protocol';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { loadPackage, readIgnoreFile, selectPlans } from '../src/index.ts';

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
fs.mkdirSync(path.join(root, 'project'));
afterAll(() => fs.rmSync(root, { recursive: true, force: true }));

function load(content) {
  fs.writeFileSync(path.join(root, 'p.yaml'), content);
  return loadPackage(path.join(root, 'p.yaml'), 'p.yaml');
}

const errorOf = (content) =>
  load(content)
    .then((loaded) => selectPlans(loaded, {}))
    .then(
      () => 'accepted',
      (error) => error.message,
    );

const HEAD = 'name: shop\nkeywords:\n  - Node: { name: Pay, jsfile: project/ }\n';
/** The node starts on line 9. */
const withNode = (node, head = HEAD) =>
  `${head}plans:\n  - name: Plan\n    root:\n      testCase:\n        children:\n          - ${node}\n`;
const GOOD = withNode(
  'callKeyword: { keyword: Pay, inputs: [amount: 12], children: [assert: { actual: a, operator: EQUALS, expected: 1.10 }] }',
);

test('a package is read with its defaults, positions, and text as it was typed', async () => {
  const { plans, keywords } = await load(GOOD);
  expect(keywords.get('Pay')).toMatchObject({
    envelope: { inner: { '$node.js.file': { path: 'project' } } },
    callTimeoutMs: 180_000,
  });
  const call = {
    name: 'Pay',
    position: { line: 9 },
    fields: { inputs: { amount: 12 } },
    children: [{ fields: { expected: '1.10', doNegate: false } }],
  };
  expect(plans[0].root).toMatchObject({ name: 'Plan', control: 'testCase', children: [call] });
});

test.for([
  ['a byte order mark', `\uFEFF${GOOD}`],
  ['CRLF', GOOD.replaceAll('\n', '\r\n')],
  ['CR', GOOD.replaceAll('\n', '\r')],
  ['a closing document marker', `${GOOD}---\n`],
  ['blank lines and trailing spaces', `${GOOD.replaceAll('\n', '  \n')}\n\n`],
  ['empty keys', `${GOOD}parameters:\nfragments: []\n`],
])('a descriptor saved with %s reads as a clean one', async ([, content]) => {
  expect(JSON.stringify(await load(content))).toBe(JSON.stringify(await load(GOOD)));
});

test('quoted text may go on without indentation, as Step allows, and later lines keep their numbers', async () => {
  const node = `sequence:\n              description: "one\n\\" two"\n              nodeName: 'it''s\n  three'\n          - sequence: {}`;
  const { plans } = await load(withNode(node));
  expect(plans[0].root.children).toMatchObject([
    { name: "it's three", fields: { description: 'one " two' } },
    { position: { line: 14 } },
  ]);
  expect(await errorOf(withNode('sequence:\n              description: "open\n              nodeName: "x"'))).toMatch(
    /^p.yaml:10:.*left open/,
  );
});

// The right values are those of Step's parser, Jackson 2.17 on SnakeYAML 2.2.
test('unquoted inputs mean what they mean to Step, and names stay as they were typed', async () => {
  const typed = 'yes No ON off y tRue 010 -010 08 0o17 0x1F 0b11 1_000 1_0.5 1:30 1e3 1.10 2024-01-02'.split(' ');
  const read = [
    true,
    false,
    true,
    false,
    'y',
    'tRue',
    8,
    -8,
    '08',
    '0o17',
    31,
    3,
    1000,
    10.5,
    '1:30',
    1000,
    1.1,
    '2024-01-02',
  ];
  const node = `callKeyword: { keyword: Pay, skipNode: no, inputs: [on: [${typed.join(', ')}, "yes"]] }`;
  const { plans } = await load(withNode(node).replace('name: Plan', 'name: No\n    categories: [on, 007]'));
  const fields = { skipNode: false, inputs: { on: [...read, 'yes'] } };
  expect(plans[0]).toMatchObject({ name: 'No', categories: ['on', '007'], root: { children: [{ fields }] } });
});

test('also thousands of times, as in a file that Step has written', async () => {
  const echo = 'echo:\n              text: "one\\\n  \\ two"';
  const { plans } = await load(withNode(Array.from({ length: 3_000 }, () => echo).join('\n          - ')));
  expect(plans[0].root.children.at(-1)).toMatchObject({
    fields: { text: 'one two' },
    position: { line: 9 + 2_999 * 3 },
  });
});

test('so may the lines inside brackets', async () => {
  const { plans } = await load(withNode('callKeyword: {\nkeyword: Pay, inputs: [\n\n  a: 1\n]}\n          - sleep:'));
  expect(plans[0].root.children).toMatchObject([{ fields: { inputs: { a: 1 } } }, { position: { line: 14 } }]);
});

test('anchors and merge keys work', async () => {
  const { plans } = await load(
    withNode(
      'callKeyword: &pay { keyword: Pay, inputs: [a: 1] }\n          - callKeyword: { <<: *pay, nodeName: Again }',
    ),
  );
  expect(plans[0].root.children).toMatchObject([{ name: 'Pay' }, { name: 'Again', fields: { inputs: { a: 1 } } }]);
});

test.for([
  [withNode('callKeyord: { keyword: Pay }'), "p.yaml:9:13: Unknown control 'callKeyord'. Did you mean 'callKeyword'?"],
  [withNode('callKeyword: { keyword: Pay, input: [] }'), "p.yaml:9:42: Unknown key 'input'. Did you mean 'inputs'?"],
  [withNode('sequence: { steps: [] }'), "p.yaml:9:25: Unknown key 'steps'. The valid keys are:"],
  [
    withNode('callKeyword:\n            keyword: Pay'),
    "p.yaml:10:13: 'keyword' stands beside 'callKeyword'. Indent it further",
  ],
  [withNode('callKeyword: Pay'), "p.yaml:9:13: 'callKeyword' must hold a map of fields"],
  [withNode('callKeyword: {}'), "p.yaml:9:13: 'keyword' is missing."],
  [
    withNode('callKeyword: { keyword: Pay, inputs: { a: 1 } }'),
    "'inputs' must be a list with one '- name: value' on each line.",
  ],
  [withNode('callKeyword: { keyword: Pay, inputs: [a: .inf] }'), "'a' holds a value that JSON cannot carry"],
  [withNode('assert: { operator: equals }'), "p.yaml:9:23: 'operator' cannot be 'equals'. Did you mean 'EQUALS'?"],
  [withNode('assert: { children: [assert: {}] }'), "'assert' runs no children"],
  [withNode('threadGroup: { users: many }'), "p.yaml:9:28: 'users' must be a whole number."],
  [withNode('threadGroup: { users: 100001 }'), "'users' must be at most 100000."],
  [withNode('sequence: { after: [] }'), "'after' must be a map with its list under 'steps:'."],
  [withNode('sequence: { after: { step: [] } }'), "Unknown key 'step'. Did you mean 'steps'?"],
  [withNode('sequence: { children: { sequence: {} } }'), "'children' must be a list."],
  [GOOD.replace('plans:', 'Plans:'), "p.yaml:4:1: Unknown key 'Plans'. Did you mean 'plans'?"],
  [
    GOOD.replace('root:', 'rot:'),
    "p.yaml:5:5: 'root' is missing.\np.yaml:6:5: Unknown key 'rot'. Did you mean 'root'?",
  ],
  [GOOD.replace('testCase', 'session'), "p.yaml:7:7: A plan cannot start with 'session'."],
  [GOOD.replace('name: shop\n', ''), "'name' is missing."],
  [GOOD.replace('jsfile', 'jsFile'), "Unknown key 'jsFile'. Did you mean 'jsfile'?"],
  [GOOD.replace('Node', 'node'), "p.yaml:3:5: Unknown keyword type 'node'. Did you mean 'Node'?"],
  [
    GOOD.replace('project/', 'projekt'),
    "p.yaml:3:24: The keyword project 'projekt' does not exist. Did you mean 'project'?",
  ],
  [GOOD.replace('project/', '../elsewhere'), 'lies outside the package'],
  [GOOD.replace('    root', '\troot'), 'p.yaml:6:1: This line is indented with a tab.'],
  [`${GOOD}name: again`, 'p.yaml:10:1: This key is given twice.'],
  [`${GOOD}---\nname: second`, 'p.yaml:10:1: A second YAML document starts here.'],
  [GOOD.replace('name: shop', 'name:\u00a0shop'), 'p.yaml:1:6: This is a no-break space.'],
  [withNode('assert: { expected:80 }'), "p.yaml:9:23: Put a space after the ':' here."],
  [`\`\`\`yaml\n${GOOD}\`\`\``, 'p.yaml:1:1: This is a code fence'],
  [`// Shop\n${GOOD}`, "p.yaml:1:1: A comment starts with '#'"],
  ['', 'The descriptor must be a map'],
  [Buffer.from(`\uFEFF${GOOD}`, 'utf16le'), 'p.yaml is not UTF-8 text.'],
  [withNode('&loop { sequence: { children: [*loop] } }'), 'No anchor is defined before this alias'],
  [`a: ${'['.repeat(400)}${']'.repeat(400)}`, 'nested more than 300 levels deep'],
  [withNode('failure: { message: { expression: a } }'), "p.yaml:9:24: 'message' cannot be an expression."],
  [withNode('sleep: { unit: h }'), "'unit' cannot be 'h'."],
  [withNode('echo: { text: { expresion: a } }'), "Did you mean 'expression'?"],
  [withNode('forEach: {}'), "'dataSource' is missing."],
  [withNode('forEach: { dataSource: { cvs: {} } }'), "Unknown data source 'cvs'."],
  [withNode('forEach: { dataSource: { csv: { file: a.csv } } }'), "p.yaml:9:45: The data file 'a.csv' does not exist."],
  [withNode('beforeSequence: {}'), "only among the 'children' of schema 1.0.0"],
  [`${GOOD}parameters: [{ key: a, scopeEntity: Pay }]`, "'scopeEntity' needs a 'scope'"],
  [`${GOOD}parameters: [{ key: a, protected: true }]`, "Unknown key 'protected'."],
  [`${GOOD}parameters: [{ key: a, activationScript: 'env =='}]`, 'p.yaml:10:24: '],
  [`${GOOD}parameters: [{ key: a, value: { expression: b }, protectedValue: true }]`, 'cannot be an expression'],
  [
    `a0: &a0 [x, x]\n${Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`,
    'holds more than 5000000 values',
  ],
])('mistake %#', async ([content, message]) => {
  expect(await errorOf(content)).toContain(message);
});

test.for([
  [withNode('assertMetric: {}'), "p.yaml:9:13: The control 'assertMetric' is not supported: it judges"],
  [GOOD.replace('testCase', 'assertionPlan'), "The control 'assertionPlan' is not supported"],
  [withNode('threadGroup: { users: { expression: "1 +" } }'), /^p.yaml:9:37: .*column 4 of: 1 \+/],
  [withNode('check: { expression: "new File(a)" }'), /^p.yaml:9:22: .*File/],
  [withNode('callKeyword: { keyword: Pay, inputs: [a: { b: { expression: ")" } }] }'), 'p.yaml:9:61: '],
  [withNode('callKeyword: { keyword: Pay, remote: false }'), "'remote: false' is not supported"],
  [withNode('callPlan: { planId: 0123 }'), "p.yaml:9:25: 'planId' names a plan on a Step server."],
  [withNode('forEach: { dataSource: { gsheet: {} } }'), "The data source 'gsheet' is not supported."],
  [withNode('forEach: { dataSource: { csv: { file: { id: 1 } } } }'), 'This names a resource on a Step server.'],
  [GOOD.replace('jsfile:', 'executeLocally: true, jsfile:'), "'executeLocally' is not supported."],
  ...['SoapUI', 'Oryon', 'Cypress'].map((type) => [
    GOOD.replace('Node: {', `${type}: {`),
    `p.yaml:3:5: The keyword 'Pay' is of type ${type}`,
  ]),
])('refusal %#: the package loads, and its plan is refused', async ([content, message]) => {
  await load(content);
  expect(await errorOf(content)).toMatch(message);
});

test('nothing in a skipped node is a reason to refuse its plan', async () => {
  const content = withNode('sequence: { skipNode: true, children: [assertMetric: {}, check: { expression: "1 +" }] }');
  expect(await errorOf(content)).toBe('accepted');
  expect((await load(content)).warnings).toHaveLength(2);
});

test("an input named 'expression', or one deep inside an input, is plain data", async () => {
  const { plans } = await load(
    withNode('callKeyword: { keyword: Pay, inputs: [expression: 1+1, a: { b: { c: { expression: x } } }] }'),
  );
  expect(plans[0]).toMatchObject({ refusals: [], root: { children: [{ fields: { inputs: { expression: '1+1' } } }] } });
});

test('stray keys that Step ignores and that hide nothing are warnings', async () => {
  const { warnings } = await load(`${withNode('sequence: { name: Steps }')}alertingRules: [a]`);
  expect(warnings.map(({ line, message }) => `${line} ${message}`)).toEqual([
    "10 The unknown key 'alertingRules' is ignored.",
    "9 The unknown key 'name' is ignored.",
  ]);
});

test.for([
  ['assert: { actual: a, operator: CONTAINS }', "no 'expected'"],
  ['assert: { operator: IS_NULL }', "no 'actual'"],
  ['sleep: { children: [callKeyword: { keyword: Pay }] }', "'sleep' runs no children"],
  ['threadGroup: { maxDuration: 1000 }', "Add 'iterations: 0'"],
  ['sequence: { before: { steps: [sequence: { skipNode: true }] } }', "Every step of this 'before' is skipped"],
])('%s tests less than it seems to, which is a warning', async ([node, message]) => {
  const loaded = await load(withNode(node));
  expect(loaded.warnings).toMatchObject([{ line: 9, message: expect.stringContaining(message) }]);
  expect(selectPlans(loaded, {}).warnings).toEqual(["The plan 'Plan' calls no keyword."]);
});

test('any edit of a descriptor loads, or is refused with a position', async () => {
  const insert = fc.constantFrom(
    '',
    ' ',
    '\n',
    ':',
    '- ',
    '[',
    '}',
    '"',
    '*a',
    '&a ',
    '!!set ',
    '? ',
    'null',
    '__proto__: ',
    'constructor: ',
    '1e9',
  );
  const edit = fc.tuple(fc.nat(GOOD.length), fc.nat(12), insert);
  await fc.assert(
    fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
      const content = edits.reduce(
        (text, [at, length, added]) => text.slice(0, at) + added + text.slice(at + length),
        GOOD,
      );
      const error = await load(content).then(
        () => undefined,
        (thrown) => thrown,
      );
      return !error || (error instanceof InputError && /^p\.yaml:\d+:\d+: /.test(error.message));
    }),
    { seed: 1, numRuns: 1_500 },
  );
});

test('.apignore follows the rules of Step, not those of git', async () => {
  const directory = fs.mkdtempSync(path.join(root, 'ignore-'));
  fs.writeFileSync(
    path.join(directory, '.apignore'),
    '\uFEFF/top\r\n# note\r\n\r\n*.{log,tmp}\r\ndocs/draft\r\nbuild/\r\n!keep\r\n',
  );
  const isIgnored = await readIgnoreFile(directory);
  const ignored = ['.apignore', 'top', 'top/a', 'a/.b/c.log', 'a/docs/draft', 'a/build/x', '!keep'];
  expect([...ignored, 'a/top', 'c.LOG', 'keep', 'builder', '# note'].filter((file) => isIgnored(file))).toEqual(
    ignored,
  );
});
