import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { plainName } from '@stride/file-transfer';
import { describeError, errorCode } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import { every, renameOver } from '@stride/system';
import type { WebSocket } from 'ws';
import * as z from 'zod';
import type { RunStore } from '../storage/run-store.ts';
import type { Quota } from './quota.ts';
import type { SharedSecrets } from './shared-secrets.ts';
import { UploadMasker } from './upload-masker.ts';

const message = z.discriminatedUnion('@', [
  z.object({
    '@': z.literal('StartUpload'),
    metadata: z.object({ filename: z.string().min(1), supportsLineAccess: z.boolean().nullish() }),
  }),
  z.object({ '@': z.literal('FinishUpload'), checksum: z.string() }),
]);

const PING_EVERY_MS = 25_000;
export const REFUSED = 1008;
const FAILED = 1011;

interface Receiving {
  file: string;
  descriptor: number;
  countsLines: boolean;
}

/** Receives one streamed upload into a run's attachments. It keeps the ending `.partial` unless it is completed. */
export function receiveUpload(
  socket: WebSocket,
  { store, id, quota, secrets }: { store: RunStore; id: string; quota: Quota; secrets: SharedSecrets },
): void {
  const hash = createHash('md5');
  const masker = new UploadMasker(secrets);
  let receiving: Receiving | undefined;
  let [size, lines, endsInNewline, isOver] = [0, 0, true, false];

  const onText = async (text: Buffer) => {
    const said = parseMessage(message, text);
    if (said['@'] === 'StartUpload' && !receiving) {
      quota.addUpload();
      const name = `upload-${randomBytes(4).toString('hex')}-${plainName(secrets.current().mask(said.metadata.filename)).slice(-100)}`;
      const file = store.path(id, 'attachments', name);
      receiving = {
        file,
        descriptor: fs.openSync(`${file}.partial`, 'wx'),
        countsLines: said.metadata.supportsLineAccess === true,
      };
      return { '@': 'ReadyForUpload', reference: { uri: `/rest/executions/${id}/attachments/${name}` } };
    }
    if (said['@'] !== 'FinishUpload' || !receiving) throw new Error(`${said['@']} came out of turn`);
    const checksum = hash.digest('hex');
    if (said.checksum !== checksum) throw new Error('The checksum does not match');
    isOver = true;
    // By name, since the socket may close meanwhile, and the descriptor with it.
    fs.appendFileSync(`${receiving.file}.partial`, await masker.finish());
    renameOver(`${receiving.file}.partial`, receiving.file);
    return {
      '@': 'UploadAcknowledged',
      size,
      numberOfLines: receiving.countsLines ? lines + Number(!endsInNewline) : null,
      checksum,
    };
  };

  const onBytes = (bytes: Buffer) => {
    if (!receiving) throw new Error('Bytes came before StartUpload');
    if (bytes.length === 0) return;
    quota.addBytes(bytes.length, size + bytes.length);
    // Writing before reading on is what keeps memory bounded.
    fs.writeFileSync(receiving.descriptor, masker.push(bytes));
    hash.update(bytes);
    size += bytes.length;
    for (let at = -1; receiving.countsLines && (at = bytes.indexOf('\n', at + 1)) >= 0;) lines++;
    endsInNewline = bytes.at(-1) === 0x0a;
  };

  const fail = (error: unknown) => {
    isOver = true;
    // A close frame has room for 123 bytes.
    const reason = describeError(error)
      .replace(/[^ -~]/g, '?')
      .slice(0, 123);
    socket.close(errorCode(error) === 'QUOTA_EXCEEDED' ? REFUSED : FAILED, reason);
  };

  socket.on('message', (data: Buffer, isBinary) => {
    try {
      if (isOver) return;
      if (isBinary) onBytes(data);
      else onText(data).then((answer) => socket.send(JSON.stringify(answer)), fail);
    } catch (error) {
      fail(error);
    }
  });
  const stopPinging = every(PING_EVERY_MS, () => (store.hasEnded(id) ? socket.terminate() : socket.ping()));
  socket.on('close', () => {
    stopPinging();
    if (receiving) fs.closeSync(receiving.descriptor);
  });
}
