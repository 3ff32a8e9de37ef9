import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { describeError, StrideError } from '@stride/protocol';
import { after } from '@stride/system';
import type { Agent, Dispatcher } from 'undici';
import { createDispatcher } from './dispatcher.ts';
import type { ConnectOptions } from './dispatcher.ts';
import type { GridKey } from './jwt.ts';

export interface PeerRequest {
  method: string;
  /** A base URL without a trailing slash. It may have a path, as an agent behind a proxy has. */
  peer: string;
  /** Sent as it is, so its segments must be encoded already. */
  path: string;
  json?: string | undefined;
  /** In place of `json`, with its type in the headers. */
  body?: Buffer | Readable | undefined;
  headers?: IncomingHttpHeaders | undefined;
  signal?: AbortSignal | undefined;
  /** For a route that needs no token, which is then not given one. */
  isOpen?: boolean | undefined;
  upgrade?: 'websocket';
}

export interface PeerReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

export type StreamedReply = Dispatcher.ResponseData;
export type ReplyHandler = Dispatcher.DispatchHandler;
export type RunningRequest = Dispatcher.DispatchController;

/** A request failed before any of it was written, so it is safe to send it again. */
export class NotSent extends StrideError {
  constructor(cause: unknown) {
    super('NOT_SENT', describeError(cause), { cause });
  }
}

/** Calls the other services of a grid. It never sends a request twice. */
export class PeerClient {
  readonly #key: GridKey | undefined;
  readonly #dispatcher: Agent;

  constructor(key: GridKey | undefined, connectTimeoutMs: number, options: ConnectOptions = {}) {
    this.#key = key;
    this.#dispatcher = createDispatcher(connectTimeoutMs, options);
  }

  /** Sends a request and reads the whole answer, whatever its status, within `timeoutMs`. */
  async send(request: PeerRequest, timeoutMs: number): Promise<PeerReply> {
    const options = await this.#optionsFor(request);
    const { signal } = request;
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      const reply: PeerReply = { status: 0, headers: {}, body: '' };
      let running: RunningRequest | undefined;
      let failure: Error | undefined;
      const cleanUp = () => {
        cancelTimer();
        signal?.removeEventListener('abort', onAbort);
      };
      const fail = (error: Error) => {
        if (failure) return;
        failure = error;
        cleanUp();
        reject(running || signal?.aborted ? error : new NotSent(error));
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
        onResponseStart: (_controller, status, headers) => {
          reply.status = status;
          reply.headers = headers;
        },
        onResponseData: (_controller, chunk) => void chunks.push(chunk),
        onResponseEnd: () => {
          cleanUp();
          reply.body = Buffer.concat(chunks).toString();
          resolve(reply);
        },
        onResponseError: (_controller, error) => fail(error),
      });
    });
  }

  /** Sends a request whose answer is streamed. It fails when the peer stays silent for `silenceMs`. */
  async open(request: PeerRequest, silenceMs: number): Promise<StreamedReply> {
    const options = await this.#optionsFor(request);
    return this.#dispatcher.request({
      ...options,
      signal: request.signal,
      headersTimeout: silenceMs,
      bodyTimeout: silenceMs,
    });
  }

  /** Sends a request, and leaves all that follows to the handler. */
  async dispatch(request: PeerRequest, handler: ReplyHandler): Promise<void> {
    this.#dispatcher.dispatch(await this.#optionsFor(request), handler);
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #optionsFor(request: PeerRequest): Promise<Dispatcher.DispatchOptions> {
    const { method, peer, path, json, body = json, upgrade } = request;
    const headers = { ...request.headers };
    if (this.#key && !request.isOpen) headers.authorization = await this.#key.header();
    if (json !== undefined) headers['content-type'] = 'application/json';
    const prefixStart = peer.indexOf('/', 'https://'.length);
    const [origin, prefix] = prefixStart < 0 ? [peer, ''] : [peer.slice(0, prefixStart), peer.slice(prefixStart)];
    return { origin, path: prefix + path, method, headers, body, upgrade };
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
