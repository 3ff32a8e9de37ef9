import type { SharedFiles } from '@stride/cache';
import type { Grid } from '@stride/grid';
import type { Server, WithId } from '@stride/service';
import type { GridAnswer, PackageAnswer, RunAnswer } from '@stride/web-ui';
import { notFound } from '../rest/api-options.ts';
import type { ApiOptions } from '../rest/api-options.ts';
import type { Scheduler } from '../schedules/scheduler.ts';
import type { PackageRecord, PackageStore } from '../storage/package-store.ts';
import type { RunStore } from '../storage/run-store.ts';
import type { CacheUses } from './cache-uses.ts';
import { agentAnswer, gridAnswer } from './grid-answers.ts';
import { gridPictures } from './grid-picture.ts';
import { readListQuery } from './list-query.ts';
import { runRow, runsAnswer } from './run-answers.ts';

interface Parts {
  grid: Grid;
  cacheUses: CacheUses;
  files: SharedFiles;
  store: RunStore;
  packages: PackageStore;
  scheduler: Scheduler;
}

const CONSOLE = '/rest/console';

/** The routes that the console's page reads. */
export function addConsoleRoutes(server: Server, api: ApiOptions, parts: Parts): void {
  const { grid, cacheUses, files, store, packages, scheduler } = parts;
  const picture = gridPictures(grid.pool);
  server.get(`${CONSOLE}/grid`, api, async ({ query }): Promise<GridAnswer> => ({
    ...(await gridAnswer(await picture(), grid.pool, cacheUses.read(), readListQuery(query))),
    cache: files.usage,
  }));
  server.get<WithId>(`${CONSOLE}/agents/:id`, api, async ({ params, query }) =>
    agentAnswer(await picture(), cacheUses.read(), params.id, readListQuery(query)),
  );
  server.get(`${CONSOLE}/runs`, api, ({ query }) => runsAnswer(store, readListQuery(query)));
  server.get<WithId>(`${CONSOLE}/runs/:id`, api, ({ params: { id } }): RunAnswer => {
    const record = store.record(id);
    if (!record) throw notFound('execution', id);
    // In this order, so that a report that has ended never comes with a run that has not.
    const report = store.liveReport(record);
    return { report, run: runRow(store, record) };
  });
  server.get(`${CONSOLE}/packages`, api, () =>
    packages
      .list()
      .map((record) => packageAnswer(record, scheduler))
      .sort((a, b) => a.name.localeCompare(b.name)),
  );
  server.get<WithId>(`${CONSOLE}/packages/:id`, api, ({ params: { id } }) => {
    const record = packages.get(id);
    if (!record) throw notFound('package', id);
    return packageAnswer(record, scheduler);
  });
}

/** Without the parameters of schedules, which may be secrets. */
function packageAnswer(record: PackageRecord, scheduler: Scheduler): PackageAnswer {
  const { id, name, deployedAtMs, plans, schedules } = record;
  return {
    id,
    name,
    deployedAtMs,
    plans,
    schedules: schedules.map((schedule) => ({
      name: schedule.name,
      cron: schedule.cron,
      planName: schedule.planName,
      active: schedule.active,
      nextAtMs: scheduler.nextRunOf(record, schedule),
    })),
  };
}
