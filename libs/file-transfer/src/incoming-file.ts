import { createHash } from 'node:crypto';
import type { Hash } from 'node:crypto';
import { describeError, errorCode, InputError, NOT_DELIVERED_HEADER, StrideError } from '@stride/protocol';
import type { FileVersion } from '@stride/protocol';
import type { PeerClient, StreamedReply } from '@stride/service';
import { isDiskFull, noteGarbage, pause } from '@stride/system';
import { CHECKSUM_FIELD, parseChecksum, wrongChecksum } from './checksum.ts';
import { parseDisposition } from './content-disposition.ts';
import type { ServedAs } from './content-disposition.ts';

export interface DownloadSource {
  client: PeerClient;
  /** The base URL of the grid or proxy. */
  url: string;
  /** The longest silence, not a limit on the whole download. */
  readTimeoutMs: number;
  maxRetries: number;
  retryDelayMs: number;
  signal: AbortSignal;
}

/** What is known of a file before its bytes. Step gives no checksum, and often no size. */
export interface FileHead extends ServedAs {
  size: number | undefined;
  sha256: string | undefined;
}

/** The grid's own answer that it will not serve a file. */
export class RefusedDownload extends StrideError {
  readonly status: number;

  constructor(status: number) {
    super('BAD_STATUS', `the grid answered HTTP ${status}`);
    this.status = status;
  }
}

/** One file on its way from a grid or proxy. From one of ours it goes on after a cut, and is checked at its end. */
export class IncomingFile {
  /** Known once the last byte has been read. */
  sha256: string | undefined;
  readonly #source: DownloadSource;
  readonly #wanted: FileVersion;
  #offset: number;
  /** Of all bytes before the offset. Whoever starts in the middle of a file has to check it. */
  #hash: Hash | undefined;
  #open: { reply: StreamedReply; chunks: AsyncIterator<Buffer> } | undefined;
  #canResume = true;
  /** Of what an answer repeats, because its server does not take ranges. */
  #repeated: { bytesLeft: number; hash: Hash } | undefined;

  constructor(source: DownloadSource, wanted: FileVersion, offset = 0) {
    // Servers and proxies resolve these two as path steps, however they are encoded.
    const dots = [wanted.fileId, wanted.version].find((id) => id === '.' || id === '..');
    if (dots) throw new InputError('BAD_FILE_ID', `'${dots}' cannot be a file id or version.`);
    this.#source = source;
    this.#wanted = wanted;
    this.#offset = offset;
    this.#hash = offset === 0 ? createHash('sha256') : undefined;
  }

  /** That of the next byte, and in the end the file's size. */
  get offset(): number {
    return this.#offset;
  }

  /** Asks for the file, once. */
  async connect(): Promise<FileHead> {
    const { client, url: peer, signal, readTimeoutMs } = this.#source;
    const path = `/grid/file/${encodeURIComponent(this.#wanted.fileId)}/${encodeURIComponent(this.#wanted.version)}`;
    const headers = { te: 'trailers', ...(this.#offset > 0 && { range: `bytes=${this.#offset}-` }) };
    const reply = await client.open({ method: 'GET', peer, path, headers, signal }, readTimeoutMs);
    const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(String(reply.headers['content-range']));
    const isResumed = reply.statusCode === 206 && Number(range?.[1]) === this.#offset;
    if (reply.statusCode !== 200 && !isResumed) {
      if (reply.headers[NOT_DELIVERED_HEADER]) throw new Error(await reply.body.text());
      void reply.body.dump();
      throw new RefusedDownload(reply.statusCode);
    }
    // The error is met again by whoever reads the body.
    reply.body.on('error', () => {});
    this.#open = { reply, chunks: reply.body[Symbol.asyncIterator]() };
    this.#canResume = reply.headers['accept-ranges'] === 'bytes';
    this.#repeated = isResumed || !this.#offset ? undefined : { bytesLeft: this.#offset, hash: createHash('sha256') };
    const size = Number(isResumed ? range?.[2] : reply.headers['content-length']);
    return {
      ...parseDisposition(String(reply.headers['content-disposition'] ?? '')),
      size: Number.isNaN(size) ? undefined : size,
      sha256: parseChecksum(reply.headers[CHECKSUM_FIELD]),
    };
  }

  /** The next bytes, or undefined at the end of a file that has passed its check. */
  async read(): Promise<Buffer | undefined> {
    // Only tries that bring nothing count, so a large file gets over a link that is often cut.
    for (let retries = 0; ; retries++) {
      try {
        return await this.#readOnce();
      } catch (error) {
        this.close();
        const { maxRetries, retryDelayMs, signal } = this.#source;
        if (error instanceof StrideError || !this.#canResume || retries >= maxRetries || signal.aborted) throw error;
        if (retries > 0) await pause(retryDelayMs, signal);
      }
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    try {
      for (let chunk; (chunk = await this.read());) yield chunk;
    } finally {
      this.close();
    }
  }

  /** A second download that goes on from where this one is now. */
  fork(): IncomingFile {
    const copy = new IncomingFile(this.#source, this.#wanted, this.#offset);
    copy.#hash = this.#hash?.copy();
    return copy;
  }

  close(): void {
    this.#open?.reply.body.destroy();
    this.#open = undefined;
  }

  async #readOnce(): Promise<Buffer | undefined> {
    while (this.sha256 === undefined) {
      if (!this.#open) await this.connect();
      const next = await this.#open?.chunks.next();
      if (!next || next.done) {
        this.#check();
        break;
      }
      const chunk = this.#withoutRepeated(next.value);
      this.#hash?.update(chunk);
      this.#offset += chunk.length;
      noteGarbage(next.value.length);
      if (chunk.length > 0) return chunk;
    }
    return undefined;
  }

  #withoutRepeated(chunk: Buffer): Buffer {
    const repeated = this.#repeated;
    if (!repeated) return chunk;
    const count = Math.min(repeated.bytesLeft, chunk.length);
    repeated.hash.update(chunk.subarray(0, count));
    repeated.bytesLeft -= count;
    if (repeated.bytesLeft === 0) {
      if (this.#hash && !this.#hash.digest().equals(repeated.hash.copy().digest())) throw wrongChecksum();
      [this.#hash, this.#repeated] = [repeated.hash, undefined];
    }
    return chunk.subarray(count);
  }

  #check(): void {
    const { headers, trailers } = this.#open?.reply ?? {};
    const declared = parseChecksum(headers?.[CHECKSUM_FIELD] ?? trailers?.[CHECKSUM_FIELD]);
    const actual = this.#hash?.copy().digest('hex') ?? declared;
    if (this.#repeated || (declared !== undefined && declared !== actual)) throw wrongChecksum();
    this.sha256 = actual ?? '';
  }
}

/** Runs `attempt` again after a network error or damaged content. A refusal and a full disk are not retried. */
export async function withRetries<Result>(
  source: DownloadSource,
  { fileId, version }: FileVersion,
  attempt: () => Promise<Result>,
): Promise<Result> {
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (cause) {
      if (isDiskFull(cause) || errorCode(cause) === 'BAD_FILE_ID') throw cause;
      if (cause instanceof RefusedDownload || count > source.maxRetries || source.signal.aborted) {
        const what = `file ${fileId} version ${version} from ${source.url}`;
        const attempts = count === 1 ? '1 attempt' : `${count} attempts`;
        const message = `Could not download ${what} in ${attempts}: ${describeCause(cause, source)}`;
        throw new StrideError('DOWNLOAD_FAILED', message.replace(/\.?$/, '.'), { cause });
      }
      await pause(source.retryDelayMs, source.signal);
    }
  }
}

function describeCause(cause: unknown, { readTimeoutMs }: DownloadSource): string {
  const wasSilent = ['UND_ERR_HEADERS_TIMEOUT', 'UND_ERR_BODY_TIMEOUT'].includes(errorCode(cause) ?? '');
  return wasSilent ? `no data came for ${readTimeoutMs} ms (gridReadTimeout)` : describeError(cause);
}
