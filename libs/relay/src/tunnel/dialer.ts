import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Duplex } from 'node:stream';
import { describeError, tunnelUrl } from '@stride/protocol';
import { TOKEN_REFUSED } from '@stride/service';
import type { GridKey, Logger } from '@stride/service';
import { deferred, pause, settlesWithin } from '@stride/system';
import { WebSocket } from 'ws';
import { connectThroughWebProxy } from '../web-proxy.ts';
import { SOCKET_OPTIONS, Tunnel, TUNNEL_PATH } from './tunnel.ts';

export interface DialerOptions {
  gridUrl: string;
  key: GridKey | undefined;
  logger: Logger;
  connectTimeoutMs: number;
  graceMs: number;
  /** Gets each connection that the grid opens. */
  onConnection: (connection: Duplex) => void;
}

const [FIRST_RETRY_MS, LAST_RETRY_MS] = [50, 1_000];
const GONE = 410;

/** Keeps an outbound agent's tunnel up. */
export class TunnelDialer {
  /** What the agent registers as its address. */
  readonly url: string;
  readonly #name: string;
  readonly #options: DialerOptions;
  readonly #stopped = new AbortController();
  readonly #tried = deferred();
  #current: { id: string; tunnel: Tunnel } | undefined;
  #lost = deferred();
  #problem: string | undefined = 'it is not connected yet';

  constructor(options: DialerOptions) {
    const host = hostname()
      .toLowerCase()
      .replace(/\..*/, '')
      .replace(/[^a-z0-9]+/g, '-');
    this.#name = `${host.slice(0, 40)}-outbound-${randomBytes(8).toString('hex')}`;
    this.url = tunnelUrl(this.#name);
    this.#options = options;
    void this.#keepUp();
  }

  /** Resolves to why the grid cannot call the agent at present, if it cannot. */
  async problem(): Promise<string | undefined> {
    await this.#tried.promise;
    return this.#problem;
  }

  async close(limitMs: number): Promise<void> {
    this.#stopped.abort();
    const { tunnel } = this.#current ?? {};
    if (tunnel) await settlesWithin(tunnel.close(), limitMs);
    tunnel?.end('the agent is stopping');
  }

  async #keepUp(): Promise<void> {
    const { logger, gridUrl } = this.#options;
    const { signal } = this.#stopped;
    for (let retryMs = FIRST_RETRY_MS, isFirst = true; !signal.aborted;) {
      const isResuming = this.#current !== undefined;
      this.#problem = await this.#dial().catch(describeError);
      this.#tried.resolve();
      if (this.#problem === undefined) {
        if (!isFirst) logger.info(`Connected to ${gridUrl} again${isResuming ? ', with no call lost' : ''}.`);
        [retryMs, isFirst] = [FIRST_RETRY_MS, false];
        await this.#lost.promise;
        this.#problem = 'its connection was cut';
        if (!signal.aborted) logger.warn(`The connection to ${gridUrl} was cut. Dialling again.`);
      }
      // Spread out, since all agents of a proxy lose it at the same moment.
      await pause(retryMs * (0.5 + Math.random() / 2), signal);
      retryMs = isResuming && !this.#current ? FIRST_RETRY_MS : Math.min(2 * retryMs, LAST_RETRY_MS);
    }
  }

  /** Resolves to undefined once the tunnel is up. */
  async #dial(): Promise<undefined> {
    const { gridUrl, key, connectTimeoutMs, graceMs } = this.#options;
    const headers = key && { authorization: await key.header() };
    const resumed = this.#current;
    const id = resumed?.id ?? randomBytes(16).toString('hex');
    const query = new URLSearchParams({
      name: this.#name,
      id,
      graceMs: String(graceMs),
      ...(resumed && { resume: '1' }),
    });
    const proxied = await connectThroughWebProxy(gridUrl, connectTimeoutMs);
    const socket = new WebSocket(`${gridUrl.replace(/^http/, 'ws')}${TUNNEL_PATH}?${query.toString()}`, {
      ...SOCKET_OPTIONS,
      ...(proxied && { createConnection: () => proxied }),
      headers,
      handshakeTimeout: connectTimeoutMs,
    });
    return new Promise((resolve, reject) => {
      socket.on('error', reject);
      socket.once('unexpected-response', (_request, { statusCode }) => {
        if (statusCode === GONE) resumed?.tunnel.end('the grid has forgotten it');
        reject(new Error(describeRefusal(statusCode)));
        socket.terminate();
      });
      // Attached within the event, or the first frame could be missed.
      socket.once('open', () => {
        if (this.#stopped.signal.aborted || this.#current !== resumed) {
          socket.terminate();
          return reject(new Error('its connection was restored too late'));
        }
        this.#lost = deferred();
        (this.#current ??= this.#start(id)).tunnel.attach(socket);
        resolve(undefined);
      });
    });
  }

  #start(id: string): { id: string; tunnel: Tunnel } {
    const { graceMs, onConnection } = this.#options;
    const onDetached = () => this.#lost.resolve();
    const onEnded = () => {
      this.#current = undefined;
      onDetached();
    };
    return { id, tunnel: new Tunnel({ graceMs, onChannel: onConnection, onDetached, onEnded }) };
  }
}

function describeRefusal(status: number | undefined): string {
  if (status === 401) return TOKEN_REFUSED;
  if (status === GONE) return 'its connection was cut';
  const hint = "an outbound agent needs Stride's proxy or controller as its gridHost, and a way that passes WebSockets";
  return `it refused the WebSocket (HTTP ${status}); ${hint}`;
}
