// Proxy agents for `ws` and for undici would each read the variables in their own way, so both get sockets from here.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { describeError } from '@stride/protocol';
import { isLoopback } from '@stride/service';
import { getProxyForUrl } from 'proxy-from-env';

/** Connects through the web proxy that `HTTPS_PROXY` or `HTTP_PROXY` names. Undefined for a URL that needs none. */
export function connectThroughWebProxy(url: string, timeoutMs: number): Promise<net.Socket> | undefined {
  const target = new URL(url);
  const proxy = isLoopback(target.hostname) ? '' : getProxyForUrl(url);
  return proxy ? connect(target, proxy, timeoutMs) : undefined;
}

async function connect(target: URL, proxyUrl: string, timeoutMs: number): Promise<net.Socket> {
  const isSecure = target.protocol === 'https:';
  const variable = isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  // Errors never quote the value, which may hold a password.
  const failure = (what: string) => new Error(`the web proxy in ${variable} ${what}`);
  if (!/^https?:/.test(proxyUrl) || !URL.canParse(proxyUrl)) throw failure('is no http:// or https:// URL');
  const { protocol, hostname, port, auth } = urlToHttpOptions(new URL(proxyUrl));
  const path = `${target.hostname}:${target.port || (isSecure ? 443 : 80)}`;
  const headers = {
    host: path,
    ...(auth && { 'proxy-authorization': `Basic ${Buffer.from(auth).toString('base64')}` }),
  };
  const host = target.hostname.replace(/[[\]]/g, '');
  const options = { hostname, port, method: 'CONNECT', path, headers, agent: false, servername: nameFor(hostname) };
  const request = (protocol === 'https:' ? https : http).request(options).end();
  const signal = timeoutMs > 0 ? AbortSignal.timeout(timeoutMs) : undefined;
  const [{ statusCode }, socket] = await once(request, 'connect', { signal }).catch((error: unknown) => {
    request.on('error', () => {}).destroy();
    throw failure(signal?.aborted ? `gave no answer in ${timeoutMs} ms` : `cannot be reached: ${describeError(error)}`);
  });
  if (statusCode !== 200) {
    socket.destroy();
    throw failure(`refused to connect to ${path} (HTTP ${statusCode})`);
  }
  socket.setNoDelay();
  if (!isSecure) return socket;
  const secured = tls.connect({ socket, host, servername: nameFor(host) });
  await once(secured, 'secureConnect', { signal }).catch((error: unknown) => {
    secured.destroy();
    throw error;
  });
  return secured;
}

/** TLS takes no address as a server's name. */
function nameFor(host: string | null | undefined): string {
  return host && !net.isIP(host) ? host : '';
}
