import fs from 'node:fs';
import path from 'node:path';
import { AgentProcess } from '../agent-process.ts';
import { EXECUTABLE_ENDING, freeAddress, isFile, lacking, writeAgentConf } from './installed.ts';
import type { AgentProvider } from './provider.ts';

const AGENT = `StepAgent${EXECUTABLE_ENDING}`;
const WORKER = `StepAgentWorker${EXECUTABLE_ENDING}`;
const REMEDY = 'Install it for this platform, and point --localAgentDotNet or STEP_DOTNET_AGENT_HOME at its folder.';

/** Step's .NET agent. `home` is its folder, or the bin folder in that. */
export function installedDotNetAgent(home: string | undefined): AgentProvider {
  if (!home) throw lacking(`Step's .NET agent does not ship with Stride. ${REMEDY}`);
  const agent = [path.resolve(home, AGENT), path.resolve(home, 'bin', AGENT)].find(isFile);
  if (!agent) throw lacking(`Step's .NET agent is not in ${path.resolve(home)}, which has no ${AGENT}. ${REMEDY}`);
  const workerDir = path.join(path.dirname(agent), 'worker');
  const worker = path.join(workerDir, WORKER);
  if (!isFile(worker)) throw lacking(`Step's .NET agent is incomplete: ${worker} does not exist. ${REMEDY}`);
  return {
    label: '.NET',
    async start(launch) {
      [agent, worker].forEach(makeExecutable);
      const conf = await writeAgentConf(launch, { ...(await freeAddress()), workerDir, workerName: WORKER });
      return new AgentProcess(agent, ['-config', conf], launch);
    },
  };
}

/** It is distributed as a zip, which keeps no modes. */
function makeExecutable(file: string): void {
  const { mode } = fs.statSync(file);
  if (process.platform !== 'win32' && !(mode & 0o111)) fs.chmodSync(file, mode | 0o111);
}
