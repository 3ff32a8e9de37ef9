import { XMLParser, XMLValidator } from 'fast-xml-parser';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { aggregatedFiles, fromAggregatedView, junitFiles, toAggregatedView } from '../src/files/index.ts';
import { framesOf } from '../src/index.ts';
import { callOf, failed, node, record } from './events.ts';

const making = { stamp: 'T', attachmentsRoot: 'out', open: () => {} };

function junitOf(...reports) {
  const [{ content }, ...attached] = junitFiles(reports, making);
  expect(XMLValidator.validate(content)).toBe(true);
  const isArray = (name) => ['testsuite', 'testcase', 'failure'].includes(name);
  const options = { ignoreAttributes: false, attributeNamePrefix: '', htmlEntities: true, trimValues: false, isArray };
  return { ...new XMLParser(options).parse(content), content, attached: attached.map(({ path }) => path) };
}

test('each child of a test set is a JUnit case, with its failures and their attachments', () => {
  const [ok, bad, broken, skipped] = ['Ok', 'Bad', 'Broken', 'Skipped'].map((name) => node('callKeyword', name));
  const root = node('testSet', 'Suite', [ok, bad, broken, skipped]);
  const { summary, step } = record(root);
  step(root, {}, () => {
    step(ok, { call: callOf('Ok', { attached: { 'fine.png': '1' } }) });
    for (let turn = 1; turn <= 12; turn++)
      step(bad, failed(`No ${turn}`, { call: callOf('Bad', { attached: turn < 3 ? { '../shot.png': '2' } : {} }) }));
    step(broken, failed('Wrong'));
    step(
      broken,
      failed('Crash', { status: 'TECHNICAL_ERROR', call: callOf('Broken', { attached: { 'exception.log': 'at x' } }) }),
    );
    step(skipped, { status: 'SKIPPED' });
  });
  const {
    testsuite: [suite],
    attached,
  } = junitOf(summary.report('TECHNICAL_ERROR'));
  expect(suite).toMatchObject({
    name: 'Suite',
    tests: '4',
    failures: '1',
    errors: '1',
    skipped: '1',
    timestamp: expect.stringMatching(/^[\d-]{10}T[\d:]{8}$/),
  });
  expect(suite.testcase).toMatchObject([
    { classname: 'Suite', name: 'Ok', time: '0.00' },
    { failure: Array.from({ length: 10 }, (_, index) => ({ message: `No ${index + 1}` })) },
    { error: { message: 'Wrong; Crash' }, 'system-out': '[[ATTACHMENT|out/T-junit/attachments/e1-3/exception.log]]\n' },
    { skipped: '' },
  ]);
  expect(attached).toEqual(
    ['e1-2/.._shot.png', 'e1-2/2-.._shot.png', 'e1-3/exception.log'].map((name) => `T-junit/attachments/${name}`),
  );
});

test.for([
  ['INTERRUPTED', undefined, 'It ended as INTERRUPTED.'],
  ['TECHNICAL_ERROR', 'No agent', 'No agent'],
])('a set that ends as %s never looks as if it had passed', ([status, error, message]) => {
  const [ran, never] = [node('testCase', 'Ran'), node('testCase', 'Never')];
  const root = node('testSet', 'Suite', [ran, never]);
  const { summary, step } = record(root);
  step(root, { status }, () => step(ran));
  const report = summary.report(status, error);
  expect(junitOf(report, report).testsuites.testsuite[1]).toMatchObject({
    id: '1',
    package: 'Suite',
    errors: '1',
    testcase: [{ name: 'Ran' }, { skipped: '' }, { name: 'Suite', error: { message } }],
  });
});

test('any name and message gives well-formed XML, and printable text survives', () => {
  const nasty = fc.constantFrom('<', '&', '"', ']]>', '&amp;', '\0', '\x1b[31m', '\ud800', '\uffff', '\n', 'é', '😀');
  const suiteOf = (text) => {
    const root = node('testCase', text);
    const { summary, step } = record(root);
    step(root, failed(text));
    return junitOf(summary.report('FAILED'));
  };
  fc.assert(
    fc.property(fc.string({ unit: nasty }), (text) => {
      expect(suiteOf(text).content).not.toMatch(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u);
    }),
    { seed: 7 },
  );
  const text = '<a href="x">&amp; é\n😀 ]]>';
  expect(suiteOf(text).testsuite[0].testcase[0]).toMatchObject({ name: text, failure: [{ message: text }] });
});

test("the aggregated text has a line for each plan node, and is the same by way of Step's JSON", () => {
  const [pay, refund, buy] = ['Pay', 'Refund', 'Buy it'].map((name) => node('callKeyword', name));
  const [set, check, echo] = [node('set', 'Set'), node('check', 'Check'), node('echo', 'Echo')];
  const root = node('sequence', 'Check out/1', [pay, refund, buy], { before: [set, check], after: [echo] });
  const { summary, step } = record(root);
  step(root, { status: 'FAILED' }, () => {
    step(set, { details: 'a = b = c' });
    step(check, { details: 'a != 1' });
    for (let turn = 0; turn < 6; turn++) step(pay, turn ? {} : failed('No'));
    step(buy, { call: callOf('Buy', { input: { n: 1 }, payload: { ok: true } }) });
    step(echo, { details: 'done' });
  });
  const report = summary.report('FAILED');
  const content = `Check out/1: 1x: FAILED
 [BEFORE]
  Set: 1x: PASSED > a = b = c
  Check: 1x: PASSED > a != 1
 Pay: 6x: 5 PASSED, 1 FAILED
 Refund: -
 Buy it: 1x: PASSED > Keyword name=Buy, Input={"n":1}, Output={"ok":true}
 [AFTER]
  Echo: 1x: PASSED > done
`;
  const sent = JSON.parse(JSON.stringify(toAggregatedView(report.root)));
  expect(aggregatedFiles([report, { root: fromAggregatedView(sent) }], making)).toEqual([
    { path: 'Check_out_1-T-aggregated.txt', content },
    { path: 'Check_out_1-2-T-aggregated.txt', content },
  ]);
});

test('each run of a test case in a loop is a JUnit case, under its own name', () => {
  const pay = node('callKeyword', 'Pay');
  const buy = node('testCase', 'TestCase', [pay]);
  const loop = node('forEach', 'ForEach', [buy]);
  const root = node('testSet', 'Suite', [loop]);
  const { summary, step } = record(root);
  const bad = { status: 'FAILED' };
  const rows = [['Tea'], ['Cake', 'Sold out\n'], ['Pie', 'Sold out\n'], ['Tea']];
  step(root, bad, () =>
    step(loop, bad, () =>
      rows.forEach(([name, error], index) =>
        step(loop, { kind: 'iteration', name: `Iteration ${index + 1}` }, () =>
          step(buy, { name, ...(error && bad) }, () =>
            step(pay, { ...(error && failed(error)), call: callOf('Pay', { input: { name } }) }),
          ),
        ),
      ),
    ),
  );
  const [suite] = junitOf(summary.report('FAILED')).testsuite;
  expect(suite).toMatchObject({ tests: '4', failures: '2' });
  expect(suite.testcase).toMatchObject([
    { name: 'Tea (Iteration 1)' },
    { name: 'Cake', failure: [{ message: 'Sold out', '#text': expect.stringContaining('{"name":"Cake"}') }] },
    { name: 'Pie', failure: [{ message: 'Sold out' }] },
    { name: 'Tea (Iteration 4)' },
  ]);
});

test.for([
  [
    'Error: No button\nCall log:\n  - waiting\n\n    at pay (k.js:3)',
    'No button\nCall log:\n  - waiting\n',
    '    at pay (k.js:3)',
  ],
  [
    'TypeError: x is null\n    at a\nError: Cannot close\n    at b',
    'x is null',
    'TypeError\n    at a\nError: Cannot close\n    at b',
  ],
  ['Error: Lost', 'Lost', ''],
  ['Other text', 'Lost', 'Other text'],
])('the stack %j does not repeat the message %j', ([stack, message, frames]) => {
  expect(framesOf(stack, message)).toBe(frames);
});
