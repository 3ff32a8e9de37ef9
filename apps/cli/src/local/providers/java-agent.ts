import fs from 'node:fs';
import path from 'node:path';
import { isDirectory } from '@stride/system';
import { AgentProcess } from '../agent-process.ts';
import { EXECUTABLE_ENDING, isFile, lacking, writeAgentConf } from './installed.ts';
import type { AgentProvider } from './provider.ts';

/** Without a file, Logback would log all that every library says. */
const LOGBACK = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{HH:mm:ss.SSS} %-5level %logger{0}: %msg%n</pattern></encoder>
  </appender>
  <logger name="step" level="\${step.localAgent.logLevel}"/>
  <root level="warn"><appender-ref ref="out"/></root>
</configuration>
`;

/** Step's Java agent. `home` has its jars in lib. */
export function installedJavaAgent(home: string | undefined, vmArgs: string[]): AgentProvider {
  if (!home) {
    throw lacking(
      "Java and script keywords run on Step's Java agent, which does not ship with Stride. Install it, and point --localAgentJava at its folder.",
    );
  }
  const lib = path.resolve(home, 'lib');
  if (!isDirectory(lib) || !fs.readdirSync(lib).some((name) => name.endsWith('.jar')))
    throw lacking(`There is no jar in ${lib}. Point --localAgentJava at the folder of an installed Step Java agent.`);
  const java = findJava();
  return {
    label: 'Java',
    isDebugged: [...vmArgs, process.env.JAVA_TOOL_OPTIONS ?? ''].some((arg) => /-(agentlib:|Xrun)jdwp/.test(arg)),
    // Without a secret it would run the code of anyone who can reach this machine.
    hintFor: (output) =>
      output.includes('Unrecognized field "gridSecurity"')
        ? 'This agent cannot be given a secret, which a local run needs. Use that of Step 29 or later.'
        : undefined,
    async start(launch) {
      const conf = await writeAgentConf(launch, {
        agentForker: { enabled: false },
        gridReadTimeout: 20_000,
        ssl: false,
      });
      const logback = path.join(launch.directory, 'logback.xml');
      fs.writeFileSync(logback, LOGBACK);
      const args = [
        `-Dlogback.configurationFile=${logback}`,
        `-Dstep.localAgent.logLevel=${launch.logLevel}`,
        // Of two values for a property the later counts, so these can replace ours.
        ...vmArgs.map((arg) => arg.replace(/^"(.*)"$/s, '$1')),
        '-cp',
        path.join(lib, '*'),
        'step.grid.agent.AgentRunner',
        `-config=${conf}`,
      ];
      return new AgentProcess(java, args, launch);
    },
  };
}

function findJava(): string {
  const { JAVA_HOME, PATH = '' } = process.env;
  const folders = JAVA_HOME ? [path.join(JAVA_HOME, 'bin')] : PATH.split(path.delimiter).filter(Boolean);
  const java = folders.map((folder) => path.resolve(folder, `java${EXECUTABLE_ENDING}`)).find(isFile);
  if (java) return java;
  throw lacking(
    JAVA_HOME
      ? `The Java agent runs on Java, but JAVA_HOME is ${JAVA_HOME}, which has no bin/java. Correct it, or unset it.`
      : 'The Java agent runs on Java, which is not installed on this machine. Install it, and put java on the PATH or set JAVA_HOME.',
  );
}
