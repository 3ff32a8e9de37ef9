import http from 'node:http';
import https from 'node:https';
import { Server as NetServer } from 'node:net';
import type { Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import type { SecureContextOptions } from 'node:tls';
import { describeError, errorCode, InputError, StrideError } from '@stride/protocol';
import { pause, settlesWithin } from '@stride/system';
import fastify from 'fastify';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { isFromStranger } from './exposure.ts';
import type { Exposure } from './exposure.ts';
import type { GridKey } from './jwt.ts';
import type { Logger } from './logger.ts';
import { addUpgradeRouting } from './upgrades.ts';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Answered without a token, as probes are. */
    open?: boolean;
  }
}

export type Server = FastifyInstance;
export type { FastifyReply as Reply, FastifyRequest as Request };

export type WithId = { Params: { id: string } };

export interface ServerOptions {
  logger: Logger;
  /** Without a key, requests are not authenticated. */
  key: GridKey | undefined;
  exposure?: Exposure;
  bodyLimit: { bytes: number; setting?: string };
  tls?: SecureContextOptions | undefined;
  /** How long a connection may stay idle between requests. */
  keepAliveMs?: number;
}

export function createServer(options: ServerOptions): Server {
  const { logger, key, exposure, bodyLimit, tls, keepAliveMs = 600_000 } = options;
  const server = fastify({
    bodyLimit: bodyLimit.bytes,
    serverFactory: (handler) =>
      Object.assign(tls ? https.createServer(tls, handler) : http.createServer(handler), {
        keepAliveTimeout: keepAliveMs,
      }),
    // Reserve and release are GETs that change state; a HEAD must not reach them.
    exposeHeadRoutes: false,
    // Messages are checked with zod. Fastify would load its own compilers even so, which the build leaves out.
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
    routerOptions: { maxParamLength: 2_000 },
  });

  const sockets = new Set<Socket>();
  socketsOf.set(server.server, sockets);
  for (const event of ['connection', 'secureConnection']) {
    server.server.on(event, (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  }

  // Java clients label empty bodies and bare words as JSON, so each route parses its own.
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) => done(null, body));

  const forStrangers = exposure?.missing && `Without ${exposure.missing}, a foreign Host or Origin is refused.`;
  if (forStrangers) {
    server.addHook('onRequest', (request, reply, done) =>
      isFromStranger(request) ? void reply.code(403).send({ error: forStrangers }) : done(),
    );
  }
  addUpgradeRouting(server, async (request, isOpen) => {
    if (forStrangers && isFromStranger(request)) return [403, forStrangers];
    const refusal = isOpen ? undefined : await key?.refusal(request.headers.authorization);
    return refusal ? [401, refusal] : undefined;
  });
  if (key) {
    server.addHook('onRequest', (request, reply, done) => {
      const { authorization } = request.headers;
      if (key.isKnownGood(authorization) || request.routeOptions.config.open) return done();
      void key.refusal(authorization).then((error) => (error ? void reply.code(401).send({ error }) : done()));
    });
  }

  server.setNotFoundHandler((request, reply) =>
    reply.code(404).send({ error: `No route for this ${request.method}.` }),
  );
  server.setErrorHandler(async (error, request, reply) => {
    if (errorCode(error) === 'FST_ERR_CTP_BODY_TOO_LARGE') {
      // A caller that is still sending would see only a broken connection.
      await settlesWithin(finished(request.raw.resume()), 5_000);
      const remedy = bodyLimit.setting ? ` Raise ${bodyLimit.setting} to allow more.` : '';
      return reply.code(413).send({ error: `The request is larger than ${bodyLimit.bytes} bytes.${remedy}` });
    }
    const isCallersFault = error instanceof InputError || errorCode(error)?.startsWith('FST_ERR_CTP');
    if (!isCallersFault && !(error instanceof StrideError)) logger.error({ err: error }, 'A request failed.');
    return reply.code(isCallersFault ? 400 : 500).send({ error: describeError(error) });
  });
  return server;
}

function noSchemas(): never {
  throw new Error('Routes have no schemas. Use parseMessage.');
}

interface Schema<Value> {
  safeParse(
    input: unknown,
  ): { success: true; data: Value } | { success: false; error: { issues: { path: PropertyKey[]; message: string }[] } };
}

/** Reads a message of a peer. Errors name the field but never quote the text, which may hold protected values. */
export function parseMessage<Value>(schema: Schema<Value>, body: unknown): Value {
  let json: unknown;
  try {
    json = JSON.parse(String(body));
  } catch {
    throw new InputError('BAD_MESSAGE', 'The body is not valid JSON.');
  }
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, 3).map(({ path, message }) => `'${path.join('.')}' (${message})`);
  throw new InputError('BAD_MESSAGE', `The body has a missing or wrong field: ${issues.join(', ')}.`);
}

/** Resolves to the port, which the system chooses when 0 is asked for. */
export async function listen(server: Server, host: string | undefined, port: number): Promise<number> {
  await server.ready();
  try {
    await new Promise<void>((resolve, reject) => server.server.once('error', reject).listen({ host, port }, resolve));
  } catch (cause) {
    const reason = errorCode(cause) === 'EADDRINUSE' ? 'it is already in use' : describeError(cause);
    throw new StrideError('CANNOT_LISTEN', `Cannot listen on port ${port}: ${reason}.`, {
      hint: 'Choose another port or address.',
      cause,
    });
  }
  const address = server.server.address();
  return typeof address === 'object' && address ? address.port : port;
}

/** Stops listening, lets answers that are still being sent finish for up to `limitMs`, and drops every connection. */
export async function closeServer({ server }: Server, limitMs: number): Promise<void> {
  const closed = new Promise((resolve) => NetServer.prototype.close.call(server, resolve));
  // `http.Server`'s own close takes a connection for idle once its answer is queued, though much may be unsent.
  const isSending = () => [...(socketsOf.get(server) ?? [])].some(({ writableLength }) => writableLength > 0);
  for (const deadline = Date.now() + limitMs; isSending() && Date.now() < deadline;) await pause(10);
  for (const socket of socketsOf.get(server) ?? []) socket.destroy();
  await closed;
}

const socketsOf = new WeakMap<object, Set<Socket>>();
