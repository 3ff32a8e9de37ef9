import { expect } from 'vitest';
import { call, equals, packageOf, test, testCase } from '../support/cli-fixture.ts';
import { start, STRIDE } from '../support/processes.ts';

const ESCAPE = '\x1b[';

test("a failure shows its place, expected and actual, and the keyword's stack and output", async ({ user }) => {
  user.write({
    'automation-package.yaml': `name: shop
keywords:
  - Node: { name: Total, jsfile: project }
  - Node: { name: Pay, jsfile: project }
plans:
  - name: Checkout
    root:
      testSet:
        children:
          - testCase:
              nodeName: Sums
              children:
                - callKeyword:
                    keyword: Total
                    inputs: [items: 2]
                    children:
                      - assert: { actual: total, operator: EQUALS, expected: 80 }
          - testCase:
              nodeName: Pays
              children:
                - callKeyword: { keyword: Pay }
`,
    'project/keywords/shop.ts': `export function Total(input: { items: number }, output: any) {
  console.log('adding up');
  output.add('total', input.items * 39.9);
}

export async function Pay() {
  console.log('first');
  console.error('second');
  throw new Error('Card declined', { cause: new Error('socket closed') });
}
`,
  });
  const { stdout } = await user.execute();
  expect(stdout.slice(stdout.indexOf('  FAILED Checkout >'), stdout.indexOf('1 plan:')))
    .toBe(`  FAILED Checkout > Sums > Total > Assert
    at        automation-package.yaml:17
    error     'total' was expected to equal 80, but is 79.8.
    expected  total to equal 80
    actual    79.8
    keyword   Total
    input     {"items":2}
    output    {"total":79.8}
    printed   adding up

  TECHNICAL_ERROR Checkout > Pays > Pay
    at        automation-package.yaml:21
    error     Card declined
    keyword   Pay
    input     {}
    output    {}
    stack         at Pay (keywords/shop.ts:9:9)
            | Caused by: Error: socket closed
            |     at Pay (keywords/shop.ts:9:45)
    printed   first
            | second

`);
});

test('a failure that repeats under load is shown once, with its count', async ({ user }) => {
  user.write(packageOf({ Load: { threadGroup: { users: 2, iterations: 50, children: [call('Fail')] } } }));
  const { stdout } = await user.execute();
  expect(stdout).toContain('Fail: 100 FAILED');
  expect(stdout.match(/FAILED Load > Thread \d > Iteration 1 > Fail.*/g)).toEqual([
    expect.stringContaining('(the first of 100)'),
  ]);
});

test("piped output is plain lines, and keywords' text cannot restyle it", async ({ user }) => {
  const keywords =
    'exports.Shout = () => { console.log("\\x1b[31mred\\x07"); throw new Error("a\\x1b[2Jb\\n::error::c"); };';
  user.write(packageOf({ 'A \x1b[1mplan': testCase(call('Shout')) }, keywords));
  const { output } = await user.execute();
  expect(output).toContain('Running [1/1] A plan\n');
  expect(output).toContain('printed   red\n');
  expect(output.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(output).not.toMatch(/^\s*::/m);
});

function inTerminal(user, env) {
  user.write(
    packageOf(
      { Plan: testCase(call('Slow', {}, equals('ok', 'true'))) },
      'exports.Slow = async (i, o) => { await sleep(500); o.add("ok", true); };',
    ),
  );
  const command = `"${process.execPath}" "${STRIDE}" ap execute --local`;
  return start('script', ['-qec', command, '/dev/null'], { cwd: user.dir, env: { ...user.env, TERM: 'xterm', ...env } })
    .ended;
}

test('a terminal gets colour and a live progress line', async ({ user }) => {
  const { stdout, code } = await inTerminal(user, {});
  expect(code).toBe(0);
  expect(
    stdout.split(`\r${ESCAPE}2K`).filter((line) => /\[1\/1\] Plan: \d s, 0 calls, Slow/.test(line)).length,
  ).toBeGreaterThan(1);
  expect(stdout).toContain(`${ESCAPE}32mPASSED`);
});

test('NO_COLOR keeps the live line and drops the colour', async ({ user }) => {
  const { stdout } = await inTerminal(user, { NO_COLOR: '1' });
  expect(stdout).toContain(`\r${ESCAPE}2K`);
  expect(
    stdout
      .split(ESCAPE)
      .slice(1)
      .filter((sequence) => /^\d+m/.test(sequence)),
  ).toEqual([]);
});

test('CI gets plain lines even on a terminal', async ({ user }) => {
  const { stdout } = await inTerminal(user, { CI: 'true' });
  expect(stdout).toContain('Running [1/1] Plan\r\n');
  expect(stdout).not.toContain(`${ESCAPE}2K`);
});
