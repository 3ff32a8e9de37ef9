import path from 'node:path';
import type { AgentConfiguration } from '@stride/agent';
import { startOwnAgentProcess } from '../agent-process.ts';
import type { AgentProcess } from '../agent-process.ts';
import { KEEP_FOR_MS } from '../work-slot.ts';
import type { WorkSlot } from '../work-slot.ts';
import { gridSettings } from './provider.ts';
import type { AgentProvider } from './provider.ts';

export interface OwnAgentOptions {
  slot: WorkSlot;
  /** Started with the command. One that is used is taken out. */
  spareAgents: AgentProcess[];
  isShared: boolean;
}

const MAX_PROJECTS_MB = 4_096;

/** Stride's agent. It loads while the grid starts, gets its configuration on standard input, and stops when that closes. */
export function ownAgent({ slot, spareAgents, isShared }: OwnAgentOptions): AgentProvider {
  return {
    label: 'Node.js',
    isOwn: true,
    async start(launch) {
      const agent = spareAgents.pop() ?? startOwnAgentProcess();
      agent.onLine = launch.onLine;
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
        agentForker: { enabled: !isShared },
        logging: { level: launch.logLevel },
      };
      agent.input?.write(`${JSON.stringify(configuration)}\n`);
      return agent;
    },
  };
}
