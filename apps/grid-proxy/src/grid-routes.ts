import type { MeasuredCache } from '@stride/cache';
import {
  CACHE_USE_HEADER,
  describeError,
  formatCacheUse,
  parseCacheUse,
  PROXY_NAME,
  registration,
  tunnelNameOf,
  UPLOAD_PATH,
} from '@stride/protocol';
import type { Registration } from '@stride/protocol';
import { addRelayRoute, CUT_OFF_PATH, forward, forwardUpgrade } from '@stride/relay';
import type { Exchange } from '@stride/relay';
import { describeReply, isSuccess, parseMessage, refuseUpgrade } from '@stride/service';
import type { Logger, PeerClient, Server } from '@stride/service';
import type { AgentTable } from './agent-table.ts';
import type { ProxySettings } from './settings.ts';

interface Parts {
  settings: ProxySettings;
  logger: Logger;
  client: PeerClient;
  agents: AgentTable;
  cache: MeasuredCache;
  address: { url: string };
}

/** What agents send towards the controller. Each gets the controller's own answer. */
export function addGridRoutes(server: Server, { settings, logger, client, agents, cache, address }: Parts): void {
  const { gridUrl, reportingUrl = gridUrl, gridProxyName } = settings;
  const timeoutMs = settings.gridConnectTimeout + (settings.gridReadTimeout || Infinity);
  const noAnswer = (url: string, error: unknown) =>
    `The proxy '${gridProxyName}' got no answer from ${url}: ${describeError(error)}`;

  let lastProblem: string | undefined;
  const note = (problem: string | undefined) => {
    if (problem && !lastProblem) logger.warn(`${problem}.`);
    else if (!problem && lastProblem) logger.info(`The grid at ${gridUrl} takes registrations again.`);
    lastProblem = problem;
  };

  server.post('/grid/register', async ({ body, headers: given }, reply) => {
    const message = parseMessage(registration, body);
    const isRelayed = message.tokens.some(({ attributes }) => attributes?.[PROXY_NAME] !== undefined);
    // Before the grid hears of the agent, since it may call at once.
    const { context, undo } = agents.add(message.agentRef.agentUrl, isRelayed);
    const json = JSON.stringify(rewrite(message, `${address.url}/${context}`, gridProxyName));
    const headers = formatCacheUse([
      ...parseCacheUse(given[CACHE_USE_HEADER]),
      { proxy: gridProxyName, ...cache.usage },
    ]);
    try {
      const answer = await client.send(
        { method: 'POST', peer: gridUrl, path: '/grid/register', json, headers },
        timeoutMs,
      );
      if (answer.status >= 400 && answer.status < 500) undo();
      const hint = answer.status === 401 ? "; compare this proxy's gridSecurity.jwtSecretKey with the grid's" : '';
      note(isSuccess(answer) ? undefined : `The grid refused a registration (${describeReply(answer)})${hint}`);
      return reply
        .code(answer.status)
        .type(answer.headers['content-type'] ?? 'text/plain')
        .send(answer.body);
    } catch (error) {
      note(noAnswer(gridUrl, error));
      return reply.code(502).send(noAnswer(gridUrl, error));
    }
  });

  const relay = (url: string, peer: string, options: { isOpen?: boolean; timeoutMs?: number }) =>
    addRelayRoute(server, { method: 'POST', url, isOpen: options.isOpen }, (exchange: Exchange) => {
      const path = url.replace(':id', () => encodeURIComponent(exchange.params.id ?? ''));
      return forward(client, exchange, { peer, path, ...options }).catch((error: unknown) => {
        throw new Error(noAnswer(peer, error));
      });
    });
  relay('/grid/token/:id/maintenance', gridUrl, { timeoutMs });
  relay(CUT_OFF_PATH, gridUrl, { timeoutMs });

  // As on the controller, live data has no token. Its context id is checked there.
  relay('/rest/live-reporting/:id/measures', reportingUrl, { isOpen: true });
  relay('/rest/live-reporting/:id/metrics', reportingUrl, { isOpen: true });
  server.upgradeRoute(UPLOAD_PATH, {
    isOpen: true,
    handle: (upgrade) =>
      void forwardUpgrade(client, upgrade, { peer: reportingUrl, isOpen: true }).catch((error: unknown) =>
        refuseUpgrade(upgrade.connection, 502, noAnswer(reportingUrl, error)),
      ),
  });
}

/** Step's grid refuses it, and there the agents' tokens stay until their time to live ends. */
export function tellOfCuts(names: string[], client: PeerClient, { gridUrl, gridConnectTimeout }: ProxySettings): void {
  const json = JSON.stringify(names);
  client.send({ method: 'POST', peer: gridUrl, path: CUT_OFF_PATH, json }, 2 * gridConnectTimeout).catch(() => {});
}

function rewrite({ agentRef, tokens }: Registration, agentUrl: string, proxyName: string): Registration {
  const localAgentUrl = tunnelNameOf(agentRef.agentUrl) ? undefined : agentRef.agentUrl;
  return {
    agentRef: { ...agentRef, agentUrl, localAgentUrl },
    tokens: tokens.map((token) => ({ ...token, attributes: { ...token.attributes, [PROXY_NAME]: proxyName } })),
  };
}
