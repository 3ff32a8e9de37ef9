import { timeSlicer } from '@stride/system';
import type { RunRow, RunsAnswer } from '@stride/web-ui';
import { unlessDamaged } from '../storage/files.ts';
import type { RunRecord, RunStore } from '../storage/run-store.ts';
import { PAGE_SIZE, pageOf } from './list-query.ts';
import type { ListQuery } from './list-query.ts';

/** A filter reads each run's files, so it looks only at the newest. */
const MAX_SEARCHED = 10_000;

export async function runsAnswer(store: RunStore, query: ListQuery): Promise<RunsAnswer> {
  const { skip, state, finds } = query;
  const all = store.ids();
  const isFiltered = Boolean(state ?? finds);
  const found: string[] = [];
  const ids = isFiltered ? found : all;
  const breathe = timeSlicer();
  for (const id of isFiltered ? all.slice(0, MAX_SEARCHED) : []) {
    if (ids.length > skip + PAGE_SIZE) break;
    await breathe();
    const record = finds && unlessDamaged(() => store.record(id));
    if (finds && !(record && finds([id, record.planName, record.packageName, record.scheduleName, record.user])))
      continue;
    if (!state || state === unlessDamaged(() => stateOf(store, id))) found.push(id);
  }
  const runs: RunRow[] = [];
  for (const id of pageOf(ids, query)) {
    await breathe();
    const row = unlessDamaged(() => {
      const record = store.record(id);
      return record && runRow(store, record);
    });
    if (row) runs.push(row);
  }
  return {
    runs,
    total: ids.length,
    isTotalKnown: !isFiltered || ids.length <= skip + PAGE_SIZE,
    isEmpty: all.length === 0,
  };
}

export function runRow(store: RunStore, record: RunRecord): RunRow {
  const { id, planName, packageName, scheduleName, user, startedAtMs } = record;
  const known = { id, planName, packageName, scheduleName, user, startedAtMs };
  const outcome = store.outcome(id);
  if (outcome) return { ...known, ...outcome };
  const { calls = 0, failures = 0 } = store.progress(id) ?? {};
  const isStopping = store.isStopping(record, 'stop') || store.isStopping(record, 'force-stop');
  return {
    ...known,
    status: isStopping ? 'STOPPING' : 'RUNNING',
    durationMs: Date.now() - startedAtMs,
    calls,
    failures,
  };
}

function stateOf(store: RunStore, id: string): string {
  const outcome = store.outcome(id);
  return !outcome ? 'running' : outcome.status === 'PASSED' ? 'passed' : 'other';
}
