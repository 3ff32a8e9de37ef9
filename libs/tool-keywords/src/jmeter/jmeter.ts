import fs from 'node:fs';
import path from 'node:path';
import { findProgram, foldersOf } from '../find-program.ts';
import type { Tool } from '../tool.ts';

export const jmeter: Tool = {
  type: 'JMeter',
  attribute: '$jmeter',
  script: {
    field: 'jmeterTestplan',
    what: 'The JMeter test plan',
    // The path of an HTTP request is not that of a file.
    paths: /(?<!"HTTPSampler\.path")>((?:\.\.?\/[^<\n]*)|[^<>\n]*\.jmx)</g,
    included: /\.jmx$/,
  },
  settings: () => ({}),
  locate({ JMETER_HOME, JAVA_HOME, PATH }) {
    const bin = JMETER_HOME ? path.resolve(JMETER_HOME, 'bin') : undefined;
    const launcher = findProgram('jmeter', bin ?? PATH);
    if (launcher) return [launcher];
    // On Windows the launcher is jmeter.bat, which needs a shell, and a copy from a zip may have lost its mode.
    const jar = (bin ? [bin] : foldersOf(PATH))
      .map((folder) => path.join(folder, 'ApacheJMeter.jar'))
      .find(fs.existsSync);
    if (!jar) return undefined;
    const java = findProgram('java', JAVA_HOME ? path.resolve(JAVA_HOME, 'bin') : PATH);
    return java === undefined ? undefined : [java, '-Djava.awt.headless=true', '-jar', jar];
  },
  howToInstall:
    'JMeter keywords run on Apache JMeter, which was not found on this machine. Install it and Java, and set JMETER_HOME to its folder, or else put jmeter on the PATH.',
  load: () => import('./run.ts'),
};
