import fs from 'node:fs';
import { formatDisposition } from '@stride/file-transfer';
import { StrideError } from '@stride/protocol';
import type { FileVersion } from '@stride/protocol';
import type { Reply, Server, WithId } from '@stride/service';
import { servedAsOf } from './file-ids.ts';
import type { Grid } from './grid.ts';

/** The `/grid` routes that agents and proxies call. As on Step's grid, an unknown id is a 500. */
export function addAgentRoutes(server: Server, grid: Grid): void {
  server.post('/grid/register', async (request, reply) => {
    await grid.register(String(request.body));
    return reply.code(204).send();
  });

  server.get<{ Params: FileVersion }>('/grid/file/:fileId/:version', ({ params }, reply) =>
    sendFile(reply, grid, params, formatDisposition(servedAsOf(params.fileId))),
  );

  server.post<WithId>('/grid/token/:id/maintenance', async ({ params }, reply) => {
    await grid.setMaintenance(params.id, true);
    return reply.code(204).send();
  });
}

export function sendFile(reply: Reply, grid: Grid, { fileId, version }: FileVersion, disposition: string): Reply {
  const file = grid.pathOf(version);
  if (!file) throw new StrideError('NO_SUCH_FILE', `There is no file ${fileId} of version ${version}.`);
  // Once it is open, a clean-up can no longer take it away.
  const fd = fs.openSync(file, 'r');
  return reply
    .type('application/octet-stream')
    .headers({ 'content-disposition': disposition, 'content-length': fs.fstatSync(fd).size })
    .send(fs.createReadStream(file, { fd }));
}
