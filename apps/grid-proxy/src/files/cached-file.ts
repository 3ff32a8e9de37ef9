import { createHash } from 'node:crypto';
import fs from 'node:fs';
import type { ServerResponse } from 'node:http';
import path from 'node:path';
import type { Lease } from '@stride/cache';
import { holdingBackEnd, readChunks, resumeOffset, sendFile, wrongChecksum } from '@stride/file-transfer';
import type { ServedAs } from '@stride/file-transfer';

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

/** Opens an entry's file. One that is missing or has another size is discarded. */
export function openCachedFile(lease: Lease<CachedFile>): { descriptor: number; isChecked: boolean } | undefined {
  const file = path.join(lease.directory, CONTENT);
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (stats?.size === lease.meta.size)
    return { descriptor: fs.openSync(file, 'r'), isChecked: checkedAt.get(lease.meta) === stats.ctimeMs };
  lease.discard();
  return undefined;
}

/** Step's agents check nothing, so a file that a power cut or a stray write may have damaged is checked on its way. */
export async function sendCachedFile(
  response: ServerResponse,
  lease: Lease<CachedFile>,
  { descriptor, isChecked }: { descriptor: number; isChecked: boolean },
): Promise<void> {
  const { meta: head } = lease;
  const from = resumeOffset(response.req, head.size);
  const chunks = readChunks(descriptor, from, head.size);
  async function* checking() {
    const hash = createHash('sha256');
    for await (const chunk of chunks) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest('hex') === head.sha256) return markChecked(head, descriptor);
    lease.discard();
    throw wrongChecksum();
  }
  try {
    // Whoever resumes has the start, and checks the whole.
    await sendFile(response, { head, from, chunks: isChecked || from > 0 ? chunks : holdingBackEnd(checking()) });
  } finally {
    fs.closeSync(descriptor);
  }
}
