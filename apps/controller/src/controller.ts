import path from 'node:path';
import { SharedFiles } from '@stride/cache';
import { readText } from '@stride/config';
import { Grid } from '@stride/grid';
import { acceptUploads, cacheOptions, closeServer, createGridServer, exposureOf, listen, urlOf } from '@stride/service';
import type { Lifecycle, Logger } from '@stride/service';
import { every } from '@stride/system';
import { loadRedisStore, MemoryTokenStore } from '@stride/tokens';
import type { TokenStore } from '@stride/tokens';
import { CacheUses } from './console/cache-uses.ts';
import { addConsolePage } from './console/console-page.ts';
import { addConsoleRoutes } from './console/console-routes.ts';
import { addClientFileRoutes } from './grid-clients/file-routes.ts';
import { addClientTokenRoutes } from './grid-clients/token-routes.ts';
import { addLiveRoutes } from './live/live-routes.ts';
import { addMetrics } from './metrics.ts';
import { OutboundAgents } from './outbound-agents.ts';
import { apiOptions } from './rest/api-options.ts';
import { addExecutionRoutes } from './rest/execution-routes.ts';
import { addGridAdminRoutes } from './rest/grid-admin-routes.ts';
import { addPackageRoutes } from './rest/package-routes.ts';
import { Runs } from './runs/runs.ts';
import { Scheduler } from './schedules/scheduler.ts';
import type { ControllerSettings } from './settings.ts';
import { DataDirectory } from './storage/data-directory.ts';
import { StoredMaintenance } from './storage/maintenance.ts';
import { PackageStore } from './storage/package-store.ts';
import { applyRetention } from './storage/retention.ts';
import { RunStore } from './storage/run-store.ts';

const TIDY_EVERY_MS = 3_600_000;

/** Resolves to the function that lets running executions end, for a while, and then stops them. */
export async function startController(
  settings: ControllerSettings,
  logger: Logger,
  lifecycle: Lifecycle,
): Promise<() => Promise<void>> {
  const exposure = exposureOf(settings, { alsoMissing: settings.apiKeys.length > 0 ? [] : ["'apiKeys: [KEY]'"] });
  const { server, key } = await createGridServer(settings, exposure, logger);
  const data = await DataDirectory.open(settings.dataDir, !settings.redisUrl, logger);
  const store = await openStore(settings, data, (problem) => {
    if (problem) logger.warn(problem);
    else logger.info('Redis is back.');
  });
  const limits = settings.fileManagerConfiguration;
  const files = new SharedFiles(cacheOptions(limits, path.resolve(limits.path ?? data.path('filemanager')), logger));
  const address = { url: '' };
  const outbound: OutboundAgents = new OutboundAgents(server, {
    settings,
    key,
    data,
    logger,
    address,
    pool: () => grid.pool,
  });
  const [marks, packages, runStore] = [new StoredMaintenance(data), new PackageStore(data, logger), new RunStore(data)];
  await acceptUploads(server, settings.maxUploadSizeMb * 2 ** 20);

  const grid = new Grid({
    ...settings,
    server,
    client: outbound.client,
    outbound,
    logger,
    store,
    marks,
    pathOf: (version) => files.use(version),
  });
  const runs = new Runs({ settings, logger, grid, files, data, store: runStore, address });
  const scheduler = new Scheduler({ data, packages, runs, logger });
  const api = apiOptions(settings.apiKeys, logger);
  addClientTokenRoutes(server, grid);
  addClientFileRoutes(server, grid, files);
  addPackageRoutes(server, api, { data, packages, runs });
  const whenResultsAreFetched = addExecutionRoutes(server, api, { store: runStore, runs, address });
  addGridAdminRoutes(server, api, grid);
  const cacheUses = new CacheUses(grid, data, settings.agentTtlMs);
  addConsolePage(server);
  addConsoleRoutes(server, api, { grid, cacheUses, files, store: runStore, packages, scheduler });
  addLiveRoutes(server, { settings, data, store: runStore });
  if (settings.exposeMetrics) await addMetrics(server, grid, runs, files);
  lifecycle.addProbes(server, 'Controller', () => data.problem ?? grid.pool.problem);

  const port = await listen(server, exposure.host, settings.port);
  address.url = settings.url ?? urlOf(exposure.host, port, settings.ssl);
  logger.info(`The controller listens at ${address.url}, with its data in ${data.root}.${exposure.note}`);
  const stopScheduling = scheduler.start();
  const tidy = (...chores: Promise<void>[]) =>
    void Promise.all([...chores, applyRetention(settings.retention, runStore, logger)]).catch((err: unknown) =>
      logger.warn({ err }, 'The data could not be tidied.'),
    );
  tidy();
  const stopTidying = every(TIDY_EVERY_MS, () =>
    tidy(packages.tidy(), scheduler.tidy(), marks.tidy(grid.pool), outbound.tidy()),
  );

  return async () => {
    stopTidying();
    cacheUses.stop();
    stopScheduling();
    await runs.drain(lifecycle.hurry);
    await whenResultsAreFetched(lifecycle.hurry);
    grid.close();
    await Promise.all([closeServer(server, 2_000), outbound.close()]);
    files.close();
    await Promise.all([store.close(), data.close()]);
    logger.info('The controller has stopped.');
  };
}

async function openStore(
  settings: ControllerSettings,
  data: DataDirectory,
  onProblem: (problem: string | undefined) => void,
): Promise<TokenStore> {
  const {
    redisUrl: url,
    redisCluster: isCluster,
    redisCaPath,
    redisKeyPrefix: keyPrefix,
    leaseMs: recoveryMs,
  } = settings;
  if (!url) return new MemoryTokenStore();
  const ca = redisCaPath && readText(redisCaPath);
  const store = await (
    await loadRedisStore()
  ).open({ url, isCluster, ca, keyPrefix, recoveryMs, wasUsed: data.hasUsedRedis, dataId: data.id, onProblem });
  data.noteUseOfRedis();
  return store;
}
