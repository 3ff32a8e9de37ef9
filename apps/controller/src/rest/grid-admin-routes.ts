import type { Grid } from '@stride/grid';
import { InputError } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Server } from '@stride/service';
import type { TokenView } from '@stride/tokens';
import * as z from 'zod';
import { outboundHostOf, statusOf } from '../grid-status.ts';
import type { ApiOptions } from './api-options.ts';

/** No names means every agent. */
const chosenAgents = z.object({ agents: z.array(z.string().min(1)) });

/** Our own routes for operators, which `stride grid` and the console call. */
export function addGridAdminRoutes(server: Server, api: ApiOptions, grid: Grid): void {
  const { pool } = grid;
  server.get('/rest/grid/status', api, () => statusOf(grid));

  for (const action of ['drain', 'resume', 'clear-errors']) {
    server.post(`/rest/grid/${action}`, api, async ({ body }) => {
      const tokens = choose((await pool.list()).tokens, parseMessage(chosenAgents, body).agents);
      for (const { id, error } of tokens) {
        if (action !== 'clear-errors') await grid.setMaintenance(id, action === 'drain');
        if (error && action !== 'drain') await pool.update(id, { error: false });
      }
      const ids = new Set(tokens.map(({ agent }) => agent.agentId));
      return { agents: (await statusOf(grid)).agents.filter(({ id }) => ids.has(id)) };
    });
  }
}

/** An agent is named by its id or the start of it, by its URL, or by its own host, also behind a proxy. */
function choose(tokens: TokenView[], names: string[]): TokenView[] {
  const chosen = names.flatMap((name) => {
    const named = tokens.filter(({ agent: { agentId, agentUrl, localAgentUrl } }) => {
      const { host, hostname } = new URL(localAgentUrl ?? agentUrl);
      const outboundHost = outboundHostOf(agentUrl);
      return (
        [agentId, agentUrl, `${agentUrl}/`, localAgentUrl, host, outboundHost ?? hostname].includes(name) ||
        (name.length >= 8 && agentId.startsWith(name))
      );
    });
    if (named.length > 0) return named;
    throw new InputError('NO_SUCH_AGENT', `No agent is named '${name}'.`, {
      hint: "Give an id, URL or host from 'stride grid status'.",
    });
  });
  return names.length === 0 ? tokens : [...new Set(chosen)];
}
