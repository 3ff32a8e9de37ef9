// What Java and script keywords send to a Java agent, checked on a stand-in. e2e/interop runs them on the real one.
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { classOf } from '../../libs/automation-package/test/class-of.ts';
import { call, packageOf, testCase } from '../support/cli-fixture.ts';
import { writeFiles, zip } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { start } from '../support/processes.ts';
import { installStandIns, withKeywords } from './stand-ins.ts';

const SCRIPT = '$function.library.file';
const script = (name, scriptFile, more) => ({ GeneralScript: { name, scriptFile, ...more } });
const results = ({ stdout }) => stdout.match(/^[A-Z_]+ .+(?= \(\d+ call)/gm);
const served = (files) => Object.entries(files).map(([name, { servedAs, kind }]) => `${name}: ${kind} ${servedAs}`);

const SHOP = {
  'META-INF/MANIFEST.MF': '',
  'automation-package.yaml': { name: 'shop', plans: [{ name: 'Buy', root: testCase(call('Pay 💳'), call('login')) }] },
  'com/shop/Shop.class': classOf('com/shop/Shop', { pay: { Keyword: { name: 'Pay 💳', timeout: 5000 } } }),
};
const LIBRARY = { 'lib/Users.class': classOf('lib/Users', { login: { Keyword: {} } }) };

test('a script is sent with the handlers and the engine of the named installation', async ({ user }) => {
  const step = installStandIns(user);
  const files = { 'a.groovy': 'println 1', 'b.js': '', 'libs/c.jar': '' };
  const keywords = [
    script('A', 'a.groovy'),
    script('B', 'b.js', { scriptLanguage: 'javascript', librariesFile: 'libs' }),
  ];
  user.write(withKeywords(packageOf({ Plan: testCase(call('A', { sku: 7 }), call('B')) }, '', files), ...keywords));
  expect(await step.execute()).toMatchObject({ code: 0, stderr: '' });

  const [groovy, javascript] = step.events('call');
  expect(groovy.call).toMatchObject({
    handler: 'step.functions.handler.FunctionMessageHandler',
    properties: {
      $functionhandler: 'step.plugins.java.handler.GeneralScriptHandler',
      $functionType: 'step.plugins.java.GeneralScriptFunctionType',
      '$functionhandlerjar.id': expect.any(String),
    },
    callTimeout: 180_000,
    payload: { function: 'A', payload: { sku: 7 }, properties: { $scriptlanguage: 'groovy' } },
  });
  expect(groovy.files).toEqual({
    handlerPackage: expect.objectContaining({ content: 'the function handler' }),
    $functionhandlerjar: expect.objectContaining({ content: 'the Java handler' }),
    [SCRIPT]: expect.objectContaining({ servedAs: 'a.groovy', content: 'println 1' }),
    '$plugin.libraries.file': expect.objectContaining({
      kind: 'dir',
      content: expect.stringContaining('groovy-engine'),
    }),
  });
  expect(javascript.files['$plugin.libraries.file'].content).toContain('nashorn-engine.jar');
  expect(javascript.files['$libraries.file']).toMatchObject({ kind: 'dir', content: expect.stringContaining('c.jar') });
});

test.for([
  ['jars', { 'shop.jar': zip(SHOP), 'users.jar': zip(LIBRARY) }, 'shop.jar', 'users.jar'],
  // The agent would look for jars inside a file that is named .zip.
  ['zips', { 'shop.zip': zip(SHOP), 'users.zip': zip(LIBRARY) }, 'package.jar', 'library.jar'],
  ['folders', {}, 'package.jar', 'library.jar'],
])('annotated keywords are found in %s, and sent as jars', async ([, archives, ownName, libraryName], { user }) => {
  const step = installStandIns(user);
  user.write(archives);
  writeFiles(path.join(user.dir, 'shop'), SHOP);
  writeFiles(path.join(user.dir, 'users'), LIBRARY);
  const [own = 'shop', library = 'users'] = Object.keys(archives);
  expect(await step.execute(['-p', own, '-l', library])).toMatchObject({ code: 0, stderr: '' });

  const [pay, login] = step.events('call');
  expect(pay.call).toMatchObject({
    callTimeout: 5000,
    payload: { function: 'Pay 💳', properties: { $scriptlanguage: 'java' } },
  });
  expect(served(pay.files).slice(2)).toEqual([
    `${SCRIPT}: file ${ownName}`,
    `$libraries.file: file ${libraryName}`,
    `$automationPackageFile: file ${ownName}`,
  ]);
  expect(pay.files[SCRIPT].content).toContain('com/shop/Shop.class');
  // The same file gives the same class loader, so both keywords can use one object of the session.
  expect(login.files[SCRIPT]).toEqual(pay.files['$libraries.file']);
  expect(login.files['$libraries.file']).toBeUndefined();
});

test('a library of jars is sent as a zip', async ({ user }) => {
  const step = installStandIns(user);
  user.write({ 'shop.jar': zip({ ...SHOP, ...LIBRARY }), 'libs/a.jar': '' });
  expect((await step.execute(['-p', 'shop.jar', '-l', 'libs'])).code).toBe(0);
  expect(served(step.events('call')[0].files)).toContain('$libraries.file: file library.zip');
});

test('annotations declare plans and composites, also in a jar without a descriptor', async ({ user }) => {
  const step = installStandIns(user);
  const smoke = { PlanCategories: { value: ['Smoke'] } };
  const methods = {
    open: { Keyword: { name: 'Open shop' }, Plan: {}, ...smoke },
    written: { Plan: { value: 'Twice\nShared' }, ...smoke },
    other: { Plan: { value: 'Twice' } },
    Twice: { Keyword: { planReference: 'plans/twice.plan' } },
  };
  user.write({
    'shop.jar': zip({
      'Shop.class': classOf('Shop', methods, { Plans: { value: ['plans/a.yml', 'plans/twice.plan'] }, ...smoke }),
      'META-INF/versions/11/Shop.class': classOf('Shop', methods),
      'plans/twice.plan': '"Open shop"\r\n"Open shop"',
      'plans/a.yml': { name: 'replaced', root: testCase(call('Open shop')) },
    }),
    'lib.jar': zip({
      'Lib.class': classOf('Lib', { Shared: { Keyword: { planReference: 'shared.plan' } } }),
      'shared.plan': '\uFEFF"Open shop"',
    }),
  });
  const run = await step.execute(['-p', 'shop.jar', '-l', 'lib.jar', '--includeCategories=Smoke']);
  expect(run.stderr).toBe('');
  expect(results(run)).toEqual(
    ['Open shop', 'written', 'plans/a.yml', 'plans/twice.plan'].map((name) => `PASSED ${name}`),
  );
  expect(step.events('call')).toHaveLength(7);
});

test.for([
  [{ routing: ['controller'] }, "shop.jar/Shop.class:1:1: The keyword 'pay' is routed to the controller"],
  [{ routing: ['os', 'linux', 'browser'] }, "The routing of 'pay' must list an attribute and a pattern in turn"],
  [{ timeout: 0 }, "The timeout of 'pay' must be at least 100 ms"],
  [{ planReference: '../x.plan' }, "The plan file '../x.plan' lies outside the package"],
  ['cut', 'shop.jar/Shop.class is damaged: it ends too early'],
])('@Keyword(%j) is refused before anything runs', async ([Keyword, message], { user }) => {
  const bytes = classOf('Shop', { pay: { Keyword, Plan: {} } });
  user.write({ 'shop.jar': zip({ 'Shop.class': Keyword === 'cut' ? bytes.subarray(0, -4) : bytes }) });
  const run = await user.execute(['-p', 'shop.jar']);
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('validate reads the classes and the library, and needs no installation', async ({ user }) => {
  user.write({ 'shop.jar': zip(SHOP), 'users.jar': zip(LIBRARY), 'cut.jar': 'PK' });
  const validate = (...args) => user.stride(['ap', 'validate', '-p', 'shop.jar', ...args]).ended;
  expect((await validate('-l', 'users.jar')).stdout).toBe('No problems in 1 plan, 2 keywords and 0 parameters.\n');
  expect((await validate()).stdout).toContain("declares no keyword 'login'");
  expect((await validate('-l', 'cut.jar')).stderr).toContain('cut.jar: The file is not a zip archive');
  expect((await validate('-l', 'mvn:a:b:1')).stderr).toContain('A library named by mvn: is not supported');
});

test("the Java agent's own errors are put into words", async ({ user }) => {
  const step = installStandIns(user);
  const failing = (errorCode, trace) => {
    const attachments = trace ? [{ name: 'exception.log', hexContent: btoa(trace) }] : [];
    return testCase(call('A', { reply: JSON.stringify({ payload: null, agentError: { errorCode }, attachments }) }));
  };
  const mismatch = "Outer\n\tat a\nCaused by: java.lang.NoSuchMethodError: 'void step.grid.Builder.<init>()'\n\tat b";
  const plans = { Slow: failing('TIMEOUT_REQUEST_INTERRUPTED'), Old: failing('UNEXPECTED', mismatch) };
  user.write(withKeywords(packageOf(plans, '', { 'a.groovy': '' }), script('A', 'a.groovy')));
  const { stdout } = await step.execute();
  expect(stdout).toMatch(/error +The keyword did not end within its callTimeout, and was interrupted/);
  expect(stdout).toMatch(/error .*: java.lang.NoSuchMethodError: .*The agent and stepHome must be of one Step version/);
});

test('a controller runs and keeps a package with its library', async ({ user, startController, onTestFinished }) => {
  const step = installStandIns(user);
  const routed = classOf('com/shop/Shop', { pay: { Keyword: { name: 'Pay 💳', routing: ['$agenttype', 'def.*'] } } });
  user.write({ 'shop.jar': zip({ ...SHOP, 'com/shop/Shop.class': routed }), 'users.jar': zip(LIBRARY) });
  const options = ['-p', 'shop.jar', '-l', 'users.jar'];
  const [controller, without] = await Promise.all([
    startController({ stepHome: step.at('controller') }),
    startController({ dataDir: path.join(user.root, 'other') }),
  ]);
  const refused = await without.execute(options);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("Set stepHome in the controller's") });

  const conf = { gridHost: controller.url, registrationPeriod: 200, tokenGroups: [{ capacity: 1 }] };
  writeFiles(user.root, { 'conf.json': conf });
  const agent = start(step.at('jdk/bin/java'), ['-config=conf.json'], { cwd: user.root, env: user.env });
  onTestFinished(() => agent.child.kill());
  expect(results(await controller.execute(options))).toEqual(['PASSED Buy']);

  const [id] = (await controller.stride(['ap', 'deploy', ...options]).ended).stdout.match(/\w{24}/);
  // A tidy-up must keep the library, however old it is.
  const folder = path.join(controller.dataDir, 'packages');
  for (const name of fs.readdirSync(folder)) fs.utimesSync(path.join(folder, name), 0, 0);
  user.write({ 'bare.jar': zip({ 'B.class': classOf('B', { b: { Keyword: {}, Plan: {} } }) }) });
  await controller.stride(['ap', 'deploy', '-p', 'bare.jar']).ended;
  const names = (await controller.request('/rest/automation-packages')).json.map(({ name }) => name);
  expect(names.toSorted()).toEqual(['bare.jar', 'shop']);
  const [execution] = (await controller.post(`/rest/automation-packages/execute/${id}`, {})).json;
  expect((await controller.reportOf(execution)).status).toBe('PASSED');

  const calls = step.events('call');
  expect(calls).toHaveLength(4);
  expect(calls[2].files).toEqual(calls[0].files);
  expect(served(calls[2].files)).toContain('$libraries.file: file library.jar');
});
