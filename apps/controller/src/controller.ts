import { hostname } from 'node:os';
import path from 'node:path';
import { SharedFiles } from '@stride/cache';
import { readText } from '@stride/config';
import { Grid } from '@stride/grid';
import {
  acceptUploads,
  closeServer,
  createServer,
  GridKey,
  listen,
  MINUTE_MS,
  PeerClient,
  timeToLiveMs,
  tlsOf,
  urlOf,
} from '@stride/service';
import type { Logger } from '@stride/service';
import { every } from '@stride/system';
import { loadRedisStore, MemoryTokenStore } from '@stride/tokens';
import type { TokenStore } from '@stride/tokens';
import { addClientFileRoutes } from './grid-clients/file-routes.ts';
import { addClientTokenRoutes } from './grid-clients/token-routes.ts';
import { addLiveRoutes } from './live/live-routes.ts';
import { addMetrics } from './metrics.ts';
import { apiOptions } from './rest/api-options.ts';
import { addExecutionRoutes } from './rest/execution-routes.ts';
import { addGridAdminRoutes } from './rest/grid-admin-routes.ts';
import { addPackageRoutes } from './rest/package-routes.ts';
import { Runs } from './runs/runs.ts';
import { Scheduler } from './schedules/scheduler.ts';
import { exposureOf, refuseStrangers } from './security.ts';
import type { ControllerSettings } from './settings.ts';
import { DataDirectory } from './storage/data-directory.ts';
import { StoredMaintenance } from './storage/maintenance.ts';
import { PackageStore } from './storage/package-store.ts';
import { RunStore } from './storage/run-store.ts';

export interface Controller {
  /** Lets running executions end, for a while, and then stops them. `hurry` cuts the waits short. */
  stop(hurry: AbortSignal): Promise<void>;
}

const TIDY_EVERY_MS = 3_600_000;

export async function startController(settings: ControllerSettings, logger: Logger): Promise<Controller> {
  const exposure = exposureOf(settings);
  const key = settings.gridSecurity.jwtSecretKey ? new GridKey(settings.gridSecurity.jwtSecretKey) : undefined;
  const server = createServer({ logger, key, bodyLimit: { bytes: 32 * 2 ** 20 }, tls: await tlsOf(settings) });
  const data = await DataDirectory.open(settings.dataDir);
  const store = await openStore(settings, data, (problem) => {
    if (problem) logger.warn(problem);
    else logger.info('Redis is back.');
  });
  const files = openFiles(settings, data, logger);
  const client = new PeerClient(key, 3_000, { trustsAnyCertificate: settings.allowInvalidAgentCertificates });
  const [marks, packages, runStore] = [new StoredMaintenance(data), new PackageStore(data, logger), new RunStore(data)];
  if (exposure.isLoopbackOnly) refuseStrangers(server);
  await acceptUploads(server, settings.maxUploadSizeMb * 2 ** 20);

  const grid = new Grid({ ...settings, server, client, logger, store, marks, pathOf: (version) => files.use(version) });
  const address = { url: '' };
  const runs = new Runs({ settings, logger, grid, files, data, store: runStore, address });
  const api = apiOptions(settings.apiKeys, logger);
  addClientTokenRoutes(server, grid);
  addClientFileRoutes(server, grid, files);
  addPackageRoutes(server, api, { data, packages, runs });
  const whenResultsAreFetched = addExecutionRoutes(server, api, { store: runStore, runs });
  addGridAdminRoutes(server, api, grid);
  addLiveRoutes(server, { settings, data, store: runStore, isLoopbackOnly: exposure.isLoopbackOnly });
  if (settings.exposeMetrics) await addMetrics(server, grid, runs);
  server.get('/running', { config: { open: true } }, (_request, reply) => reply.send('Controller is running'));
  server.get('/ready', { config: { open: true } }, (_request, reply) => {
    const problem = runs.isAccepting ? grid.pool.problem : 'The controller is stopping.';
    return problem ? reply.code(503).send(problem) : reply.send('Controller is ready');
  });

  const port = await listen(server, exposure.host, settings.port);
  const isOneAddress = exposure.host !== undefined && !['0.0.0.0', '::'].includes(exposure.host);
  address.url = settings.url ?? urlOf((isOneAddress && exposure.host) || hostname(), port, settings.ssl);
  logger.info(`The controller listens at ${address.url}, with its data in ${data.root}.${exposure.note}`);
  const scheduler = new Scheduler({ data, packages, runs, logger });
  const stopTidying = every(TIDY_EVERY_MS, () => {
    Promise.all([packages.tidy(), scheduler.tidy(), marks.tidy(grid.pool)]).catch((err) =>
      logger.warn({ err }, 'The data could not be tidied.'),
    );
  });

  return {
    async stop(hurry) {
      stopTidying();
      scheduler.stop();
      await runs.drain(hurry);
      await whenResultsAreFetched(hurry);
      grid.close();
      await Promise.all([closeServer(server, 2_000), client.close()]);
      files.close();
      await Promise.all([store.close(), data.close()]);
      logger.info('The controller has stopped.');
    },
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

function openFiles(
  { fileManagerConfiguration: limits }: ControllerSettings,
  data: DataDirectory,
  logger: Logger,
): SharedFiles {
  return new SharedFiles({
    directory: path.resolve(limits.path ?? data.path('filemanager')),
    timeToLiveMs: () => timeToLiveMs(limits),
    sweepEveryMs: Math.max(100, limits.cleanupFrequencyMinutes * MINUTE_MS),
    maxBytes: limits.maxSizeMb * 2 ** 20,
    minFreeBytes: limits.minFreeDiskMb * 2 ** 20,
    onError: (err) => logger.warn({ err }, 'The served files could not be tidied.'),
  });
}
