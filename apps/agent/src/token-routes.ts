import type { ServerResponse } from 'node:http';
import { errorReply } from '@stride/keyword-runtime';
import { callRequest } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Logger, Server } from '@stride/service';
import type { Tokens } from './tokens.ts';
import type { WorkerPool } from './workers/worker-pool.ts';

interface Parts {
  tokens: Tokens;
  workers: WorkerPool;
  logger: Logger;
  onCall: ((failed: boolean, durationMs: number) => void) | undefined;
}

type WithId = { Params: { id: string } };

/** The routes that a controller calls. */
export function addTokenRoutes(server: Server, { tokens, workers, logger, onCall }: Parts): void {
  server.get<WithId>('/token/:id/reserve', (request, reply) => {
    if (!tokens.isAccepting) return reply.code(503).send('The agent is draining.');
    const token = tokens.get(request.params.id);
    if (token) token.reserve();
    else logger.warn(`The unknown token ${JSON.stringify(request.params.id)} was reserved.`);
    return reply.header('cache-control', 'no-store').send({});
  });

  server.get<WithId>('/token/:id/release', async (request, reply) => {
    const error = await tokens.get(request.params.id)?.release('its token was released');
    return error ? reply.code(500).send(error) : reply.header('cache-control', 'no-store').send({});
  });

  server.post<WithId>('/token/:id/process', (request, reply) => {
    const { id } = request.params;
    const message = parseMessage(callRequest, request.body);
    const token = tokens.get(id);
    const response = reply.hijack().raw;
    if (!token) {
      // The missing quote is Step's, and users match on this text.
      const text = `The token '${id} doesn't exist on this agent. This usually means that the agent crashed and restarted.`;
      return sendChunks(response, errorReply(text));
    }
    const startMs = performance.now();
    const call = token.process(message, ({ failed, reply: chunks }) => {
      sendChunks(response, chunks);
      onCall?.(failed, performance.now() - startMs);
    });
    // Fastify's `request.signal` also aborts on a healthy POST.
    response.once('close', () => response.writableEnded || call.interrupt('its caller disconnected'));
  });

  server.post<WithId>('/token/:id/interrupt-execution', (request, reply) => {
    tokens.get(request.params.id)?.interrupt('its caller asked for it');
    return reply.code(204).send();
  });

  // Ours: ends the workers that the execution's calls without a reservation shared.
  server.post<WithId>('/execution/:id/end', async (request, reply) => {
    const errors = await workers.endExecution(request.params.id);
    return errors.length > 0 ? reply.code(500).send(errors.join('\n')) : reply.code(204).send();
  });
}

function sendChunks(response: ServerResponse, chunks: Buffer[]): void {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  response.writeHead(200, { 'content-type': 'application/json; charset=utf-8', 'content-length': length });
  response.cork();
  for (const chunk of chunks) response.write(chunk);
  response.end();
}
