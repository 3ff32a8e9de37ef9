// Installs k6 and JMeter for the tests, off the PATH, so that each test chooses which agents have them.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { run } from './dependencies.mjs';
import { ensurePrograms, installFromConda, locate } from './programs.mjs';

const JMETER_VERSION = '5.6.3';
const HOME = fileURLToPath(new URL('../node_modules/.cache/load-tools', import.meta.url));
export const K6_FOLDER = path.join(HOME, 'k6');
export const JMETER_HOME = path.join(HOME, `jmeter-${JMETER_VERSION}`);

function ensureK6() {
  const link = path.join(K6_FOLDER, 'k6');
  if (fs.existsSync(link)) return;
  const program = locate('k6') ?? installFromConda('k6', path.join(HOME, 'conda'));
  fs.mkdirSync(K6_FOLDER, { recursive: true });
  fs.rmSync(link, { force: true });
  fs.symlinkSync(program, link);
}

/** Debian's JMeter is of 2015, and conda-forge has none, so Apache's jars on Maven Central are laid out as one. */
function ensureJMeter() {
  ensurePrograms(['java']);
  const at = (...names) => path.join(JMETER_HOME, ...names);
  if (fs.existsSync(at('bin/ApacheJMeter.jar'))) return;
  ensurePrograms(['mvn', 'unzip']);
  console.log('The tests need JMeter. Installing.');
  fs.rmSync(JMETER_HOME, { recursive: true, force: true });
  fs.mkdirSync(at('lib/ext'), { recursive: true });
  const dependencies = ['config', 'functions', 'http', 'java'].map(
    (part) =>
      `<dependency><groupId>org.apache.jmeter</groupId><artifactId>ApacheJMeter_${part}</artifactId><version>${JMETER_VERSION}</version></dependency>`,
  );
  fs.writeFileSync(
    at('pom.xml'),
    `<project><modelVersion>4.0.0</modelVersion><groupId>tests</groupId><artifactId>jmeter</artifactId><version>1</version><dependencies>${dependencies.join('')}</dependencies></project>`,
  );
  run('mvn', ['--quiet', '--batch-mode', '-f', at('pom.xml'), 'dependency:copy-dependencies', '-DoutputDirectory=lib']);
  run('unzip', ['-q', at(`lib/ApacheJMeter_config-${JMETER_VERSION}.jar`), 'bin/*', '-d', JMETER_HOME]);
  for (const name of fs.readdirSync(at('lib')).filter((file) => file.startsWith('ApacheJMeter_')))
    fs.renameSync(at('lib', name), at('lib/ext', name));
  // Last, since it marks the installation as whole.
  fs.renameSync(at(`lib/ApacheJMeter-${JMETER_VERSION}.jar`), at('bin/ApacheJMeter.jar'));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  ensureK6();
  ensureJMeter();
}
