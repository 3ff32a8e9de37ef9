import { expect, test } from 'vitest';
import { run, runTimed, sequence, echo } from './harness.ts';

const options = (text, files = {}) => ({
  more: { plansPlainText: [{ file: 'a.plan', rootType: 'Sequence' }] },
  files: { 'a.plan': text, ...files },
  parameters: { base: 'http://shop.test' },
});
const runText = (text, files) => run(undefined, options(text, files));

test('keywords get strings, and asserts test the call before them', async () => {
  const { status, calls, log, events } = await runText(`
    Set shop = "north" n = 2
    // Sign in
    // It has a description.
    "K" user = "ann" "full url"="\${base}/\${shop.replace("o", "0")}" quote="a \\"b\\""
    Assert user = "ann" user not contains "x" user beginsWith "a" and gone isNull user ~ "a.+" user != "b"
    Assert Set who = user both = "\${output.user}!"
    // |"Step $n"|
    - Echo "$who $both
      \${n + 1}" -
  `);
  expect([status, log]).toEqual(['PASSED', ['ann ann! 3']]);
  expect(calls[0].input).toEqual({ user: 'ann', 'full url': 'http://shop.test/n0rth', quote: 'a "b"' });
  expect(events.flatMap(({ name }) => (/^S(ign|tep)/.test(name) ? name : []))).toEqual(['Sign in', 'Step 2']);
});

test.for([
  ['K n="5"\nAssert n = 5.0', 'PASSED', []],
  ['K n="5"\nAssert n > 4', 'FAILED', []],
  ['K ok="TRUE"\nAssert ok = true', 'PASSED', []],
  ['K city="New York"\nAssert city is New York', 'PASSED', []],
  ['For 2 to 3\n If counter > 2\n  Echo counter\n End\nEnd', 'PASSED', ['3']],
  ['Sequence ContinueOnError=true\n Check 1 > 2\n Check Expression=|false || true|\n Echo "on"\nEnd', 'FAILED', ['on']],
  ['Set m = |[n: 0]|\nWhile Condition=|m.n < 2|\n Script m.n++\n Echo m.n\nEnd', 'PASSED', ['1', '2']],
  ['RetryIfFails MaxRetries=2 GracePeriod=0\n K id="a" error="BUSINESS"\nEnd', 'FAILED', ['a', 'a']],
  ['For each row in CSV "u.csv"\n Echo row.a\nEnd', 'PASSED', ['1', '2']],
  ['Set f = "u"\nForEach SourceType=csv File="${f}.csv" RowHandle="r"\n Echo r.a\nEnd', 'PASSED', ['1', '2']],
  ['DataSet SourceType="csv" File="u.csv" IteratorHandle="d"\nEcho d.next().a', 'PASSED', ['1']],
  ['Session os="linux"\n Synchronized LockName="a"\n  K id="a"\n End\nEnd', 'PASSED', ['a@1', 'close 1']],
  [
    'ThreadGroup Iterations=2\n K id="i"\n BeforeThread\n  K id="b"\n End\nEnd',
    'PASSED',
    ['b@1', 'i@1', 'i@1', 'close 1'],
  ],
  [
    'For 1 to 2\n Echo "x"\n BeforeSequence\n  Echo "each"\n End\n After\n  Echo "once"\n End\n Echo "y"\nEnd',
    'PASSED',
    ['each', 'x', 'y', 'each', 'x', 'y', 'once'],
  ],
  ['PerformanceAssert Measurement="[JK]" Metric="Count" Comparator="equals to" Value=2\nK\nK', 'PASSED', []],
  ['PerformanceAssert Measurement="K" Value=1\nK', 'FAILED', []],
  [
    'Hi name="Ann"\nAssert text = "Hi Ann"\nFunction name="Hi"\n Script output.add("text", "Hi " + input.getString("name"))\nEndFunction',
    'PASSED',
    [],
  ],
  [
    'Shop.Hi\nFunction name="Hi"\n Echo "plain"\nEndFunction\nFunction name="Hi" application="Shop"\n Echo "shop"\nEndFunction',
    'PASSED',
    ['shop'],
  ],
  [
    'Function name="V" version="1"\n Echo 1\nEndFunction\nFunction name="V" version="2"\n Echo 2\nEndFunction\nV\nSet keyword.active.versions = "3,2"\nV',
    'PASSED',
    ['1', '2'],
  ],
  ['\uFEFFFor 1 to 1\r\n\r\n\tEcho\u00a0"a"  \r\nEnd\r\n', 'PASSED', ['a']],
])('%j is %s', async ([text, status, log]) => {
  expect(await runText(text, { 'u.csv': 'a\n1\n2\n' })).toMatchObject({ status, log });
});

test('sleeps have units', async () => {
  const { times } = await runTimed(
    undefined,
    options('Sleep 5ms\nK\nSleep 2 s\nK\nSleep 1h\nK\nSleep Duration=1 Unit="m"'),
  );
  expect(times).toEqual([5, 2005, 3_602_005, 3_662_005]);
});

test('a YAML plan and a plain-text plan call each other', async () => {
  const { more, files } = options('Call plan "Other"');
  const root = sequence({ callPlan: { selectionAttributes: [{ name: 'a.plan' }] } });
  const { log } = await run(root, {
    files,
    more: { ...more, plans: [{ name: 'Other', root: sequence(echo('"here"')) }] },
  });
  expect(log).toEqual(['here']);
});
