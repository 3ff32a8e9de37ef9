import { Socket } from 'node:net';
import { gridKeyOf, isLoopback, listen, urlOf } from '@stride/service';
import type { Logger, Server } from '@stride/service';
import type { AgentSettings } from './settings.ts';

/** How the grid reaches the agent's routes. */
export interface Connection {
  url: string;
  /** Completes "The agent ...". */
  description: string;
  /** Resolves to why the grid cannot reach them at present, if it cannot. */
  problem?(): Promise<string | undefined>;
  close?(limitMs: number): Promise<void>;
}

export function connect(server: Server, settings: AgentSettings, logger: Logger): Promise<Connection> {
  return settings.agentConnection === 'outbound' ? dialOut(server, settings, logger) : listenForGrid(server, settings);
}

async function listenForGrid(server: Server, settings: AgentSettings): Promise<Connection> {
  const { agentPort, agentHost, agentUrl, bindAddress, ssl } = settings;
  const given = agentUrl === undefined ? undefined : new URL(agentUrl);
  const advertised = given?.hostname ?? agentHost ?? '';
  // An agent that advertises a loopback address listens on nothing else.
  const loopback = advertised === 'localhost' ? '127.0.0.1' : advertised.replace(/[[\]]/g, '');
  const host = bindAddress ?? (isLoopback(advertised) ? loopback : undefined);
  const port = await listen(server, host, agentPort ?? Number(given?.port ?? 0));
  const url = agentUrl ?? urlOf(agentHost ?? bindAddress, port, ssl);
  return { url, description: `listens at ${url}` };
}

/** The server takes the tunnel's channels as it would sockets, so the same handlers answer. */
async function dialOut(server: Server, settings: AgentSettings, logger: Logger): Promise<Connection> {
  const { gridHost: gridUrl, gridConnectTimeout, gridReadTimeout, reconnectGraceMs: graceMs, probePort } = settings;
  server.addHook('onRequest', ({ socket, routeOptions }, reply, done) =>
    !(socket instanceof Socket) || routeOptions.config.open
      ? done()
      : void reply.code(404).send({ error: "An outbound agent's probePort serves only its probes and metrics." }),
  );
  const [{ TunnelDialer }] = await Promise.all([import('@stride/relay'), server.ready()]);
  const port = probePort === undefined ? undefined : await listen(server, settings.bindAddress, probePort);
  const dialer = new TunnelDialer({
    gridUrl,
    key: gridKeyOf(settings),
    logger,
    connectTimeoutMs: gridConnectTimeout + gridReadTimeout,
    graceMs,
    onConnection: (channel) => server.server.emit('connection', channel),
  });
  return {
    url: dialer.url,
    description: `dials ${gridUrl} and opens ${port === undefined ? 'no port' : `port ${port} for probes only`}`,
    problem: () => dialer.problem(),
    close: (limitMs) => dialer.close(limitMs),
  };
}
