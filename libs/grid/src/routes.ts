import fs from 'node:fs';
import { formatDisposition } from '@stride/file-transfer';
import { registration } from '@stride/protocol';
import type { FileVersion, Registration } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Server } from '@stride/service';
import type { TokenPool } from '@stride/tokens';
import type { ServedFiles } from './served-files.ts';

interface Parts {
  pool: TokenPool;
  files: ServedFiles;
  register: (message: Registration) => Promise<void>;
}

/** The `/grid` routes that agents and proxies call. */
export function addGridRoutes(server: Server, { pool, files, register }: Parts): void {
  server.post('/grid/register', async (request, reply) => {
    await register(parseMessage(registration, request.body));
    return reply.code(204).send();
  });

  server.get<{ Params: FileVersion }>('/grid/file/:fileId/:version', (request, reply) => {
    const file = files.find(request.params);
    if (!file) return reply.code(404).send({ error: 'There is no such file or version.' });
    return reply
      .type('application/octet-stream')
      .headers({ 'content-disposition': formatDisposition(file), 'content-length': fs.statSync(file.path).size })
      .send(fs.createReadStream(file.path));
  });

  server.route<{ Params: { id: string } }>({
    method: ['POST', 'DELETE'],
    url: '/grid/token/:id/maintenance',
    handler: async ({ params, method }, reply) =>
      (await pool.setMaintenance(params.id, method === 'POST'))
        ? reply.code(204).send()
        : reply.code(404).send({ error: 'There is no such token.' }),
  });
}
