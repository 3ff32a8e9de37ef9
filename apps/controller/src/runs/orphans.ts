import type { Grid } from '@stride/grid';
import type { AgentRef } from '@stride/protocol';
import { nodesOf, reportOfError } from '@stride/reports';
import type { LiveReport, PlanReport } from '@stride/reports';
import type { Logger } from '@stride/service';
import { every, removeTree } from '@stride/system';
import { agentsOf } from '../grid-status.ts';
import type { ControllerSettings } from '../settings.ts';
import type { DataDirectory } from '../storage/data-directory.ts';
import { isId, namesIn, readUnflushed, removeAsides } from '../storage/files.ts';
import type { RunRecord, RunStore } from '../storage/run-store.ts';

interface Parts {
  settings: ControllerSettings;
  logger: Logger;
  grid: Grid;
  data: DataDirectory;
  store: RunStore;
}

const LOOK_EVERY_MS = 1_000;

/** Ends the runs of replicas that have died, from now on. Returns a function that stops it. */
export function watchForOrphans(parts: Parts): () => void {
  const { logger, settings } = parts;
  const look = async () => {
    try {
      const ids = await endOrphans(parts);
      if (ids.length === 0) return;
      logger.warn(`These executions were ended because their controller has died: ${ids.join(', ')}.`);
      if (!settings.redisUrl) await tellAgents(ids, parts);
    } catch (err) {
      logger.debug({ err }, 'Dead replicas could not be cleared.');
    }
  };
  void look();
  return every(LOOK_EVERY_MS, () => void look());
}

async function endOrphans({ data, store }: Parts): Promise<string[]> {
  const ended: string[] = [];
  for (const replicaId of data.deadReplicas()) {
    for (const id of namesIn(data.replicaPath(replicaId, 'running')).filter(isId)) {
      const record = store.record(id);
      for (const folder of [store.path(id), store.path(id, 'attachments')]) removeAsides(folder);
      if (record) await store.end(record, reportOfOrphan(record, store));
      else await removeTree(store.path(id));
      if (record) ended.push(id);
    }
    await removeTree(data.replicaPath(replicaId));
  }
  return ended;
}

/** It keeps what the run had last published. */
function reportOfOrphan({ id, planName: name, startedAtMs }: RunRecord, store: RunStore): PlanReport {
  const cause = 'The controller that ran this execution was killed or lost before it ended.';
  const live: LiveReport | undefined = readUnflushed(store.path(id, 'live-report.json'));
  const bare = { ...reportOfError({ id, name, startedAtMs }, cause), calls: store.progress(id)?.calls };
  if (!live) return bare;
  for (const node of nodesOf(live.root)) {
    if (node.running) node.byStatus.INTERRUPTED = (node.byStatus.INTERRUPTED ?? 0) + node.running;
    node.runs += node.running ?? 0;
    delete node.running;
  }
  return {
    ...live,
    status: bare.status,
    calls: bare.calls ?? live.calls,
    failures: [...live.failures, ...bare.failures],
  };
}

/** Without Redis no lease is left to run out, so agents are told of the end as they come back. */
async function tellAgents(ids: string[], { grid, settings }: Parts): Promise<void> {
  const tell = (agent: AgentRef) => void Promise.allSettled(ids.map((id) => grid.clientFor(agent).endExecution(id)));
  grid.on('registered', tell);
  setTimeout(() => grid.off('registered', tell), settings.agentTtlMs).unref();
  agentsOf((await grid.pool.list()).tokens).forEach(tell);
}
