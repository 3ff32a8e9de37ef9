// Folders that look like Step's installed parts. None of Step's code is in them.
import fs from 'node:fs';
import path from 'node:path';
import { writeFiles, zip } from '../support/files.ts';

const STAND_IN = path.join(import.meta.dirname, 'stand-in-agent.cjs');
const program = (type) => `#!${process.execPath}\nrequire(${JSON.stringify(STAND_IN)})('${type}');`;

/** Their path has a space, as it has on many machines. */
export function installStandIns(user) {
  const root = writeFiles(path.join(user.root, 'Step parts'), {
    'jdk/bin/java': program('default'),
    'java-agent/lib/step-agent.jar': '',
    'npm/node_modules/step-node-agent/bin/step-node-agent': program('node'),
    'dotnet/bin/StepAgent': program('dotnet'),
    'dotnet/bin/worker/StepAgentWorker': '',
    'controller/lib/another.jar': zip({ 'a.txt': '' }),
    'controller/lib/step-functions-client-3.30.0.jar': zip({ 'step-functions-handler.jar': 'the function handler' }),
    'controller/lib/step-functions-plugins-java-def-3.30.0.jar': zip({ 'java-plugin-handler.jar': 'the Java handler' }),
    'controller/ext/groovy/groovy-engine.jar': 'x',
    'controller/ext/javascript/nashorn-engine.jar': 'x',
  });
  const at = (...names) => path.join(root, ...names);
  fs.chmodSync(at('jdk/bin/java'), 0o755);
  const events = (name) =>
    user
      .trace()
      .map((line) => JSON.parse(line))
      .filter(({ event }) => event === name);
  const java = [`--localAgentJava=${at('java-agent')}`, `--stepHome=${at('controller')}`];
  const begin = (args = [], env = {}) => user.begin([...java, ...args], { env: { JAVA_HOME: at('jdk'), ...env } });
  return { at, events, begin, execute: (args, env) => begin(args, env).ended };
}

/** Adds keywords to the files of a package. */
export function withKeywords(files, ...keywords) {
  files['automation-package.yaml'].keywords.push(...keywords);
  return files;
}
