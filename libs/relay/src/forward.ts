import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import { describeError, LEASE_HEADER, LIVE_RELAY_HEADER, NOT_DELIVERED_HEADER, StrideError } from '@stride/protocol';
import { NotSent, refuseUpgrade } from '@stride/service';
import type { PeerClient, PeerRequest, Reply, Request, RunningRequest, Server, Upgrade } from '@stride/service';
import { after } from '@stride/system';

/** A body up to this size is sent on in one piece, which is faster than a stream. */
const SMALL_BODY_BYTES = 64 * 1024;

// No other header passes. The caller's token in particular is checked, and replaced by our own.
const REQUEST_HEADERS = ['content-type', 'content-length', 'accept', LEASE_HEADER, LIVE_RELAY_HEADER];
const REPLY_HEADERS = ['content-type', 'content-length', 'content-encoding', 'cache-control', NOT_DELIVERED_HEADER];

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  params: Record<string, string | undefined>;
  /** Undefined if there is none. */
  body: Buffer | IncomingMessage | undefined;
}

/** Adds a route that gets its request as it arrives, and answers by itself. */
export function addRelayRoute(
  server: Server,
  { method, url, isOpen }: { method: 'GET' | 'POST'; url: string; isOpen?: boolean },
  relay: (exchange: Exchange) => Promise<void>,
): void {
  // This hook runs after those that authenticate, and before Fastify would read the body.
  const onRequest = ({ raw: request, params }: Request<{ Params: Exchange['params'] }>, reply: Reply) => {
    const response = reply.hijack().raw;
    const start = (body: Exchange['body']) => {
      // Servers and proxies resolve these two as path steps, however they are encoded.
      if (params.id === '.' || params.id === '..')
        return answerItself(response, 400, `'${params.id}' cannot be an id.`);
      relay({ request, response, params, body }).catch((error) => answerItself(response, 502, describeError(error)));
    };
    const length = request.headers['transfer-encoding'] ? Infinity : Number(request.headers['content-length'] ?? 0);
    if (length === 0 || length > SMALL_BODY_BYTES) return start(length ? request : undefined);
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => start(Buffer.concat(chunks)));
  };
  server.route({ method, url, config: { open: isOpen }, onRequest, handler: () => {} });
}

/**
 * Passes a request on and its answer back, each as fast as the other side takes it. It waits as long as the caller
 * does, unless `timeoutMs` is given. It rejects only while nothing has been answered.
 */
export function forward(
  client: PeerClient,
  { request, response, body }: Exchange,
  { peer, path, isOpen, timeoutMs }: Pick<PeerRequest, 'peer' | 'path' | 'isOpen'> & { timeoutMs?: number | undefined },
): Promise<void> {
  return new Promise((resolve, reject) => {
    let running: RunningRequest | undefined;
    let failure: Error | undefined;
    const fail = (error: Error) => {
      if (failure) return;
      failure = error;
      cancelTimer?.();
      response.off('close', onClose);
      running?.abort(error);
      if (response.headersSent) resolve(void response.destroy());
      else reject(running ? error : new NotSent(error));
    };
    // The agent stops a keyword whose caller has gone, and must see that through us too.
    const onClose = () => response.writableEnded || fail(new StrideError('HUNG_UP', 'the caller hung up'));
    const cancelTimer = timeoutMs ? after(timeoutMs, () => fail(new Error(`no answer in ${timeoutMs} ms`))) : undefined;
    if (response.destroyed) return void onClose();
    response.on('close', onClose);
    const headers = pick(request.headers, REQUEST_HEADERS);
    client
      .dispatch(
        { method: request.method ?? 'GET', peer, path, headers, body, isOpen },
        {
          onRequestStart: (controller) => {
            running = controller;
            if (failure) controller.abort(failure);
          },
          onResponseStart: (_controller, status, replyHeaders) => {
            cancelTimer?.();
            if (status >= 200) response.writeHead(status, pick(replyHeaders, REPLY_HEADERS));
          },
          onResponseData: (controller, chunk) => {
            if (response.write(chunk) || controller.paused) return;
            controller.pause();
            response.once('drain', () => controller.resume());
          },
          onResponseEnd: () => resolve(void response.end()),
          onResponseError: (_controller, error) => fail(error),
        },
      )
      .catch(fail);
  });
}

/** Passes a WebSocket handshake on, and then bytes both ways. It rejects if the peer gave no answer. */
export function forwardUpgrade(
  client: PeerClient,
  { request, connection, head }: Upgrade,
  { peer, isOpen }: Pick<PeerRequest, 'peer' | 'isOpen'>,
): Promise<void> {
  const isHandshake = (name: string) => name.startsWith('sec-websocket-');
  const headers = pick(request.headers, Object.keys(request.headers).filter(isHandshake));
  return new Promise((resolve, reject) => {
    void client.dispatch(
      { method: 'GET', peer, path: request.url ?? '', headers, isOpen, upgrade: 'websocket' },
      {
        onRequestStart: () => {},
        onRequestUpgrade: (_controller, _status, replyHeaders, onward) => {
          const lines = Object.entries(replyHeaders).map(([name, value]) => `${name}: ${String(value)}\r\n`);
          connection.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`);
          onward.write(head);
          pipeline(connection, onward, connection, () => {});
          resolve();
        },
        onResponseStart: (_controller, status) => resolve(refuseUpgrade(connection, status, `${peer} refused it.`)),
        onResponseError: (_controller, error) => reject(error),
      },
    );
  });
}

/** A relay's own error. It is plain text, which Step shows to the user. */
export function answerItself(
  response: ServerResponse,
  status: number,
  text: string,
  { wasDelivered = true } = {},
): void {
  if (response.headersSent) return void response.destroy();
  // What is left of the request's body must be read, or the connection would stall.
  response.req.resume();
  response
    .writeHead(status, {
      'content-type': 'text/plain; charset=utf-8',
      ...(!wasDelivered && { [NOT_DELIVERED_HEADER]: '1' }),
    })
    .end(text);
}

function pick(headers: IncomingHttpHeaders, names: readonly string[]): IncomingHttpHeaders {
  const picked: IncomingHttpHeaders = {};
  for (const name of names) if (headers[name] !== undefined) picked[name] = headers[name];
  return picked;
}
