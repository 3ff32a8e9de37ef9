import fs from 'node:fs';
import { errorCode, UPLOAD_PATH } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Server } from '@stride/service';
import { WebSocketServer } from 'ws';
import * as z from 'zod';
import type { ControllerSettings } from '../settings.ts';
import type { DataDirectory } from '../storage/data-directory.ts';
import type { RunStore } from '../storage/run-store.ts';
import { splitBinaryMessages } from './fragments.ts';
import { runOfContext } from './live-context.ts';
import { Quota } from './quota.ts';
import { receiveUpload, REFUSED } from './upload.ts';

interface Parts {
  settings: ControllerSettings;
  data: DataDirectory;
  store: RunStore;
}

const items = z.array(z.looseObject({ name: z.string() }));
const MAX_FRAME_BYTES = 16 * 2 ** 20;
const MAX_QUOTAS = 1_000;
const UNKNOWN_CONTEXT = 'The context is unknown, or its execution has ended.';

/** Receives what keywords send while they run. It may reach any replica. */
export function addLiveRoutes(server: Server, { settings, data, store }: Parts): void {
  // Only to spare reading a ledger from its start each time.
  const quotas = new Map<string, Quota>();
  const quotaOf = (id: string) => {
    if (quotas.size >= MAX_QUOTAS) quotas.clear();
    const quota = quotas.get(id) ?? new Quota(settings.quotas, store, id);
    quotas.set(id, quota);
    return quota;
  };

  for (const kind of ['measures', 'metrics']) {
    server.post<{ Params: { context: string } }>(
      `/rest/live-reporting/:context/${kind}`,
      { config: { open: true } },
      ({ params, body }, reply) => {
        const run = runOfContext(store, params.context);
        if (!run) return reply.code(404).send({ error: UNKNOWN_CONTEXT });
        const lines = parseMessage(items, body)
          .map((item) => `${JSON.stringify(item)}\n`)
          .join('');
        try {
          quotaOf(run.id).addBytes(Buffer.byteLength(lines));
        } catch (error) {
          if (errorCode(error) !== 'QUOTA_EXCEEDED' || !(error instanceof Error)) throw error;
          return reply.code(413).send({ error: error.message });
        }
        fs.appendFileSync(store.path(run.id, `${kind}-${data.replicaId}.jsonl`), lines);
        return reply.code(204).send();
      },
    );
  }

  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES, clientTracking: false });
  server.upgradeRoute(UPLOAD_PATH, {
    isOpen: true,
    handle: ({ request, connection, head, query }) =>
      sockets.handleUpgrade(request, connection, head, (socket) => {
        connection.prependListener('data', splitBinaryMessages());
        socket.on('error', () => {});
        const run = runOfContext(store, query.get('streamingUploadContextId') ?? '');
        if (run) receiveUpload(socket, { store, id: run.id, quota: quotaOf(run.id) });
        else socket.close(REFUSED, UNKNOWN_CONTEXT);
      }),
  });
}
