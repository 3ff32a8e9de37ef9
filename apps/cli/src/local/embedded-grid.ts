import { randomBytes } from 'node:crypto';
import { DiskCache } from '@stride/cache';
import { Grid, ServedFiles } from '@stride/grid';
import { closeServer, createLogger, createServer, GridKey, listen, PeerClient } from '@stride/service';
import { MemoryTokenStore } from '@stride/tokens';

export interface EmbeddedGrid {
  grid: Grid;
  files: ServedFiles;
  client: PeerClient;
  url: string;
  secret: string;
  close(): Promise<void>;
}

interface Options {
  cacheDirectory: string;
  keepForMs: number;
  maxCacheMb: number;
  /** Undefined keeps the grid quiet. */
  log: ((line: string) => void) | undefined;
}

/** The controller's grid inside the command: in memory, on loopback, with a secret that lasts for this run. */
export async function startEmbeddedGrid({
  cacheDirectory,
  keepForMs,
  maxCacheMb,
  log,
}: Options): Promise<EmbeddedGrid> {
  const logger = createLogger({ level: log ? 'info' : 'silent', format: 'text' }, (line) => log?.(line.trimEnd()));
  const secret = randomBytes(32).toString('base64');
  const key = new GridKey(secret);
  const cache = await DiskCache.open({
    directory: cacheDirectory,
    timeToLiveMs: () => keepForMs,
    sweepEveryMs: keepForMs,
    maxBytes: maxCacheMb * 2 ** 20,
    minFreeBytes: 0,
    onError: (err) => logger.warn({ err }, 'The cache could not be tidied.'),
  });
  const server = createServer({ logger, key, bodyLimit: { bytes: 16 * 2 ** 20 } });
  const client = new PeerClient(key, 30_000);
  const files = new ServedFiles(cache);
  // This process holds every lease and watches its one agent itself, so neither need ever run out.
  const lifetimes = { agentTtlMs: keepForMs, leaseMs: keepForMs };
  const grid = new Grid({
    server,
    client,
    logger,
    store: new MemoryTokenStore(),
    ...lifetimes,
    pathOf: (version) => files.pathOf(version),
  });
  const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
  logger.info(`The grid listens at ${url}.`);
  const close = async () => {
    grid.close();
    files.close();
    await Promise.all([closeServer(server, 0), client.close(), cache.close()]);
  };
  return { grid, files, client, url, secret, close };
}
