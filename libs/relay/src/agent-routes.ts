import { describeError, errorCode, LEASE_HEADER, LIVE_RELAY_HEADER, StrideError } from '@stride/protocol';
import { NotSent } from '@stride/service';
import type { PeerClient, Server } from '@stride/service';
import { pause } from '@stride/system';
import { addRelayRoute, answerItself, forward } from './forward.ts';
import type { Exchange } from './forward.ts';

/** The next step towards an agent. */
export interface Hop {
  peer: string;
  /** If so, it may be back in a moment, with the agent's sessions intact. */
  isRelay: boolean;
}

export type AgentAction = (typeof ROUTES)[number][2];

export interface RelayOptions {
  client: PeerClient;
  /** Names this relay in its errors, as in "The proxy 'east'". */
  name: string;
  /** Throws `RELAY_UNAVAILABLE` if the agent may be back in a moment, and another `StrideError` if it is gone. */
  hopTo: (context: string) => Hop;
  isStopping?: () => boolean;
  timeoutsMs?: Partial<Record<AgentAction, number>>;
  /** Whether live data is passed on. `isFromStride` says that the call comes from our own controller. */
  relaysLiveData?: (isFromStride: boolean) => boolean;
  onAnswered?: (action: AgentAction) => void;
}

const ROUTES = [
  ['GET', 'token', 'reserve'],
  ['POST', 'token', 'process'],
  ['GET', 'token', 'release'],
  ['POST', 'token', 'interrupt-execution'],
  ['POST', 'execution', 'end'],
] as const;

const WAIT_FOR_AGENT_MS = 60_000;
const RETRY_MS = 100;

/** Serves `/<context>/...` as the agent of that context would. Nothing but these routes is passed on. */
export function addAgentRelay(server: Server, options: RelayOptions): void {
  for (const [method, subject, action] of ROUTES) {
    addRelayRoute(server, { method, url: `/:context/${subject}/:id/${action}` }, async (exchange) => {
      await relay(exchange, `/${subject}/${encodeURIComponent(exchange.params.id ?? '')}/${action}`, action, options);
      options.onAnswered?.(action);
    });
  }
}

async function relay(exchange: Exchange, path: string, action: AgentAction, options: RelayOptions): Promise<void> {
  const { request, response, params, body } = exchange;
  const { client, name, hopTo, isStopping, timeoutsMs, relaysLiveData } = options;
  // Our own controller tries again, or elsewhere. Step's would park the token, so for it the relay does the waiting.
  const isFromStride = LEASE_HEADER in request.headers;
  if (isFromStride && isStopping?.() && (action === 'reserve' || action === 'process')) {
    return answerItself(response, 503, `${name} is stopping.`, { wasDelivered: false });
  }
  if (relaysLiveData?.(isFromStride)) request.headers[LIVE_RELAY_HEADER] = '1';

  for (const deadline = Date.now() + WAIT_FOR_AGENT_MS; ; await pause(RETRY_MS)) {
    let hop: Hop | undefined;
    try {
      hop = hopTo(params.context ?? '');
      return await forward(client, exchange, { peer: hop.peer, path, timeoutMs: timeoutsMs?.[action] });
    } catch (error) {
      const wasDelivered = hop !== undefined && !(error instanceof NotSent);
      const mayComeBack = !wasDelivered && (hop?.isRelay ?? errorCode(error) === 'RELAY_UNAVAILABLE');
      const canRepeat = !hop || body !== request;
      if (mayComeBack && canRepeat && !isFromStride && !response.destroyed && Date.now() < deadline) continue;
      const what = hop ? `${name} got no answer from ${hop.peer}: ${describeError(error)}.` : describeError(error);
      const status = mayComeBack ? 503 : errorCode(error) === 'NO_SUCH_AGENT' ? 404 : 502;
      return answerItself(response, status, what, { wasDelivered });
    }
  }
}

export function relayUnavailable(message: string): StrideError {
  return new StrideError('RELAY_UNAVAILABLE', message);
}
