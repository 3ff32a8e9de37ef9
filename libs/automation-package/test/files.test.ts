import { InputError } from '@stride/protocol';
import fc from 'fast-check';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadPackage, neededKeywords, selectPlans } from '../src/index.ts';
import { packageOf, plan } from './package-of.ts';

const load = (files) => loadPackage(...packageOf(files));
const errorOf = (files) =>
  load(files).then(
    () => 'accepted',
    ({ message }) => message,
  );
const namesOf = ({ plans }) => plans.map(({ name }) => name);
const plans = (...names) => ({ plans: names.map((name) => plan(name)) });

describe('fragments', () => {
  test('follow their file depth first, sorted, from the root of the package, and each once', async () => {
    const loaded = await load({
      'p.yaml': { name: 'p', fragments: ['suites/*/plan.yml', './last.yml', '*.yaml'], ...plans('own') },
      'suites/b/plan.yml': plans('b'),
      'suites/a/plan.yml': { fragments: ['deep/x*y*.yml', 'suites/a/plan.yml'], ...plans('a') },
      'suites/a/more/plan.yml': plans('too deep'),
      'deep/x1y2.yml': plan('a file that is one plan'),
      'deep/x.yml': plans('no match'),
      'deep/xy.yml/folder': '',
      'last.yml': { parameters: [{ key: 'a', value: 'b' }], ...plans('last') },
      'empty.yaml': '# Nothing yet.\n',
      '._p.yaml': '\0\u0005',
    });
    expect(namesOf(loaded)).toEqual(['own', 'a', 'a file that is one plan', 'b', 'last']);
    expect(loaded).toMatchObject({ parameters: [{ key: 'a' }], warnings: [] });
  });

  test('a wildcard passes over what .apignore leaves out, and no match is a warning', async () => {
    const loaded = await load({
      'p.yaml': { name: 'p', fragments: ['f/*.yml'] },
      'f/draft.yml': plans('a'),
      '.apignore': 'draft*',
    });
    expect(loaded).toMatchObject({ plans: [], warnings: [{ message: "No file matches 'f/*.yml'." }] });
  });

  test('the mistakes of all files come together, also those after one that is no YAML', async () => {
    const files = { 'a.yml': 'plans: [', 'b.yml': '\nplan: []', 'c.yml': '- 1', 'd.yml': '', '.apignore': 'd.yml' };
    const error = await errorOf({
      'p.yaml': 'name: p\nfragments: [a.yml, b.yml, c.yml, d.yml, bb.yaml, ../e.yml]',
      ...files,
    });
    expect(error.split('\n')).toEqual([
      'a.yml:1:9: A quote or bracket is left open on this line, or above it.',
      "p.yaml:2:34: The fragment 'd.yml' is left out of the package by .apignore.",
      expect.stringContaining("p.yaml:2:41: The fragment 'bb.yaml' does not exist."),
      expect.stringContaining("p.yaml:2:50: The fragment '../e.yml' lies outside the package."),
      "b.yml:2:1: Unknown key 'plan'. Did you mean 'plans'?",
      "c.yml:1:1: A fragment must be a map with 'keywords' and 'plans'.",
    ]);
  });
});

describe('schema 1.0.0', () => {
  const echo = (nodeName) => ({ echo: { nodeName } });
  const root = {
    threadGroup: {
      after: { steps: [echo('old')] },
      children: [
        { performanceAssert: { nodeName: 'judge' } },
        { beforeThread: { continueOnError: true, children: [echo('b1')] } },
        echo('body'),
        { afterSequence: { children: [echo('a')] } },
        { beforeThread: { children: [echo('b2')] } },
      ],
    },
  };
  const named = (...names) => names.map((name) => ({ name }));
  const migrated = {
    children: named('body'),
    beforeThread: { fields: { continueOnError: true }, steps: named('b1', 'b2') },
    after: { steps: named('old', 'a', 'judge') },
  };

  test('wrappers become blocks, and performance asserts go last, in composite keywords too', async () => {
    const keywords = [{ Composite: { name: 'C', plan: { root } } }];
    const loaded = await load({
      'p.yaml': { name: 'p', schemaVersion: '1.0.0', keywords, plans: [{ name: 'P', root }] },
    });
    expect(loaded.plans[0].root).toMatchObject(migrated);
    expect(loaded.keywords.get('C').plan.root).toMatchObject(migrated);
  });

  test("a plan's own version counts first, and a fragment does not inherit one", async () => {
    const own = await load({
      'p.yaml': { name: 'p', version: '1.2.0', plans: [{ name: 'P', version: '1.0.0', root }] },
    });
    expect(own.plans[0].root).toMatchObject(migrated);
    const files = {
      'p.yaml': { name: 'p', version: '1.0.0', fragments: ['f.yml'] },
      'f.yml': { plans: [{ name: 'P', root }] },
    };
    expect(await errorOf(files)).toContain("'beforeThread' is a control only among the 'children' of schema 1.0.0");
  });
});

test('keywords and refusals are followed through calls, and a computed name may need any keyword', async () => {
  const call = (keyword) => ({ callKeyword: { keyword } });
  const callPlan = (name) => ({ callPlan: { selectionAttributes: [{ name }] } });
  const loaded = await load({
    'p.yaml': {
      name: 'p',
      keywords: [
        ...['A', 'B', 'Unused'].map((name) => ({ Node: { name, jsfile: '.' } })),
        { Composite: { name: 'C', plan: plan('', call('A'), call('C')) } },
        { Cypress: { name: 'Load' } },
      ],
      plans: [
        plan('named', callPlan('helper'), { callKeyword: { keyword: 'B', skipNode: true } }),
        plan('helper', call('C'), callPlan('named')),
        plan('any keyword', call({ expression: 'k' })),
        plan('any plan', callPlan({ expression: 'p' })),
        plan('indirect', callPlan('refused')),
        plan('refused', call('Load')),
      ],
    },
  });
  const needed = (name) =>
    neededKeywords(loaded, loaded.plansByName.get(name))
      .map((keyword) => keyword.name)
      .sort();
  expect(['named', 'any keyword', 'any plan'].map(needed)).toEqual([['A'], ['A', 'B', 'Unused'], ['A', 'B', 'Unused']]);
  expect(selectPlans(loaded, { excludePlans: ['indirect', 'refused'] }).plans).toHaveLength(4);
  expect(() => selectPlans(loaded, { includePlans: ['indirect'] })).toThrow('of type Cypress');
});

describe('plain-text plans', () => {
  const descriptor = (...plansPlainText) => ({ 'p.yaml': { name: 'p', plansPlainText } });

  test('are named after their entry, their path or, with a wildcard, their file', async () => {
    const entries = [
      { file: 't/a.plan', name: 'Own', rootType: 'TestSet', categories: ['Smoke'] },
      { file: 't/a.plan' },
      { file: 't/*.plan' },
    ];
    const loaded = await load({ ...descriptor(...entries), 't/a.plan': 'Pay', 't/b.plan': '' });
    expect(namesOf(loaded)).toEqual(['Own', 't/a.plan', 'a.plan', 'b.plan']);
    expect(loaded.plans.slice(0, 2)).toMatchObject([
      {
        categories: ['Smoke'],
        root: { control: 'testSet', children: [{ name: 'Pay', position: { file: 't/a.plan', line: 1 } }] },
      },
      { root: { control: 'testCase' } },
    ]);
    expect(await errorOf(descriptor({ file: '*.plan', name: 'x' }))).toMatch(/No file matches[^]*Remove 'name'/);
  });

  test.for([
    ['Pay\n  Pay amount=12', `a.plan:2:3: Expected the value of 'amount' in double quotes before '12'.`],
    ['Pay now', "a.plan:1:1: Expected '=' after 'now' at the end of this step."],
    ['\nFor 1 to 2\nPay', "a.plan:2:1: No 'End' closes this."],
    ['Pay\nEnd', "a.plan:2:1: This 'End' has nothing to close."],
    ['Function name="a"\nEnd', "a.plan:2:1: Expected 'EndFunction' here, to close line 1."],
    ['Pay\nEcho 1\nAssert a = "b"', "a.plan:3:1: An 'Assert' must come right after the keyword whose output it tests."],
    ['Pay\nAssert a = b', "a.plan:2:1: Expected text in double quotes, a number, true or false before 'b'."],
    ['ThreadGroup Thread=2\nEnd', "a.plan:1:1: Unknown argument 'Thread'. Did you mean 'Threads'?"],
    ['BeforeThread\nEnd', "a.plan:1:1: 'BeforeThread' belongs in a 'ThreadGroup'."],
    ['- Pay\n a="b"', "a.plan:1:1: This step starts with '-', and no line ends it with another."],
    [
      'Pay\nFor each row in csv "u.csv"\nEnd',
      "a.plan:2:1: The data file 'u.csv' does not exist. Paths start at the descriptor's folder.",
    ],
    [`${'Sequence\n'.repeat(5000)}${'End\n'.repeat(5000)}`, 'a.plan:101:1: Blocks nest more than 100 deep.'],
  ])('mistake %#', async ([text, message]) => {
    expect(await errorOf({ ...descriptor({ file: 'a.plan' }), 'a.plan': text })).toBe(message);
  });

  test('any text loads, or is refused with its line', async () => {
    const where = packageOf(descriptor({ file: 'a.plan' }));
    const words = `Pay Set Assert Export End EndFunction Function name For each row in csv 1 to Sleep 2s If While Check Call plan
      Before AfterSequence ThreadGroup DataSet SourceType File PerformanceAssert = = " "a" "\${ } | // - not isNull < . constructor`;
    const piece = fc.constantFrom(...words.split(/\s+/), '\n', '\n', '\n');
    await fc.assert(
      fc.asyncProperty(fc.array(piece, { maxLength: 25 }), async (pieces) => {
        fs.writeFileSync(path.join(where[0], '../a.plan'), pieces.join(' '));
        const error = await loadPackage(...where).then(
          () => undefined,
          (thrown) => thrown,
        );
        return !error || (error instanceof InputError && /^a\.plan:\d+:\d+: /.test(error.message));
      }),
      { seed: 1, numRuns: 1_500 },
    );
  });
});
