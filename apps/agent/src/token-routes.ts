import type { ServerResponse } from 'node:http';
import { errorReply } from '@stride/keyword-runtime';
import { callRequest, DRAINING, LEASE_HEADER, LIVE_RELAY_HEADER, LIVE_URL, NO_LEASE } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Logger, Reply, Request, Server, WithId } from '@stride/service';
import type { Token } from './sessions/token.ts';
import type { Tokens } from './tokens.ts';
import type { WorkerPool } from './workers/worker-pool.ts';

interface Parts {
  tokens: Tokens;
  workers: WorkerPool;
  logger: Logger;
  gridUrl: string;
  onCall: ((failed: boolean, durationMs: number) => void) | undefined;
}

/** The routes that a controller calls. */
export function addTokenRoutes(server: Server, { tokens, workers, logger, gridUrl, onCall }: Parts): void {
  server.get<WithId>('/token/:id/reserve', (request, reply) => {
    if (!tokens.isAccepting) return reply.code(503).send(DRAINING);
    const [token, lease] = [tokens.get(request.params.id), leaseOf(request)];
    if (parseInt(lease ?? '') < parseInt(token?.lease ?? '')) return refuseLate(reply);
    // Our own controller can try another token. Step's would park this one, so it is answered as by Step's agent.
    if (lease && !token) return reply.code(404).send('The agent has no such token. It may have been restarted.');
    if (token) token.reserve(lease);
    else logger.warn(`The unknown token ${JSON.stringify(request.params.id)} was reserved.`);
    return reply.header('cache-control', 'no-store').send({});
  });

  server.get<WithId>('/token/:id/release', async (request, reply) => {
    const token = tokens.get(request.params.id);
    if (token?.isReserved && isAnothers(token, request)) return refuseLate(reply);
    const error = await token?.release('its token was released');
    return error ? reply.code(500).send(error) : reply.header('cache-control', 'no-store').send({});
  });

  server.post<WithId>('/token/:id/process', (request, reply) => {
    const { id } = request.params;
    const message = parseMessage(callRequest, request.body);
    const { properties } = message.payload;
    // Behind a proxy, the controller's own address may be out of reach.
    if (request.headers[LIVE_RELAY_HEADER] && properties?.[LIVE_URL]) properties[LIVE_URL] = gridUrl;
    const token = tokens.get(id);
    const standsAlone = leaseOf(request) === NO_LEASE;
    if (token && !standsAlone && isAnothers(token, request)) return void refuseLate(reply);
    if (!tokens.isAccepting && (standsAlone || !token?.isReserved)) return void reply.code(503).send(DRAINING);
    const response = reply.hijack().raw;
    if (!token) {
      // The missing quote is Step's, and users match on this text.
      const text = `The token '${id} doesn't exist on this agent. This usually means that the agent crashed and restarted.`;
      return sendChunks(response, errorReply(text));
    }
    const startMs = performance.now();
    const call = token.process(message, { standsAlone }, ({ failed, reply: chunks }) => {
      sendChunks(response, chunks);
      onCall?.(failed, performance.now() - startMs);
    });
    // Fastify's `request.signal` also aborts on a healthy POST.
    response.once('close', () => response.writableEnded || call.interrupt('its caller disconnected'));
  });

  server.post<WithId>('/token/:id/interrupt-execution', (request, reply) => {
    const token = tokens.get(request.params.id);
    if (token?.isReserved && isAnothers(token, request)) return refuseLate(reply);
    token?.interrupt('its caller asked for it');
    return reply.code(204).send();
  });

  // Ours: ends the workers that the execution's calls without a reservation shared.
  server.post<WithId>('/execution/:id/end', async (request, reply) => {
    await tokens.endExecution(request.params.id);
    const errors = await workers.endExecution(request.params.id);
    return errors.length > 0 ? reply.code(500).send(errors.join('\n')) : reply.code(204).send();
  });
}

function leaseOf({ headers }: Request): string | undefined {
  return headers[LEASE_HEADER]?.toString();
}

/** Step's controller sends no lease, and is trusted to keep its own order. */
function isAnothers(token: Token, request: Request): boolean {
  return leaseOf(request) !== undefined && leaseOf(request) !== token.lease;
}

function refuseLate(reply: Reply): Reply {
  return reply.code(409).send('This session has ended: its token was released or given to another holder.');
}

function sendChunks(response: ServerResponse, chunks: Buffer[]): void {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  response.writeHead(200, { 'content-type': 'application/json; charset=utf-8', 'content-length': length });
  response.cork();
  for (const chunk of chunks) response.write(chunk);
  response.end();
}
