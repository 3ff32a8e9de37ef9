import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { AgentConfiguration } from '@stride/agent';
import { AgentProcess } from '../agent-process.ts';
import { KEEP_FOR_MS } from '../work-slot.ts';
import type { WorkSlot } from '../work-slot.ts';
import { gridSettings } from './provider.ts';
import type { AgentProvider } from './provider.ts';

/** Every bundle sits in one folder. */
const AGENT_SCRIPT = fileURLToPath(new URL('local-agent.js', import.meta.url));
const MAX_PROJECTS_MB = 4_096;

/** Stride's agent. It loads while the grid starts, gets its configuration on standard input, and stops when that closes. */
export function ownAgent(slot: WorkSlot): AgentProvider {
  return {
    label: 'Node.js',
    isOwn: true,
    async start(launch) {
      const agent = new AgentProcess(process.execPath, [AGENT_SCRIPT], launch, { hasInput: true });
      const settings = await gridSettings(launch).catch((error: unknown) =>
        agent.kill().then(() => Promise.reject(error)),
      );
      const configuration: AgentConfiguration = {
        ...settings,
        gridReadTimeout: 20_000,
        // A call carries the previous keyword's output among its properties.
        agentPayloadLimit: '400mb',
        workingDir: launch.directory,
        npmProjectWorkspaceCleanupIdleTimeMs: KEEP_FOR_MS,
        fileManagerConfiguration: {
          path: path.join(slot.directory, 'agent'),
          // What is worth keeping is the prepared project; the download is a copy of the grid's snapshot.
          cleanupTimeToLiveMinutes: 0,
          maxSizeMb: MAX_PROJECTS_MB,
        },
        logging: { level: launch.logLevel },
      };
      agent.input?.write(`${JSON.stringify(configuration)}\n`);
      return agent;
    },
  };
}
