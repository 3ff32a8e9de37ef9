import path from 'node:path';
import { AgentProcess } from '../agent-process.ts';
import { freeAddress, isFile, lacking, writeAgentConf } from './installed.ts';
import type { AgentProvider } from './provider.ts';

const PACKAGE = 'step-node-agent';

/** Step's Node.js agent. `home` is its package, or a folder that has it in node_modules. */
export function installedNodeAgent(home: string): AgentProvider {
  const script = [home, path.join(home, 'node_modules', PACKAGE)]
    .map((folder) => path.resolve(folder, 'bin', PACKAGE))
    .find(isFile);
  if (!script) {
    throw lacking(
      `${path.resolve(home)} is neither the ${PACKAGE} package nor a folder that has it in node_modules. Point --localAgentNode at one of those, or remove it to use Stride's own agent.`,
    );
  }
  return {
    label: 'Node.js',
    async start(launch) {
      const conf = await writeAgentConf(launch, {
        ...(await freeAddress()),
        gridReadTimeout: 20_000,
        // It waits for one period before it first registers.
        registrationPeriod: 200,
      });
      return new AgentProcess(process.execPath, [script, '-f', conf], launch, { env: { LOG_LEVEL: launch.logLevel } });
    },
  };
}
