import type { Logger } from '@stride/service';
import { timeSlicer } from '@stride/system';
import type { ControllerSettings } from '../settings.ts';
import { unlessDamaged } from './files.ts';
import type { RunStore } from './run-store.ts';

const DAY_MS = 86_400_000;
/** Whoever started a run may still be fetching its results. */
const KEEP_AT_LEAST_MS = 3_600_000;
const MANY_EXECUTIONS = 10_000;

/** Removes the ended executions that the settings no longer keep. By default they keep all. */
export async function applyRetention(
  { maxAgeDays = Infinity, maxExecutions = Infinity, keepLastOfEachPlan }: ControllerSettings['retention'],
  store: RunStore,
  logger: Logger,
): Promise<void> {
  await store.tidy();
  const ids = store.ids();
  if (maxAgeDays === Infinity && maxExecutions === Infinity) {
    if (ids.length >= MANY_EXECUTIONS)
      logger.info(
        `${ids.length} executions are stored. Set retention.maxAgeDays or retention.maxExecutions to remove old ones.`,
      );
    return;
  }
  const countsByPlan = new Map<string, number>();
  const breathe = timeSlicer();
  let removed = 0;
  for (const [newer, id] of ids.entries()) {
    await breathe();
    const record = unlessDamaged(() => store.record(id));
    const ageMs = record ? store.endedAgoMs(id) : 0;
    if (!record || ageMs === 0) continue;
    const plan = JSON.stringify([record.packageName, record.planName]);
    const newerOfPlan = countsByPlan.get(plan) ?? 0;
    countsByPlan.set(plan, newerOfPlan + 1);
    const isPastLimit = newer >= maxExecutions || ageMs > maxAgeDays * DAY_MS;
    if (!isPastLimit || newerOfPlan < keepLastOfEachPlan || ageMs < KEEP_AT_LEAST_MS) continue;
    await store.remove(id);
    removed++;
  }
  if (removed > 0) logger.info(`Retention has removed ${removed} of ${ids.length} executions.`);
}
