import fs from 'node:fs';
import path from 'node:path';
import type { DiskCache, Lease, Shelf } from '@stride/cache';
import { fileIdOf, listForZip, saveStream, zipTree } from '@stride/file-transfer';
import type { FileVersion } from '@stride/protocol';
import { fingerprint, sha256 } from '@stride/system';
import type { TreeEntry } from '@stride/system';

/** A keyword project as agents get it: a file as it is, or a directory as a zip. */
export interface Snapshot {
  fileId: string;
  entries: TreeEntry[];
  /** Resolves to the hash of what it wrote, which is the version. */
  write: (file: string) => Promise<string>;
}

export async function snapshotOf(
  source: string,
  packageName: string,
  skip: (relativePath: string) => boolean,
): Promise<Snapshot> {
  const stats = fs.statSync(source);
  const isDirectory = stats.isDirectory();
  const entries = isDirectory
    ? await listForZip(source, skip)
    : [{ path: '', kind: 'file' as const, mode: stats.mode, size: stats.size, changedMs: stats.ctimeMs }];
  return {
    fileId: fileIdOf({ name: path.basename(source) + (isDirectory ? '.zip' : ''), isDirectory }, packageName),
    entries,
    write: (file) => (isDirectory ? zipTree(source, entries, file) : saveStream(fs.createReadStream(source), file)),
  };
}

const CONTENT = 'content';
/** A file written again within one tick of the clock keeps its change time, so a fresh one proves nothing. */
const SETTLED_AFTER_MS = 2_000;

/** The snapshots of a local run, kept in a cache for the next run. */
export class ServedFiles {
  readonly #shelf: Shelf<{ sha256: string }>;
  readonly #served = new Map<string, Lease<unknown>>();

  constructor(cache: DiskCache) {
    this.#shelf = cache.shelf('snapshot');
  }

  /** Snapshots a project without what `skip` leaves out, and serves it until `close`. */
  async add(source: string, skip: (relativePath: string) => boolean): Promise<FileVersion> {
    const { fileId, entries, write } = await snapshotOf(source, '', skip);
    // An unchanged tree is recognised by its listing, without reading a file.
    const isSettled = entries.every(({ changedMs }) => Date.now() - changedMs > SETTLED_AFTER_MS);
    const listing = sha256(
      source + fingerprint(entries) + (isSettled ? '' : performance.timeOrigin + performance.now()),
    );
    const lease = await this.#shelf.acquire(listing, async (directory) => {
      const hash = await write(path.join(directory, CONTENT));
      return { meta: { sha256: hash }, contentName: hash };
    });
    const version = lease.meta.sha256;
    this.#served.get(version)?.release();
    this.#served.set(version, lease);
    return { fileId, version };
  }

  pathOf(version: string): string | undefined {
    const lease = this.#served.get(version);
    return lease && path.join(lease.directory, CONTENT);
  }

  close(): void {
    for (const lease of this.#served.values()) lease.release();
    this.#served.clear();
  }
}
