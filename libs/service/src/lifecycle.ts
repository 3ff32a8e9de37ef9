import type { ServerResponse } from 'node:http';
import { deferred, onStopSignal, pause } from '@stride/system';
import type { Server } from './server.ts';

/** A service's way from running to stopped, and the routes that show it. */
export class Lifecycle {
  readonly #asked = deferred();
  readonly #hurry = new AbortController();
  #isStopping = false;

  get isStopping(): boolean {
    return this.#isStopping;
  }

  /** Aborts at the second signal, which cuts every wait short. */
  get hurry(): AbortSignal {
    return this.#hurry.signal;
  }

  /** `problem` says why the service should get no traffic at present. */
  addProbes(server: Server, name: string, problem: () => string | undefined = () => undefined): void {
    server.get('/running', { config: { open: true } }, (_request, reply) => reply.send(`${name} is running`));
    server.get('/ready', { config: { open: true } }, (_request, reply) => {
      const reason = this.#isStopping ? `${name} is stopping` : problem();
      return reason ? reply.code(503).send(reason) : reply.send(`${name} is ready`);
    });
  }

  addStopRoute(server: Server): void {
    server.post('/stop', (_request, reply) => {
      this.#askToStop();
      return reply.code(204).send();
    });
  }

  /** Resolves at the first signal or request to stop. */
  untilAskedToStop(): Promise<void> {
    onStopSignal(() => (this.#isStopping ? this.#hurry.abort() : this.#askToStop()));
    return this.#asked.promise;
  }

  /**
   * Counts a server's requests. The function that it returns waits, for up to `limitMs`, until none is under way, and
   * resolves to how many still are.
   */
  watchRequests({ server }: Server): (limitMs: number) => Promise<number> {
    let count = 0;
    const onClose = () => count--;
    server.prependListener('request', (_request, response: ServerResponse) => {
      count++;
      response.on('close', onClose);
      // A caller that kept its connection could be writing on it just as it is dropped.
      if (this.#isStopping) response.shouldKeepAlive = false;
    });
    return async (limitMs) => {
      const deadline = Date.now() + limitMs;
      await pause(Math.min(LATE_REQUEST_MS, limitMs), this.hurry);
      while (count > 0 && Date.now() < deadline && !this.hurry.aborted) await pause(5);
      return count;
    };
  }

  #askToStop(): void {
    this.#isStopping = true;
    this.#asked.resolve();
  }
}

/** Time for busy callers to be told to close their connections. */
const LATE_REQUEST_MS = 200;
