import { InputError } from '@stride/protocol';
import { isFromStranger, isLoopback } from '@stride/service';
import type { Server } from '@stride/service';
import type { ControllerSettings } from './settings.ts';

export interface Exposure {
  /** What to listen on. Undefined is every interface. */
  host: string | undefined;
  /** Some route needs no credentials, so only this machine's own programs may call. */
  isLoopbackOnly: boolean;
  /** For the log. */
  note: string;
}

/** Whoever can call the controller can run code on every agent, so it leaves loopback only when it is locked. */
export function exposureOf({ bindAddress, gridSecurity, apiKeys }: ControllerSettings): Exposure {
  const missing = [
    ...(gridSecurity.jwtSecretKey ? [] : ["'gridSecurity: { jwtSecretKey: SECRET }'"]),
    ...(apiKeys.length > 0 ? [] : ["'apiKeys: [KEY]'"]),
  ].join(' and ');
  if (!missing || gridSecurity.allowUnauthenticated) return { host: bindAddress, isLoopbackOnly: false, note: '' };
  if (bindAddress !== undefined && !isLoopback(bindAddress)) {
    throw new InputError(
      'UNSAFE_ADDRESS',
      `Listening on ${bindAddress} would let anyone who reaches it run code on the agents.`,
      {
        hint: `Add ${missing} to the configuration, or 'gridSecurity: { allowUnauthenticated: true }' on a network that you trust.`,
      },
    );
  }
  return {
    host: bindAddress ?? '127.0.0.1',
    isLoopbackOnly: true,
    note: ` It serves this machine only, until ${missing} is configured.`,
  };
}

export function refuseStrangers(server: Server): void {
  server.addHook('onRequest', (request, reply, done) => {
    if (!isFromStranger(request)) return done();
    void reply
      .code(403)
      .send({ error: 'Without gridSecurity.jwtSecretKey and apiKeys, a foreign Host or Origin is refused.' });
  });
}
