import path from 'node:path';
import { DiskCache } from '@stride/cache';
import { downloadSource } from '@stride/file-transfer';
import { addAgentRelay, TunnelHub } from '@stride/relay';
import { cacheOptions, closeServer, createGridServer, exposureOf, listen, PeerClient, urlOf } from '@stride/service';
import type { Lifecycle, Logger } from '@stride/service';
import { AgentTable } from './agent-table.ts';
import { FileServer } from './files/file-server.ts';
import { HotFiles } from './files/hot-files.ts';
import { addGridRoutes, tellOfCuts } from './grid-routes.ts';
import { addMetrics } from './metrics.ts';
import type { ProxySettings } from './settings.ts';

/** The proxy that this one replaces may still be closing its cache. */
const LOCK_WAIT_MS = 10_000;

/** Wires the proxy's parts together. Resolves to the function that drains and stops it. */
export async function startProxy(
  settings: ProxySettings,
  logger: Logger,
  lifecycle: Lifecycle,
): Promise<() => Promise<void>> {
  const { gridProxyName, gridProxyHost, gridProxyUrl, fileManagerConfiguration } = settings;
  const advertised = gridProxyUrl === undefined ? undefined : new URL(gridProxyUrl);
  const exposure = exposureOf(settings, { wantedHost: advertised?.hostname ?? gridProxyHost });
  const { server, key } = await createGridServer(settings, exposure, logger);
  const directory = path.resolve(fileManagerConfiguration.path ?? path.join(settings.workingDir, 'filemanager'));
  const cache = await DiskCache.open({
    ...cacheOptions(fileManagerConfiguration, directory, logger),
    lockWaitMs: LOCK_WAIT_MS,
    onWait: (message) => logger.warn(message),
  });
  const gridClient = new PeerClient(key, settings.gridConnectTimeout);
  const hub = new TunnelHub(server, { logger, onCutOff: (names) => tellOfCuts(names, gridClient, settings) });
  const agents = new AgentTable(directory, hub, logger);
  const agentClient = new PeerClient(key, settings.agentConnectTimeout, {
    trustsAnyCertificate: settings.allowInvalidAgentCertificates,
    connectDirectly: hub.connect,
  });
  const downloads = new AbortController();
  const source = downloadSource(settings.gridUrl, settings, gridClient, downloads.signal);
  const files = new FileServer(server, {
    cache,
    hotFiles: new HotFiles(fileManagerConfiguration.maxMemoryMb * 2 ** 20),
    source,
    logger,
  });
  const address = { url: '' };

  addGridRoutes(server, { settings, logger, client: gridClient, agents, cache, address });
  addAgentRelay(server, {
    client: agentClient,
    name: `The proxy '${gridProxyName}'`,
    hopTo: (context) => agents.hopTo(context),
    isStopping: () => lifecycle.isStopping,
    timeoutsMs: { reserve: settings.agentReserveTimeout, release: settings.agentReleaseTimeout },
    // Step's grid port takes no live data.
    relaysLiveData: (isFromStride) => isFromStride || settings.reportingUrl !== undefined,
    onAnswered: settings.exposeMetrics ? await addMetrics(server, { cache, files, agents, hub }) : undefined,
  });
  // Ready whatever the grid does: the cache and the sessions are of use without it.
  lifecycle.addProbes(server, 'Grid Proxy');
  lifecycle.addStopRoute(server);
  const whenQuiet = lifecycle.watchRequests(server);

  const port = await listen(server, exposure.host, settings.gridProxyPort ?? Number(advertised?.port ?? 0));
  address.url = gridProxyUrl ?? urlOf(gridProxyHost ?? exposure.host, port, settings.ssl);
  logger.info(`The proxy listens at ${address.url}, for the grid at ${settings.gridUrl}.${exposure.note}`);

  return async () => {
    logger.info(`Draining: waiting up to ${settings.gracefulShutdownTimeout}ms for calls and downloads to end.`);
    const left = await whenQuiet(settings.gracefulShutdownTimeout);
    if (left > 0) logger.warn(`Requests that had not ended, and are cut: ${left}.`);
    await closeServer(server, left > 0 ? 0 : 2_000);
    downloads.abort();
    hub.close();
    await Promise.all([gridClient.close(), agentClient.close(), agents.close()]);
    await cache.close();
    logger.info('The proxy has stopped.');
  };
}
