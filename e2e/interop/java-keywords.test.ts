// Java and script keywords on Step's real Java agent. STEP_JAVA_AGENT is its folder, and STEP_HOME that of a Step
// controller of the same version. A JDK compiles the keywords.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished } from 'vitest';
import { call, equals, packageOf, sequence, testCase } from '../support/cli-fixture.ts';
import { findFiles, makeTemporaryDirectory, writeFiles } from '../support/files.ts';
import { test } from '../support/grid-fixture.ts';
import { descendantsOf, isAlive, start, until } from '../support/processes.ts';

const { STEP_JAVA_AGENT, STEP_NODE_AGENT, STEP_HOME, JAVA_HOME } = process.env;
const isThere = Boolean(STEP_JAVA_AGENT && STEP_HOME);
if (!isThere) console.warn('Java keywords are not checked: set STEP_JAVA_AGENT and STEP_HOME.');
const LOCAL = [`--localAgentJava=${STEP_JAVA_AGENT}`, `--stepHome=${STEP_HOME}`];
const jdk = (tool) => (JAVA_HOME ? path.join(JAVA_HOME, 'bin', tool) : tool);

const COMPILE = ['-encoding', 'UTF-8', '-proc:none', '--release', '11'];
const IMPORTS = 'import step.handlers.javahandler.*;';
const LIBRARY = {
  'lib/Cart.java': `package lib; ${IMPORTS}
    public class Cart extends AbstractKeyword {
      public int items;
      @Keyword public void OpenCart() { Cart cart = new Cart(); cart.items = 2; session.put("cart", cart); }
    }`,
};
const KEYWORDS = {
  'shop/Shop.java': `package shop; ${IMPORTS}
    public class Shop extends AbstractKeyword {
      @Keyword(name = "Grüße 🛒") public void greet(@Input(name = "who") String who) {
        output.startMeasure("greeting"); output.stopMeasure();
        output.add("text", "Hello " + who).add("env", properties.get("env"));
      }
      @Keyword public void CountItems() { output.add("items", ((lib.Cart) session.get("cart")).items); }
      @Keyword public void Refuse() { output.setBusinessError("Out of stock"); }
      @Keyword public void Crash() { throw new IllegalStateException("No shop"); }
      @Keyword(timeout = 1500) public void Slow() throws Exception { Thread.sleep(60000); }
      @Keyword public void Exit() { Runtime.getRuntime().halt(3); }
      @Keyword public void Hang() throws Exception {
        java.nio.file.Files.writeString(java.nio.file.Path.of(System.getenv("TRACE")), "waiting\\n");
        Thread.sleep(60000);
      }
      @Keyword public void Property() { output.add("value", System.getProperty("shop.name")); }
    }`,
};
/** It uses what Step has had since version 29. */
const LIVE = `${IMPORTS} import java.nio.file.*;
  public class Live extends AbstractKeyword {
    @Keyword(routing = {"os", "lin.*"}) public void Live() throws Exception {
      Path log = Files.copy(retrieveAndExtractAutomationPackage().toPath().resolve("note.txt"), Path.of("run.log"));
      liveReporting.fileUploads.startTextFileUpload(log.toFile()).complete();
      liveReporting.measures.startMeasure("streamed");
      liveReporting.measures.stopMeasure();
    }
    @Keyword(routing = {"os", "windows"}) public void Elsewhere() {}
  }`;
const script = (name, scriptFile, more) => ({ GeneralScript: { name, scriptFile, ...more } });
const SCRIPTS = {
  'add.groovy': 'output.add("sum", input.getInt("a") + input.getInt("b"))',
  'upper.js': 'output.add("text", input.getString("text").toUpperCase())',
  'cart.groovy': 'output.add("items", new lib.Cart().items)',
};
const greet = call('Grüße 🛒', { who: 'Zoë' }, equals('text', 'Hello Zoë'), equals('env', 'QA'));
const PASSING = {
  Annotated: testCase(greet),
  Library: testCase({ session: { children: [call('OpenCart'), call('CountItems', {}, equals('items', '2'))] } }),
  Groovy: testCase(call('Add', { a: 2, b: 3 }, equals('sum', '5')), call('NewCart', {}, equals('items', '0'))),
  JavaScript: sequence(call('Upper', { text: 'é' }, equals('text', 'É'))),
  Mixed: testCase(call('Echo', { a: 'b' }, equals('a', 'b')), greet),
  Load: { threadGroup: { users: 8, iterations: 5, children: [greet] } },
};

let built;
beforeAll(() => {
  if (!isThere) return;
  built = writeFiles(makeTemporaryDirectory(), { ...LIBRARY, ...KEYWORDS });
  const run = (tool, ...args) => execFileSync(jdk(tool), args, { cwd: built });
  // The keyword API is inside the handlers.
  run('jar', 'xf', findFiles(path.resolve(STEP_HOME), /plugins-java-def.*\.jar$/)[0], 'java-plugin-handler.jar');
  run('javac', ...COMPILE, '-cp', 'java-plugin-handler.jar', '-d', 'classes', 'lib/Cart.java', 'shop/Shop.java');
  run('jar', 'cf', 'library.jar', '-C', 'classes', 'lib');
});
afterAll(() => built && fs.rmSync(built, { recursive: true }));

/** Writes the package as a folder and as a jar, and returns the options that name the jar and its library. */
function writePackage(user, plans) {
  const files = packageOf(plans, '', SCRIPTS);
  files['automation-package.yaml'].keywords.push(
    script('Add', 'add.groovy'),
    script('NewCart', 'cart.groovy', { librariesFile: 'library.jar' }),
    script('Upper', 'upper.js', { scriptLanguage: 'javascript' }),
  );
  user.write(files);
  fs.cpSync(path.join(built, 'classes/shop'), path.join(user.dir, 'shop'), { recursive: true });
  fs.cpSync(path.join(built, 'library.jar'), path.join(user.dir, 'library.jar'));
  const jar = path.join(user.root, 'shop.jar');
  execFileSync(jdk('jar'), ['cf', jar, '-C', user.dir, '.']);
  return [`--package=${jar}`, `--library=${path.join(built, 'library.jar')}`];
}

async function startJavaAgent(user, { url, secret }, controller) {
  const conf = {
    gridHost: url,
    agentHost: '127.0.0.1',
    registrationPeriod: 500,
    tokenGroups: [{ capacity: 4, tokenConf: { attributes: { os: 'linux' } } }],
    ...(secret && { gridSecurity: { jwtSecretKey: secret } }),
  };
  const cwd = writeFiles(path.join(user.root, 'java-agent'), { 'AgentConf.yaml': conf });
  const classPath = path.resolve(STEP_JAVA_AGENT, 'lib', '*');
  const args = [`-Djava.io.tmpdir=${cwd}`, '-cp', classPath, 'step.grid.agent.AgentRunner', '-config=AgentConf.yaml'];
  const agent = start(jdk('java'), args, { cwd });
  onTestFinished(() => void agent.child.kill('SIGKILL'));
  await until(
    async () => (await controller.states()).length >= 4,
    () => agent.output,
    200,
  );
}

const results = ({ stdout }) => stdout.match(/^[A-Z_]+ \w+(?= \()/gm);
const ALL_PASSED = Object.keys(PASSING).map((name) => `PASSED ${name}`);

describe.skipIf(!isThere)("on Step's Java agent", { timeout: 120_000 }, () => {
  test('a jar, its library and scripts run locally', async ({ user }) => {
    const run = await user.execute([...writePackage(user, PASSING), ...LOCAL, '-ep', 'env=QA']);
    expect(results(run), run.output).toEqual(ALL_PASSED);
    expect(run.stdout).toMatch(/^\s*Grüße 🛒 +40 /m);
    expect(run.stdout).toMatch(/^\s*greeting \(custom\) +40 /m);
    expect(run.stderr).toMatch(/^(Warning: The plan 'Load' needs more tokens.*\n)?$/);
  });

  test('a folder of classes runs with a folder as its library', async ({ user }) => {
    writePackage(user, { Library: PASSING.Library });
    const library = path.join(user.root, 'library');
    fs.cpSync(path.join(built, 'classes/lib'), path.join(library, 'lib'), { recursive: true });
    const run = await user.execute([...LOCAL, '-l', library, '--reportType=json']);
    expect(results(run), run.output).toEqual(['PASSED Library']);
  });

  test('errors, a timeout and a dying JVM fail their plans, and the next plan runs', async ({ user }) => {
    const plans = Object.fromEntries(['Refuse', 'Crash', 'Slow', 'Exit'].map((name) => [name, testCase(call(name))]));
    const after = testCase(call('Property', {}, equals('value', 'a b')));
    const options = [...writePackage(user, { ...plans, After: after }), '--localAgentVmArgs=-Dshop.name=a b'];
    const run = await user.execute([...options, ...LOCAL]);
    expect(results(run), run.output).toEqual([
      'FAILED Refuse',
      'TECHNICAL_ERROR Crash',
      'TECHNICAL_ERROR Slow',
      'TECHNICAL_ERROR Exit',
      'PASSED After',
    ]);
    for (const text of ['Out of stock', 'No shop', 'did not end within its callTimeout'])
      expect(run.stdout).toContain(text);
    expect(run.stderr).toContain('The Java agent exited with code 3.');
  });

  test('the JVM ends with a command that is killed', async ({ user }) => {
    const run = user.begin([...writePackage(user, { Hang: testCase(call('Hang')) }), ...LOCAL]);
    await until(() => user.trace().length > 0);
    const started = descendantsOf(run.pid);
    run.child.kill('SIGKILL');
    await expect.poll(() => started.filter(isAlive)).toEqual([]);
  });

  test.for([
    ['without JWT', {}, false],
    ['with JWT, behind our proxy', { gridSecurity: { jwtSecretKey: 'k'.repeat(44) } }, true],
  ])(
    'they run under our controller, %s',
    async ([, security, isRelayed], { user, startController, startAgent, startProxy }) => {
      const controller = await startController({ stepHome: path.resolve(STEP_HOME), ...security });
      await startAgent(controller);
      await startJavaAgent(user, isRelayed ? await startProxy(controller) : controller, controller);

      const options = writePackage(user, PASSING);
      const run = await controller.execute([...options, '-ep', 'env=QA']);
      expect(results(run), run.output).toEqual(ALL_PASSED);

      const [id] = (await controller.stride(['ap', 'deploy', ...options]).ended).stdout.match(/\w{24}/);
      const ids = await controller.post(`/rest/automation-packages/execute/${id}`, { customParameters: { env: 'QA' } });
      const reports = await Promise.all(ids.json.map(controller.reportOf));
      expect(reports.map(({ status }) => status)).toEqual(ALL_PASSED.map(() => 'PASSED'));
    },
  );

  test('routing, the files of the package and live reporting work under our controller', async ({
    user,
    startController,
  }) => {
    const controller = await startController({ stepHome: path.resolve(STEP_HOME), noMatchTimeoutMs: 500 });
    await startJavaAgent(user, controller, controller);
    const plans = ['Live', 'Elsewhere'].map((name) => ({ name, root: testCase(call(name)) }));
    user.write({
      'Live.java': LIVE,
      'note.txt': 'from the package',
      'automation-package.yaml': { name: 'live', plans },
    });
    const classPath = path.join(built, 'java-plugin-handler.jar');
    execFileSync(jdk('javac'), [...COMPILE, '-cp', classPath, 'Live.java'], { cwd: user.dir });

    const ids = await controller.begin();
    const [live, elsewhere] = await Promise.all(ids.map(controller.reportOf));
    expect(live.status, JSON.stringify(live)).toBe('PASSED');
    expect(JSON.stringify(elsewhere)).toMatch(/TECHNICAL_ERROR.*windows/);
    const text = async (route) => (await controller.request(`/rest/executions/${ids[0]}/${route}`)).text;
    expect(await text('measures')).toContain('"streamed"');
    expect(await text(`attachments/${JSON.parse(await text('attachments'))[0]}`)).toBe('from the package');
  });
});

test.skipIf(!STEP_NODE_AGENT).for(['the package', 'a folder around it'])(
  "a local run uses Step's Node.js agent, given as %s",
  async (shape, { user }) => {
    const around = path.join(user.root, 'around');
    fs.mkdirSync(path.join(around, 'node_modules'), { recursive: true });
    fs.symlinkSync(path.resolve(STEP_NODE_AGENT), path.join(around, 'node_modules/step-node-agent'));
    const plans = {
      Session: testCase(call('Echo', { a: 'b' }, equals('a', 'b')), call('Pids')),
      Bare: sequence(call('Pids')),
      Fail: testCase(call('Fail')),
    };
    user.write(packageOf(plans));
    const run = await user.execute([
      `--localAgentNode=${shape === 'the package' ? path.resolve(STEP_NODE_AGENT) : around}`,
    ]);
    expect(results(run), run.output).toEqual(['PASSED Session', 'PASSED Bare', 'FAILED Fail']);
    expect(run.stderr).toBe('');
    await expect.poll(() => user.trace().join(' ').split(' ').map(Number).filter(isAlive)).toEqual([]);
  },
);
