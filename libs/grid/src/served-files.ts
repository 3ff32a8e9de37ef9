import fs from 'node:fs';
import path from 'node:path';
import type { DiskCache, Lease, Shelf } from '@stride/cache';
import { listForZip, saveStream, zipTree } from '@stride/file-transfer';
import type { ServedAs } from '@stride/file-transfer';
import type { FileVersion } from '@stride/protocol';
import { fingerprint, sha256 } from '@stride/system';

const CONTENT = 'content';
/** A file written again within one tick of the clock keeps its change time, so a fresh one proves nothing. */
const SETTLED_AFTER_MS = 2_000;

interface Served extends ServedAs {
  lease: Lease<{ sha256: string }>;
}

/** The snapshots that agents download. A version is the hash of its bytes, so unchanged content travels once. */
export class ServedFiles {
  readonly #shelf: Shelf<{ sha256: string }>;
  readonly #served = new Map<string, Served>();

  constructor(cache: DiskCache) {
    this.#shelf = cache.shelf('snapshot');
  }

  /** Snapshots a file, or a directory as a zip without what `skip` leaves out, and serves it until `close`. */
  async add(source: string, skip: (relativePath: string) => boolean): Promise<FileVersion> {
    const stats = fs.statSync(source);
    const isDirectory = stats.isDirectory();
    const entries = isDirectory
      ? await listForZip(source, skip)
      : [{ path: '', kind: 'file' as const, mode: stats.mode, size: stats.size, changedMs: stats.ctimeMs }];
    // An unchanged tree is recognised by its listing, without reading a file.
    const isSettled = entries.every(({ changedMs }) => Date.now() - changedMs > SETTLED_AFTER_MS);
    const listing = sha256(
      source + fingerprint(entries) + (isSettled ? '' : performance.timeOrigin + performance.now()),
    );
    const lease = await this.#shelf.acquire(listing, async (directory) => {
      const file = path.join(directory, CONTENT);
      const hash = await (isDirectory ? zipTree(source, entries, file) : saveStream(fs.createReadStream(source), file));
      return { meta: { sha256: hash }, contentName: hash };
    });

    const name = path.basename(source) + (isDirectory ? '.zip' : '');
    const file = { fileId: sha256(name).slice(0, 16), version: lease.meta.sha256 };
    this.#served.get(keyOf(file))?.lease.release();
    this.#served.set(keyOf(file), { name, isDirectory, lease });
    return file;
  }

  find(file: FileVersion): (ServedAs & { path: string }) | undefined {
    const served = this.#served.get(keyOf(file));
    return served && { ...served, path: path.join(served.lease.directory, CONTENT) };
  }

  close(): void {
    for (const { lease } of this.#served.values()) lease.release();
    this.#served.clear();
  }
}

function keyOf({ fileId, version }: FileVersion): string {
  return `${fileId}/${version}`;
}
