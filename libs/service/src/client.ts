import { errorCode, StrideError } from '@stride/protocol';
import { after } from '@stride/system';
import type { Agent, Dispatcher } from 'undici';
import { createDispatcher } from './dispatcher.ts';
import type { GridKey } from './jwt.ts';

export interface PeerRequest {
  method: 'GET' | 'POST' | 'DELETE';
  /** A base URL without a trailing slash. It may have a path, as an agent behind a proxy has. */
  peer: string;
  /** Sent as it is, so its segments must be encoded already. */
  path: string;
  json?: string | undefined;
  headers?: Record<string, string> | undefined;
  signal?: AbortSignal | undefined;
}

export interface PeerReply {
  status: number;
  body: string;
}

/** Calls the other services of a grid. It never sends a request twice. */
export class PeerClient {
  readonly #key: GridKey | undefined;
  readonly #dispatcher: Agent;

  constructor(key: GridKey | undefined, connectTimeoutMs: number, { trustsAnyCertificate = false } = {}) {
    this.#key = key;
    this.#dispatcher = createDispatcher({
      connect: { timeout: connectTimeoutMs, rejectUnauthorized: !trustsAnyCertificate },
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  /** Sends a request and reads the whole answer, whatever its status, within `timeoutMs`. */
  async send(request: PeerRequest, timeoutMs: number): Promise<PeerReply> {
    const options = await this.#optionsFor(request);
    const { signal } = request;
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let status = 0;
      let running: Dispatcher.DispatchController | undefined;
      let failure: Error | undefined;
      const cleanUp = () => {
        cancelTimer();
        signal?.removeEventListener('abort', onAbort);
      };
      const fail = (error: Error) => {
        if (failure) return;
        failure = error;
        cleanUp();
        reject(error);
        running?.abort(error);
      };
      const onAbort = () => fail(signal?.reason);
      const cancelTimer = after(timeoutMs, () => fail(new StrideError('NO_ANSWER', `no answer in ${timeoutMs} ms`)));
      signal?.addEventListener('abort', onAbort);
      // `dispatch` spares the stream that `request` makes for each answer.
      this.#dispatcher.dispatch(options, {
        onRequestStart: (controller) => {
          running = controller;
          if (failure) controller.abort(failure);
        },
        onResponseStart: (_controller, statusCode) => void (status = statusCode),
        onResponseData: (_controller, chunk) => void chunks.push(chunk),
        onResponseEnd: () => {
          cleanUp();
          resolve({ status, body: Buffer.concat(chunks).toString() });
        },
        onResponseError: (_controller, error) => fail(error),
      });
    });
  }

  /** Sends a request whose answer is streamed. It fails when the peer stays silent for `silenceMs`. */
  async open(request: PeerRequest, silenceMs: number): Promise<Dispatcher.ResponseData> {
    const options = await this.#optionsFor(request);
    return this.#dispatcher.request({
      ...options,
      signal: request.signal,
      headersTimeout: silenceMs,
      bodyTimeout: silenceMs,
    });
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #optionsFor({ method, peer, path, json, headers: given }: PeerRequest): Promise<Dispatcher.DispatchOptions> {
    const headers = { ...given };
    if (this.#key) headers.authorization = await this.#key.header();
    if (json !== undefined) headers['content-type'] = 'application/json';
    const prefixStart = peer.indexOf('/', 'https://'.length);
    const [origin, prefix] = prefixStart < 0 ? [peer, ''] : [peer.slice(0, prefixStart), peer.slice(prefixStart)];
    return { origin, path: prefix + path, method, headers, body: json };
  }
}

export function isSuccess({ status }: PeerReply): boolean {
  return status === 200 || status === 204;
}

/** The status and the start of the body, for an error message. */
export function describeReply({ status, body }: PeerReply): string {
  const text = body.replace(/\s+/g, ' ').trim().slice(0, 500);
  return text ? `HTTP ${status}: ${text}` : `HTTP ${status}`;
}

/** Whether a failed request is known not to have reached the peer. */
export function neverConnected(error: unknown): boolean {
  return ['ECONNREFUSED', 'ENOTFOUND', 'EHOSTUNREACH', 'UND_ERR_CONNECT_TIMEOUT'].includes(errorCode(error) ?? '');
}
