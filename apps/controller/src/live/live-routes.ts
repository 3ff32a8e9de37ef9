import fs from 'node:fs';
import { errorCode, UPLOAD_PATH } from '@stride/protocol';
import type { JsonValue } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Server } from '@stride/service';
import { WebSocketServer } from 'ws';
import * as z from 'zod';
import type { ControllerSettings } from '../settings.ts';
import type { DataDirectory } from '../storage/data-directory.ts';
import type { RunRecord, RunStore } from '../storage/run-store.ts';
import { splitBinaryMessages } from './fragments.ts';
import { runOfContext } from './live-context.ts';
import { Quota } from './quota.ts';
import { SharedSecrets } from './shared-secrets.ts';
import { receiveUpload, REFUSED } from './upload.ts';

interface Parts {
  settings: ControllerSettings;
  data: DataDirectory;
  store: RunStore;
}

const items = z.array(z.object({ name: z.string() }).catchall(z.custom<JsonValue>()));
const MAX_FRAME_BYTES = 16 * 2 ** 20;
const MAX_REMEMBERED = 1_000;
const UNKNOWN_CONTEXT = 'The context is unknown, or its execution has ended.';

/** Receives what keywords send while they run. It may reach any replica. */
export function addLiveRoutes(server: Server, { settings, data, store }: Parts): void {
  // Only to spare reading a run's files from their start each time.
  const remembered = new Map<string, { quota: Quota; secrets: SharedSecrets }>();
  const stateOf = (run: RunRecord) => {
    const known = remembered.get(run.id);
    if (known) return known;
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    // A run's protected values can be many, so they are not kept for long after it.
    for (const id of remembered.keys()) if (store.hasEnded(id)) remembered.delete(id);
    const state = { quota: new Quota(settings.quotas, store, run.id), secrets: new SharedSecrets(data, run) };
    remembered.set(run.id, state);
    return state;
  };

  for (const kind of ['measures', 'metrics']) {
    server.post<{ Params: { context: string } }>(
      `/rest/live-reporting/:context/${kind}`,
      { config: { open: true } },
      ({ params, body }, reply) => {
        const run = runOfContext(store, params.context);
        if (!run) return reply.code(404).send({ error: UNKNOWN_CONTEXT });
        const { quota, secrets } = stateOf(run);
        const known = secrets.current();
        // The numbers at the top are times, which must stay numbers.
        const masked = ([key, value]: [string, JsonValue]) => [
          key,
          typeof value === 'number' ? value : known.maskJson(value),
        ];
        const lines = parseMessage(items, body)
          .map((item) => `${JSON.stringify(Object.fromEntries(Object.entries(item).map(masked)))}\n`)
          .join('');
        try {
          quota.addBytes(Buffer.byteLength(lines));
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
        if (run) receiveUpload(socket, { store, id: run.id, ...stateOf(run) });
        else socket.close(REFUSED, UNKNOWN_CONTEXT);
      }),
  });
}
