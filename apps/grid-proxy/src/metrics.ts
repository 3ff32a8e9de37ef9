import type { DiskCache } from '@stride/cache';
import type { AgentAction, TunnelHub } from '@stride/relay';
import { serveMetrics } from '@stride/service';
import type { Server } from '@stride/service';
import type { AgentTable } from './agent-table.ts';
import type { FileServer } from './files/file-server.ts';

interface Parts {
  cache: DiskCache;
  files: FileServer;
  agents: AgentTable;
  hub: TunnelHub;
}

/** Serves `/metrics`, and returns the function that counts a relayed request. */
export async function addMetrics(
  server: Server,
  { cache, files, agents, hub }: Parts,
): Promise<(action: AgentAction) => void> {
  const metrics = await serveMetrics(server, cache);
  const relayed: Record<string, number> = {};
  metrics.report('counter', 'stride_proxy_requests_total', 'Requests for agents.', () => relayed, 'action');
  metrics.report('counter', 'stride_proxy_files_total', 'Requests for files.', () => files.counts, 'outcome');
  metrics.report('gauge', 'stride_proxy_agents', 'Agents that registered in the last minutes.', () => agents.size);
  metrics.report('gauge', 'stride_proxy_tunnels', 'Outbound agents that are connected.', () => hub.size);
  return (action) => void (relayed[action] = (relayed[action] ?? 0) + 1);
}
