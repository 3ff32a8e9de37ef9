import { createHash } from 'node:crypto';
import fs from 'node:fs';
import type { ServerResponse } from 'node:http';
import path from 'node:path';
import type { Lease } from '@stride/cache';
import { holdingBackEnd, readChunks, resumeOffset, sendFile, wrongChecksum } from '@stride/file-transfer';
import type { ServedAs } from '@stride/file-transfer';
import type { HotFiles } from './hot-files.ts';

export interface CachedFile extends ServedAs {
  size: number;
  sha256: string;
}

/** The name of the file in its cache entry. What the grid calls it is never used as a path. */
export const CONTENT = 'content';

/** The change time that each file had when it last passed its check. */
const checkedAt = new WeakMap<CachedFile, number>();

export function markChecked(meta: CachedFile, descriptor: number): void {
  checkedAt.set(meta, fs.fstatSync(descriptor).ctimeMs);
}

/** Sends an entry's file. If it is missing or has another size, the entry is discarded and this returns undefined. */
export function sendCachedFile(
  response: ServerResponse,
  lease: Lease<CachedFile>,
  hotFiles: HotFiles,
): Promise<void> | undefined {
  const { meta: head } = lease;
  const from = resumeOffset(response.req, head.size);
  const sent = hotFiles.with(head.sha256, (bytes) => sendFile(response, { head, from, chunks: bytes.subarray(from) }));
  if (sent) return sent;
  const file = path.join(lease.directory, CONTENT);
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (stats?.size !== head.size) {
    lease.discard();
    return undefined;
  }
  const isChecked = checkedAt.get(head) === stats.ctimeMs;
  if (isChecked) hotFiles.noteUse(head, file);
  const descriptor = fs.openSync(file, 'r');
  const stored = readChunks(descriptor, from, head.size);
  // Whoever resumes has the start, and checks the whole.
  const chunks = isChecked || from > 0 ? stored : holdingBackEnd(checking(stored, lease, descriptor));
  return sendFile(response, { head, from, chunks }).finally(() => fs.closeSync(descriptor));
}

/** Step's agents check nothing, so a file that a power cut or a stray write may have damaged is checked on its way. */
async function* checking(
  chunks: AsyncIterable<Buffer>,
  lease: Lease<CachedFile>,
  descriptor: number,
): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest('hex') === lease.meta.sha256) return markChecked(lease.meta, descriptor);
  lease.discard();
  throw wrongChecksum();
}
