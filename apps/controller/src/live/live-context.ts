import { timingSafeEqual } from 'node:crypto';
import { LIVE_URL, UPLOAD_PATH } from '@stride/protocol';
import { sha256 } from '@stride/system';
import type { RunRecord, RunStore } from '../storage/run-store.ts';

/** The properties that switch a keyword's live reporting on. */
export function liveProperties(controllerUrl: string, { id, liveKey }: RunRecord): Record<string, string> {
  return {
    [LIVE_URL]: controllerUrl,
    '$liveReporting.contextId': `${id}-${liveKey}`,
    '$liveReporting.streaming.websocket.upload.path': UPLOAD_PATH,
    streamingUploadContextId: `${id}-${liveKey}`,
  };
}

/** Live data comes without credentials. Its context id cannot be guessed, and is good only while its run lasts. */
export function runOfContext(store: RunStore, contextId: string): RunRecord | undefined {
  const [id = '', key = ''] = contextId.split('-');
  const record = store.record(id);
  const isRight = record && timingSafeEqual(Buffer.from(sha256(key)), Buffer.from(sha256(record.liveKey)));
  return isRight && !store.hasEnded(id) ? record : undefined;
}
