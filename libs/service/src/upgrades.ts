import { STATUS_CODES } from 'node:http';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Server } from './server.ts';

export interface Upgrade {
  request: IncomingMessage;
  connection: Duplex;
  head: Buffer;
  query: URLSearchParams;
}

interface UpgradeRoute {
  /** Answered without a token. */
  isOpen: boolean;
  handle: (upgrade: Upgrade) => void;
}

/** Resolves to the status and reason with which a request is turned away, if it is. */
export type Gate = (request: IncomingMessage, isOpen: boolean) => Promise<[status: number, reason: string] | undefined>;

declare module 'fastify' {
  interface FastifyInstance {
    /** Serves the WebSocket handshakes for one path, behind the same checks as any route. */
    upgradeRoute(path: string, route: UpgradeRoute): void;
  }
}

export function addUpgradeRouting(server: Server, gate: Gate): void {
  const routes = new Map<string, UpgradeRoute>();
  const onUpgrade = async (request: IncomingMessage, connection: Duplex, head: Buffer) => {
    connection.on('error', () => {});
    const [path = '', query] = (request.url ?? '').split('?');
    const route = routes.get(path);
    if (!route) return refuseUpgrade(connection, 404, 'No WebSocket is served at this path.');
    const refusal = await gate(request, route.isOpen);
    if (refusal) refuseUpgrade(connection, ...refusal);
    else route.handle({ request, connection, head, query: new URLSearchParams(query) });
  };
  server.decorate('upgradeRoute', (path: string, route: UpgradeRoute) => {
    if (routes.size === 0) server.server.on('upgrade', onUpgrade);
    routes.set(path, route);
  });
}

export function refuseUpgrade(connection: Duplex, status: number, reason: string): void {
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-length: ${Buffer.byteLength(reason)}`;
  connection.end(`${head}\r\n\r\n${reason}`, () => connection.destroy());
}
