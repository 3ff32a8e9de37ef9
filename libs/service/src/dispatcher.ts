// oxlint-disable-next-line typescript/triple-slash-reference -- ambient declarations cannot be imported
/// <reference path="./undici-parts.d.ts" />
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { deferWasmOptimizing } from '@stride/system';
// The package's entry also loads fetch, WebSocket and mocks, which doubles the time to start.
import request from 'undici/lib/api/api-request.js';
import buildConnector from 'undici/lib/core/connect.js';
import Agent from 'undici/lib/dispatcher/agent.js';

export interface ConnectOptions {
  trustsAnyCertificate?: boolean;
  /** Gives the connection to a host that is not reached over the network. It may throw. */
  connectDirectly?: (hostname: string) => Duplex | undefined;
  /** Gives the connection to an origin that is reached through a web proxy. */
  connectThrough?: (origin: string, timeoutMs: number) => Promise<Socket> | undefined;
}

/** An undici `Agent` with `dispatch` and `request`, and nothing more. It sets no limit on the wait for an answer. */
export function createDispatcher(timeout: number, connecting: ConnectOptions): Agent {
  const { trustsAnyCertificate, connectDirectly, connectThrough } = connecting;
  deferWasmOptimizing();
  const overNetwork = buildConnector({ timeout, rejectUnauthorized: !trustsAnyCertificate });
  const connect: typeof overNetwork = (options, done) => {
    const proxied = connectThrough?.(`${options.protocol}//${options.host}`, timeout);
    if (proxied)
      return void proxied.then(
        (socket) => done(null, socket),
        (error: Error) => done(error, null),
      );
    const direct = connectDirectly?.(options.hostname);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- undici uses no more of a socket than a stream has
    return direct ? queueMicrotask(() => done(null, direct as never)) : overNetwork(options, done);
  };
  return Object.assign(new Agent({ connect, headersTimeout: 0, bodyTimeout: 0 }), { request });
}
