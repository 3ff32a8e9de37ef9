import type { DiskCache } from '@stride/cache';
import { serveMetrics } from '@stride/service';
import type { Server } from '@stride/service';
import type { GridLink } from './grid-link.ts';
import type { Tokens } from './tokens.ts';
import type { WorkerPool } from './workers/worker-pool.ts';

interface Parts {
  tokens: Tokens;
  workers: WorkerPool;
  cache: DiskCache;
  link: GridLink;
}

/** Serves `/metrics`, and returns the function that counts a call. */
export async function addMetrics(
  server: Server,
  { tokens, workers, cache, link }: Parts,
): Promise<(failed: boolean, durationMs: number) => void> {
  const metrics = await serveMetrics(server, cache);
  const calls = { passed: 0, failed: 0 };
  const tokensByState = () => ({ busy: tokens.busyCount, free: tokens.descriptions.length - tokens.busyCount });
  metrics.report('counter', 'stride_agent_calls_total', 'Keyword calls answered.', () => calls, 'result');
  metrics.report('gauge', 'stride_agent_tokens', 'Tokens.', tokensByState, 'state');
  metrics.report('gauge', 'stride_agent_workers', 'Worker processes.', () => workers.counts, 'state');
  metrics.report('gauge', 'stride_agent_registered', '1 while registered.', () => Number(link.isRegistered));
  const buckets = [0.005, 0.025, 0.1, 0.5, 2, 10, 60, 300];
  const observe = metrics.histogram('stride_agent_call_seconds', 'Time from a call to its answer.', buckets);
  return (failed, durationMs) => {
    calls[failed ? 'failed' : 'passed']++;
    observe(durationMs / 1000);
  };
}
