import type { MeasuredCache } from '@stride/cache';
import type { Grid } from '@stride/grid';
import { serveMetrics } from '@stride/service';
import type { Server } from '@stride/service';
import { describeCriteria } from '@stride/tokens';
import type { TokenView } from '@stride/tokens';
import { countStates } from './grid-status.ts';
import type { Runs } from './runs/runs.ts';

/** Agents and tokens are those of the whole grid. The rest are this replica's own, and add up across replicas. */
export async function addMetrics(server: Server, grid: Grid, runs: Runs, files: MeasuredCache): Promise<void> {
  const metrics = await serveMetrics(server, files);
  let listing: ReturnType<Grid['pool']['list']> | undefined;
  // One scrape reads the store once. Without Redis it still has the other metrics, and soon.
  const ofTokens =
    <Value>(read: (tokens: TokenView[]) => Value) =>
    async () => {
      if (grid.pool.problem) return undefined;
      listing ??= grid.pool.list().finally(() => (listing = undefined));
      return listing.then(
        ({ tokens }) => read(tokens),
        () => undefined,
      );
    };
  const queueDepths = () => {
    const depths: Record<string, number> = {};
    for (const { criteria, count } of grid.pool.waiting.here)
      depths[describeCriteria(criteria)] = (depths[describeCriteria(criteria)] ?? 0) + count;
    return depths;
  };
  metrics.report('gauge', 'stride_grid_tokens', 'Tokens.', ofTokens(countStates), 'state');
  metrics.report(
    'gauge',
    'stride_grid_agents',
    'Agents.',
    ofTokens((tokens) => new Set(tokens.map(({ agent }) => agent.agentId)).size),
  );
  metrics.report('gauge', 'stride_grid_queue_depth', 'Requests that wait for a token.', queueDepths, 'criteria');
  metrics.report('gauge', 'stride_executions_running', 'Executions under way.', () => runs.runningCount);
  metrics.report('counter', 'stride_executions_total', 'Executions that have ended.', () => runs.endedCounts, 'result');
  const observe = metrics.histogram(
    'stride_grid_wait_seconds',
    'Time from asking for a token to getting it.',
    [0.01, 0.1, 1, 5, 15, 60],
  );
  grid.on('granted', (waitedMs) => observe(waitedMs / 1000));
}
