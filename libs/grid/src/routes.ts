import fs from 'node:fs';
import { headOf, readChunks, resumeOffset, sendFile } from '@stride/file-transfer';
import { CACHE_USE_HEADER, StrideError } from '@stride/protocol';
import type { FileVersion } from '@stride/protocol';
import type { Reply, Server, WithId } from '@stride/service';
import type { Grid } from './grid.ts';

/** The `/grid` routes that agents and proxies call. As on Step's grid, an unknown id is a 500. */
export function addAgentRoutes(server: Server, grid: Grid): void {
  server.post('/grid/register', async (request, reply) => {
    await grid.register(String(request.body), request.headers[CACHE_USE_HEADER]);
    return reply.code(204).send();
  });

  server.get<{ Params: FileVersion }>('/grid/file/:fileId/:version', ({ params }, reply) =>
    serveFile(reply, grid, params),
  );

  server.post<WithId>('/grid/token/:id/maintenance', async ({ params }, reply) => {
    await grid.setMaintenance(params.id, true);
    return reply.code(204).send();
  });
}

export async function serveFile(reply: Reply, grid: Grid, wanted: FileVersion, disposition?: string): Promise<void> {
  const file = grid.pathOf(wanted.version);
  if (!file) throw new StrideError('NO_SUCH_FILE', `There is no file ${wanted.fileId} of version ${wanted.version}.`);
  // Once it is open, a clean-up can no longer take it away.
  const descriptor = fs.openSync(file, 'r');
  try {
    const head = { ...headOf(wanted), size: fs.fstatSync(descriptor).size };
    const from = resumeOffset(reply.request.raw, head.size);
    await sendFile(reply.hijack().raw, { head, from, disposition, chunks: readChunks(descriptor, from, head.size) });
  } finally {
    fs.closeSync(descriptor);
  }
}
