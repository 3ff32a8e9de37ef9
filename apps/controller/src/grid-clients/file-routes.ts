import type { SharedFiles } from '@stride/cache';
import { cacheNameOf, fileIdOf, headOf, saveStream } from '@stride/file-transfer';
import { serveFile } from '@stride/grid';
import type { Grid } from '@stride/grid';
import { InputError, StrideError } from '@stride/protocol';
import { parseMessage, readParts } from '@stride/service';
import type { Server } from '@stride/service';
import { sha256 } from '@stride/system';
import * as z from 'zod';

const fileVersion = z.object({ fileId: z.string(), version: z.string() });

/** The `/grid` file routes that Step's remote Java clients call. */
export function addClientFileRoutes(server: Server, grid: Grid, files: SharedFiles): void {
  server.post<{ Querystring: { type?: string; cleanable?: string } }>('/grid/file/register', async (request) => {
    const isDirectory = request.query.type === 'dir';
    const versionId = { fileId: '', version: '' };
    const save = async (file: string) => {
      await readParts(request, async ({ name, content }) => {
        const servedAs = { name: isDirectory ? name.replace(/(\.zip)?$/, '.zip') : name, isDirectory };
        versionId.fileId = fileIdOf(servedAs, '', await saveStream(content, file));
      });
      if (!versionId.fileId) throw new InputError('BAD_MESSAGE', "The request has no part 'file'.");
      // Unregistering it must not take away a run's snapshot of the same bytes.
      versionId.version = sha256(versionId.fileId);
      return { name: versionId.version, alias: cacheNameOf(versionId) };
    };
    const added = await files.add(save, request.query.cleanable === 'false');
    added.release();
    return { file: headOf(versionId).name, versionId, directory: isDirectory };
  });

  server.post('/grid/file/content', (request, reply) => {
    const file = parseMessage(fileVersion, request.body);
    return serveFile(reply, grid, file, `attachment; filename="${headOf(file).name}"`);
  });

  server.post('/grid/file/unregister', (request, reply) => {
    const { fileId, version } = parseMessage(fileVersion, request.body);
    if (!files.remove(version))
      throw new StrideError('NO_SUCH_FILE', `There is no file ${fileId} of version ${version}.`);
    return reply.code(204).send();
  });

  // A registered file lives by its last use, so there is nothing to count down.
  server.post('/grid/file/release', (_request, reply) => reply.code(204).send());
}
