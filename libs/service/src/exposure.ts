import type { IncomingMessage } from 'node:http';
import { hostname } from 'node:os';
import { InputError } from '@stride/protocol';

export interface Exposure {
  /** What to listen on. Undefined is every interface. */
  host: string | undefined;
  /** Set when some route needs no credentials, so that only this machine's own programs may call: what is missing. */
  missing: string | undefined;
  /** For the log. */
  note: string;
}

interface Settings {
  bindAddress?: string | undefined;
  gridSecurity: { jwtSecretKey?: string | undefined; allowUnauthenticated: boolean };
}

/**
 * Whoever can call a controller or proxy can run code on its agents, so it leaves loopback only when it is locked.
 * `wantedHost` is where its settings say that others reach it.
 */
export function exposureOf(
  { bindAddress, gridSecurity }: Settings,
  { alsoMissing = [], wantedHost }: { alsoMissing?: string[]; wantedHost?: string | undefined },
): Exposure {
  const secret = gridSecurity.jwtSecretKey ? [] : ["'gridSecurity: { jwtSecretKey: SECRET }'"];
  const missing = [...secret, ...alsoMissing].join(' and ');
  if (!missing || gridSecurity.allowUnauthenticated) return { host: bindAddress, missing: undefined, note: '' };
  const wide = [bindAddress, wantedHost].find((host) => host !== undefined && !isLoopback(host));
  if (wide !== undefined) {
    throw new InputError(
      'UNSAFE_ADDRESS',
      `Listening on ${wide} would let anyone who reaches it run code on the agents.`,
      {
        hint: `Add ${missing} to the configuration, or 'gridSecurity: { allowUnauthenticated: true }' on a network that you trust.`,
      },
    );
  }
  const note = ` It serves this machine only, until ${missing} is configured.`;
  return { host: bindAddress ?? '127.0.0.1', missing, note };
}

/** Whether a request comes from elsewhere, or from a web page of another site that is open on this machine. */
export function isFromStranger({ socket, headers, url }: Pick<IncomingMessage, 'socket' | 'headers' | 'url'>): boolean {
  const { host = '', origin } = headers;
  // A link from anywhere may open the console's page, which holds no data.
  const isLink = url === '/' && headers['sec-fetch-dest'] === 'document';
  const isOtherSite =
    (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host) ||
    !['none', 'same-origin'].includes(String(headers['sec-fetch-site'] ?? 'none'));
  // A page can make its own name resolve to loopback, and then gives itself away by the Host header.
  return (isOtherSite && !isLink) || !isLoopback(socket.remoteAddress ?? '') || !isLoopback(host.replace(/:\d+$/, ''));
}

/** The URL of a host and port. A host that stands for every interface becomes the machine's name. */
export function urlOf(host: string | undefined, port: number, isTls: boolean): string {
  const name = host === undefined || ['0.0.0.0', '::'].includes(host) ? hostname() : host;
  return `${isTls ? 'https' : 'http'}://${/^[^[]*:/.test(name) ? `[${name}]` : name}:${port}`;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|(::ffff:)?127(\.\d+){3}|\[?::1\]?)$/i.test(host);
}
