// Real packages and plans by Step's authors. They are not part of this project, so this runs only where they have been
// laid beside it. Their keywords are stand-ins, which send no request anywhere.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect } from 'vitest';
import { test } from '../support/cli-fixture.ts';
import { ROOT } from '../support/processes.ts';
import { WITH_K6 } from '../tools/tools-fixture.ts';

const CORPUS = path.resolve(ROOT, '../shared/corpus');
const isThere = fs.existsSync(CORPUS);
if (!isThere) process.stderr.write(`The corpus test is skipped: there is no ${CORPUS}.\n`);

const passes = (calls) => ({ code: 0, shows: new RegExp(`^PASSED .*\\(${calls ? `${calls} calls?, ` : ''}`, 'm') });
const ends = (code, shows) => ({ code, shows });

/** `args` and `plans` give a file what its authors' server would have. */
const OUTCOMES = {
  'e2e-data-driven': passes(4),
  'load-appium': passes(1),
  'load-cypress': passes(100),
  'load-grpc': passes(100),
  'load-jmeter': passes(500),
  'load-k6': passes(50),
  'load-okhttp': passes(9),
  'load-playwright': passes('1,?000'),
  'monitoring-advanced': ends(2, /The control 'assertionPlan' is not supported/),
  'monitoring-playwright': passes(1),
  oryon: ends(1, /The package has no plans/),
  'plan-agents': passes(),
  'plan-before-after-old': ends(1, /^FAILED [^]*Nothing was measured under the name/m),
  'plan-build': ends(2, /'planId' names a plan on a Step server/),
  'plan-call-plan': { ...passes(), plans: [{ name: 'Plan2', root: { sequence: {} } }] },
  'plan-check': ends(1, /^TECHNICAL_ERROR [^]*must be true or false, but is the text "true"/m),
  'plan-controls': ends(2, /'planId' names a plan on a Step server/),
  'plan-for-each': ends(2, /a resource on a Step server[^]*'gsheet' is not supported/),
  'plan-return': passes(),
  'plan-selection-criteria': {
    ...ends(1, /^TECHNICAL_ERROR .*\(4 calls[^]*no keyword 'myKeyword5' with version '1.0.0'/m),
    args: ['-ep', 'expressionA=a|expressionB=b'],
  },
  'plan-session': passes(),
  'playwright-test': passes(3),
  'playwright-typescript': passes(1),
  'template-ap1': passes(1),
  'with-library': passes(2),
};

/** Gives every output and measure that the file asks about. */
const standIn = (text) => `(input, output) => {
  for (const [, key, value] of ${JSON.stringify([...text.matchAll(/actual: "(.*)"\s+operator: \w+\s+expected: "(.*)"/g)])}) output.add(key, value);
  for (const [, name] of ${JSON.stringify([...text.matchAll(/^ *measurementName: "(.*)"/gm)])}) output.addMeasure(name, 1);
}`;

/** What the files name and the corpus leaves out. */
const SCRIPTS = {
  'k6-tests/opencart-test.js': 'export default () => {};',
  'Demo_JMeter.jmx': '',
  'step-library-kw-system-1.0.30.jar': '',
};

/** A package with the corpus file, unchanged, as its fragment. The first keyword of a name counts. */
function prepare(user, folder, edit = (text) => text) {
  fs.cpSync(path.join(CORPUS, folder), user.dir, { recursive: true });
  const file = fs.readdirSync(user.dir).find((name) => /\.ya?ml$/.test(name));
  const text = edit(fs.readFileSync(path.join(user.dir, file), 'utf8'));
  const called = text.matchAll(/keyword:(?: "?([^"\n]+)|\s+name:(?: "(.*)"|\s+expression: "'(.*)'"))/g);
  const names = [...new Set([...called].map((match) => match[1] ?? match[2] ?? match[3]))];
  const keywords = names.map((name) => ({ Node: { name, jsfile: 'nodejs-keywords' } }));
  user.write({
    ...SCRIPTS,
    [file]: text,
    'automation-package.yml': { name: 'corpus', keywords, plans: OUTCOMES[folder].plans, fragments: [file] },
    'nodejs-keywords/package.json': {},
    'nodejs-keywords/keywords/k.js': `for (const name of ${JSON.stringify(names)}) exports[name] = ${standIn(text)};`,
  });
}

describe.runIf(isThere).concurrent('the corpus', () => {
  test('has an expected outcome for each folder', () => {
    expect(
      fs
        .readdirSync(CORPUS)
        .filter((name) => name !== 'README.md')
        .sort(),
    ).toEqual(Object.keys(OUTCOMES));
  });

  test.for(Object.keys(OUTCOMES))('%s runs with stand-ins, or is refused for its reason', async (folder, { user }) => {
    const { code, shows, args } = OUTCOMES[folder];
    prepare(user, folder);
    expect(await user.execute(args)).toMatchObject({ code, output: expect.stringMatching(shows) });
  });

  test('load-cypress as it is is refused for its keyword', async ({ user }) => {
    const run = await user.execute([`--package=${path.join(CORPUS, 'load-cypress')}`]);
    expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('is of type Cypress,') });
  });

  test('load-k6 runs on k6, given a script', async ({ user }) => {
    fs.cpSync(path.join(CORPUS, 'load-k6'), user.dir, { recursive: true });
    user.write({ 'k6-tests/opencart-test.js': SCRIPTS['k6-tests/opencart-test.js'] });
    const { code, shows } = passes(50);
    expect(await user.execute([], { env: WITH_K6 })).toMatchObject({ code, output: expect.stringMatching(shows) });
  });

  test('the plan with every control passes once it calls its plan by name', async ({ user }) => {
    prepare(user, 'plan-controls', (text) => text.replace(/planId: .*/, 'selectionAttributes: [name: SubPlan]'));
    const descriptor = JSON.parse(fs.readFileSync(path.join(user.dir, 'automation-package.yml'), 'utf8'));
    user.write({ 'automation-package.yml': { ...descriptor, plans: [{ name: 'SubPlan', root: { sequence: {} } }] } });
    expect(await user.execute()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('PASSED MainPlan (3 calls'),
    });
  });

  test('the monitoring plan beside the refused one passes', async ({ user }) => {
    prepare(user, 'monitoring-advanced');
    expect((await user.execute(['--excludePlans=Opencart schedule assertion plan'])).code).toBe(0);
  });
});
