import type { Exposure } from './exposure.ts';
import { gridKeyOf } from './jwt.ts';
import type { GridKey } from './jwt.ts';
import type { Logger } from './logger.ts';
import { createServer } from './server.ts';
import type { Server } from './server.ts';
import { tlsOf } from './tls.ts';

/** The server that agents register with: a controller's or a proxy's. */
export async function createGridServer(
  settings: Parameters<typeof gridKeyOf>[0] & Parameters<typeof tlsOf>[0],
  exposure: Exposure,
  logger: Logger,
): Promise<{ server: Server; key: GridKey | undefined }> {
  const key = gridKeyOf(settings);
  const tls = await tlsOf(settings);
  return { server: createServer({ logger, key, exposure, bodyLimit: { bytes: 32 * 2 ** 20 }, tls }), key };
}
