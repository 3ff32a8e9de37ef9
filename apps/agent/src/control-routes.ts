import { isFromStranger } from '@stride/service';
import type { Reply, Request, Server } from '@stride/service';
import type { GridLink } from './grid-link.ts';
import type { AgentSettings } from './settings.ts';
import type { Tokens } from './tokens.ts';

interface Parts {
  settings: AgentSettings;
  tokens: Tokens;
  link: GridLink;
  hasDiskSpace: () => boolean;
  drain: () => Promise<void>;
  stop: () => void;
}

/** The probes, and the routes that an operator calls. */
export function addControlRoutes(server: Server, { settings, tokens, link, hasDiskSpace, drain, stop }: Parts): void {
  const probe = { config: { open: true } };
  server.get('/running', probe, (_request, reply) => reply.type('application/json').send('"Agent is running"'));
  server.get('/registered', probe, (_request, reply) => {
    if (!link.isRegistered) return reply.code(500).send('Agent is not registered');
    return hasDiskSpace() ? reply.send('Agent is registered') : reply.code(500).send('Agent has no disk space left');
  });

  const { jwtSecretKey, allowUnauthenticated } = settings.gridSecurity;
  const operator = jwtSecretKey || allowUnauthenticated ? {} : { onRequest: refuseStrangers };
  server.get('/token/list', operator, (_request, reply) => reply.send(tokens.descriptions));
  server.get('/pre-stop', operator, async (_request, reply) => {
    await drain();
    return reply.code(204).send();
  });
  server.post('/shutdown', operator, (_request, reply) => {
    stop();
    return reply.code(204).send();
  });
}

function refuseStrangers(request: Request, reply: Reply, done: () => void): void {
  if (!isFromStranger(request)) return done();
  void reply.code(403).send({ error: 'Without gridSecurity.jwtSecretKey, this route is answered on loopback only.' });
}
