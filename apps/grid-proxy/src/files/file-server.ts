import type { ServerResponse } from 'node:http';
import type { DiskCache, Shelf } from '@stride/cache';
import {
  cacheNameOf,
  holdingBackEnd,
  IncomingFile,
  RefusedDownload,
  resumeOffset,
  sendFile,
  takesTrailers,
  withRetries,
} from '@stride/file-transfer';
import type { DownloadSource, FileHead } from '@stride/file-transfer';
import { describeError, InputError } from '@stride/protocol';
import type { FileVersion } from '@stride/protocol';
import { answerItself } from '@stride/relay';
import type { Logger, Server } from '@stride/service';
import { sendCachedFile } from './cached-file.ts';
import type { CachedFile } from './cached-file.ts';
import type { HotFiles } from './hot-files.ts';
import { SharedDownload } from './shared-download.ts';
import type { ReadResult } from './shared-download.ts';

interface Parts {
  cache: DiskCache;
  hotFiles: HotFiles;
  source: DownloadSource;
  logger: Logger;
}

/** For this long after a file of known size found no room, it is passed through without a try. */
const SKIP_CACHE_MS = 30_000;
const MOST_REMEMBERED_SIZES = 10_000;

/** Serves `/grid/file`: from the cache, from a download that is under way, or else straight from the grid. */
export class FileServer {
  /** Each request has one of the first four outcomes. */
  readonly counts = { cached: 0, joined: 0, downloaded: 0, uncached: 0, failed: 0 };
  readonly #parts: Parts;
  readonly #shelf: Shelf<CachedFile>;
  readonly #downloads = new Map<string, Promise<SharedDownload>>();
  readonly #withoutRoom = new Set<string>();
  /** Of files that found no room and whose grid declares no size, so that their next download can ask for all of it. */
  readonly #sizes = new Map<string, number>();

  constructor(server: Server, parts: Parts) {
    this.#parts = parts;
    this.#shelf = parts.cache.shelf('relayed');
    server.get<{ Params: FileVersion }>('/grid/file/:fileId/:version', ({ params }, reply) => {
      const response = reply.hijack().raw;
      this.#serve(params, response).catch((error: unknown) => this.#onFailure(params, response, error));
    });
  }

  async #serve(wanted: FileVersion, response: ServerResponse): Promise<void> {
    const name = cacheNameOf(wanted);
    const lease = this.#shelf.find(name);
    try {
      const sent = lease && sendCachedFile(response, lease, this.#parts.hotFiles);
      if (sent) this.counts.cached++;
      if (sent) return await sent;
    } finally {
      lease?.release();
    }
    return this.#withoutRoom.has(name) ? this.#passThrough(wanted, response) : this.#follow(name, wanted, response);
  }

  async #follow(name: string, wanted: FileVersion, response: ServerResponse): Promise<void> {
    const running = this.#downloads.get(name);
    this.counts[running ? 'joined' : 'downloaded']++;
    const download = await (running ?? this.#start(name, wanted));
    const leave = download.join();
    const { head, storedBytes } = download;
    // Waiting for bytes that are yet to come would look like silence. Sent from the start, they are skipped.
    const from = head.size === undefined ? 0 : resumeOffset(response.req, Math.min(head.size, storedBytes + 1));
    const result: ReadResult = {};
    const chunks = holdingBackEnd(download.read(from, result));
    await sendFile(response, { head, from, chunks, lateChecksum: () => result.sha256 }).finally(leave);
    if (result.size === undefined || result.size === download.storedBytes) return;
    if (this.#sizes.size >= MOST_REMEMBERED_SIZES) this.#sizes.clear();
    this.#sizes.set(name, result.size);
  }

  #start(name: string, wanted: FileVersion): Promise<SharedDownload> {
    const knownSize = this.#sizes.get(name);
    const starting = this.#connect(wanted, 0).then(
      ({ incoming, head }) => new SharedDownload(this.#shelf, name, incoming, head, knownSize),
    );
    this.#downloads.set(name, starting);
    void starting
      .then(async ({ ended, head }) => {
        const outcome = await ended;
        if (outcome.kind !== 'no-room') return;
        this.#parts.logger.warn(`${head.name} is passed on without being cached: ${describeError(outcome.error)}`);
        if ((head.size ?? knownSize) === undefined) return;
        this.#withoutRoom.add(name);
        setTimeout(() => this.#withoutRoom.delete(name), SKIP_CACHE_MS).unref();
      })
      .catch(() => {})
      .finally(() => this.#downloads.delete(name));
    return starting;
  }

  async #passThrough(wanted: FileVersion, response: ServerResponse): Promise<void> {
    this.counts.uncached++;
    let from = resumeOffset(response.req);
    let { incoming, head } = await this.#connect(wanted, from);
    // Only a file of known size can be answered in part.
    if (from > 0 && from >= (head.size ?? 0)) {
      incoming.close();
      ({ incoming, head } = await this.#connect(wanted, (from = 0)));
    }
    await sendFile(response, { head, from, chunks: holdingBackEnd(incoming), lateChecksum: () => incoming.sha256 });
  }

  #connect(wanted: FileVersion, from: number): Promise<{ incoming: IncomingFile; head: FileHead }> {
    const { source } = this.#parts;
    return withRetries(source, wanted, async () => {
      const incoming = new IncomingFile(source, wanted, from);
      const head = await incoming.connect();
      if (head.name) return { incoming, head };
      incoming.close();
      throw new Error("the answer names no file, so it is some other server's page");
    });
  }

  #onFailure({ fileId, version }: FileVersion, response: ServerResponse, error: unknown): void {
    this.counts.failed++;
    const message = describeError(error);
    this.#parts.logger.warn(`File ${JSON.stringify(fileId)} version ${JSON.stringify(version)} failed: ${message}`);
    const refusal = error instanceof Error && error.cause instanceof RefusedDownload ? error.cause : undefined;
    if (refusal || error instanceof InputError) answerItself(response, refusal?.status ?? 400, message);
    else if (takesTrailers(response.req)) answerItself(response, 503, message, { wasDelivered: false });
    // Step's agents try again after a cut, and never after a status.
    else response.destroy();
  }
}
