import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import type { FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { errorCode, isObject } from '@stride/protocol';
import { deferred, pause, settlesWithin } from '@stride/system';
import WebSocket from 'ws';
import type { Upload, UploadOptions, UploadResult } from '../api.ts';

const CHUNK_BYTES = 64 * 1024;
const POLL_MS = 100;
const ANSWER_WITHIN_MS = 60_000;
const QUOTA_REFUSAL = 'QuotaExceededException: ';

/** Streams one file to the controller as it grows, one chunk in memory at a time. */
export class FileUpload implements Upload {
  reference: Upload['reference'] = null;
  /** Resolves when the upload has ended, in whatever way. */
  readonly ended: Promise<unknown>;
  readonly #result: Promise<UploadResult>;
  readonly #completing = new AbortController();
  /** Never resolves; every wait races it. */
  readonly #failure = deferred<never>();

  constructor(url: string | undefined, file: string, options: UploadOptions & { isText: boolean }) {
    const { isText, filename = path.basename(file) } = options;
    // Step refuses a `; charset` suffix.
    const mimeType = options.mimeType?.split(';')[0]?.trim() ?? (isText ? 'text/plain' : 'application/octet-stream');
    this.#result = url
      ? this.#transfer(url, path.resolve(file), { filename, mimeType, supportsLineAccess: isText })
      : Promise.resolve({ transferStatus: 'DISABLED', size: 0, numberOfLines: null, reference: null });
    this.ended = this.#result.catch(() => {});
    this.#failure.promise.catch(() => {});
  }

  complete(): Promise<UploadResult> {
    this.#completing.abort();
    return this.#result;
  }

  cancel(reason = 'The upload was cancelled.'): void {
    this.#failure.reject(new Error(reason));
  }

  /** An upload whose `complete` was called but not awaited is still finished. */
  closeWithCall(): Promise<unknown> {
    if (!this.#completing.signal.aborted) this.cancel('The keyword ended before completing the upload.');
    return this.ended;
  }

  async #transfer(url: string, file: string, metadata: object): Promise<UploadResult> {
    const socket = new WebSocket(url, { perMessageDeflate: false, handshakeTimeout: ANSWER_WITHIN_MS });
    const closed = new Promise((resolve) => socket.once('close', resolve));
    socket.on('error', (error) => this.#failure.reject(error));
    socket.on('close', (code, reason) => this.#failure.reject(refusal(code, reason.toString())));
    try {
      await this.#unlessFailed(once(socket, 'open'));
      const { reference } = await this.#exchange(socket, { '@': 'StartUpload', metadata }, 'ReadyForUpload');
      this.reference = isObject(reference) ? { uri: String(reference.uri) } : null;
      const checksum = await this.#sendFile(socket, file);
      const answer = await this.#exchange(socket, { '@': 'FinishUpload', checksum }, 'UploadAcknowledged');
      if (answer.checksum !== checksum) throw new Error('The controller received other bytes than were sent.');
      // Step marks an upload as failed after any other ending.
      socket.close(1000, 'Upload completed');
      const lines = answer.numberOfLines ?? answer.numberOflines;
      const numberOfLines = typeof lines === 'number' ? lines : null;
      return { transferStatus: 'COMPLETED', size: Number(answer.size), numberOfLines, reference: this.reference };
    } catch (error) {
      socket.close(1011, 'Upload cancelled');
      throw error;
    } finally {
      if (!(await settlesWithin(closed, 1_000))) socket.terminate();
    }
  }

  async #exchange(socket: WebSocket, message: object, expected: string): Promise<Record<string, unknown>> {
    const answered = this.#unlessFailed(once(socket, 'message'));
    socket.send(JSON.stringify(message));
    if (!(await settlesWithin(answered, ANSWER_WITHIN_MS))) throw new Error(`The controller did not send ${expected}.`);
    const answer: unknown = JSON.parse(String((await answered)[0]));
    if (!isObject(answer) || answer['@'] !== expected) throw new Error(`The controller did not send ${expected}.`);
    return answer;
  }

  /** The whole file is one binary message, in fragments. Resolves to its MD5. */
  async #sendFile(socket: WebSocket, file: string): Promise<string> {
    const hash = createHash('md5');
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    // A failed send is followed by a close frame or an error, which says more.
    const send = (data: Buffer, fin: boolean) =>
      this.#unlessFailed(new Promise<void>((resolve) => socket.send(data, { fin }, (error) => error || resolve())));
    let handle: FileHandle | undefined;
    try {
      for (;;) {
        const isLastRound = this.#completing.signal.aborted;
        handle ??= await open(file).catch((error: unknown) => {
          if (isLastRound || errorCode(error) !== 'ENOENT') throw error;
          return undefined;
        });
        const { bytesRead } = (await handle?.read(buffer, 0, CHUNK_BYTES, null)) ?? { bytesRead: 0 };
        if (bytesRead === 0 && isLastRound) break;
        hash.update(buffer.subarray(0, bytesRead));
        if (bytesRead > 0) await send(buffer.subarray(0, bytesRead), false);
        else await this.#unlessFailed(pause(POLL_MS, this.#completing.signal));
      }
    } finally {
      await handle?.close();
    }
    await send(Buffer.alloc(0), true);
    return hash.digest('hex');
  }

  #unlessFailed<Value>(wait: Promise<Value>): Promise<Value> {
    return Promise.race([this.#failure.promise, wait]);
  }
}

function refusal(code: number, reason: string): Error {
  if (!reason.startsWith(QUOTA_REFUSAL)) return new Error(`The controller closed the upload: ${reason || code}`);
  return Object.assign(new Error(reason.slice(QUOTA_REFUSAL.length)), { name: 'QuotaExceededError' });
}
