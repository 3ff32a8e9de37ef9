import type { MeasuredCache } from '@stride/cache';
import { describeError, formatCacheUse, NODE_AGENT } from '@stride/protocol';
import type { Registration } from '@stride/protocol';
import { describeReply, isSuccess, TOKEN_REFUSED } from '@stride/service';
import type { Logger, PeerClient } from '@stride/service';
import { pause } from '@stride/system';
import type { Connection } from './connection.ts';
import type { AgentSettings } from './settings.ts';

interface Parts {
  settings: AgentSettings;
  client: PeerClient;
  logger: Logger;
  cache: MeasuredCache;
}

const RETRY_MS = 1_000;
const MAINTENANCE_AT_ONCE = 16;

/** The agent's standing with its grid: the heartbeat, and the taking of its tokens out of service. */
export class GridLink {
  readonly #agentId: string;
  readonly #tokens: Registration['tokens'];
  readonly #parts: Parts;
  readonly #stopped = new AbortController();
  /** Undefined while heartbeats are accepted. */
  #problem: string | undefined = 'not started';
  #withdrawn = false;

  constructor(agentId: string, tokens: Registration['tokens'], parts: Parts) {
    this.#agentId = agentId;
    this.#tokens = tokens;
    this.#parts = parts;
  }

  get isRegistered(): boolean {
    return this.#problem === undefined && !this.#withdrawn;
  }

  start(connection: Connection): void {
    const agentRef = { agentId: this.#agentId, agentUrl: connection.url, agentType: NODE_AGENT };
    void this.#beat(connection, JSON.stringify({ agentRef, tokens: this.#tokens } satisfies Registration));
  }

  stop(): void {
    this.#stopped.abort();
  }

  /** Asks the grid to grant no more of our tokens. Where it will not, they expire once the heartbeats stop. */
  async withdrawTokens(): Promise<void> {
    this.#withdrawn = true;
    const pending = this.#tokens.values();
    let refusal: string | undefined;
    const post = async () => {
      for (const { id } of pending) {
        if (refusal === undefined) refusal = (await this.#post(`/grid/token/${id}/maintenance`)) ?? refusal;
      }
    };
    await Promise.all(Array.from({ length: MAINTENANCE_AT_ONCE }, post));
    if (refusal === undefined) return;
    this.#parts.logger.warn(
      `The grid did not take the tokens out of service (${refusal}), so heartbeats stop instead.`,
    );
    this.stop();
  }

  async #beat(connection: Connection, registration: string): Promise<void> {
    const { settings, logger, cache } = this.#parts;
    const { signal } = this.#stopped;
    await pause(settings.registrationOffset, signal);
    while (!signal.aborted) {
      // Tokens that cannot be called must expire.
      const problem =
        (await connection.problem?.()) ??
        (await this.#post('/grid/register', registration, formatCacheUse([cache.usage])));
      if (signal.aborted) return;
      if (problem !== this.#problem) {
        if (problem === undefined) logger.info(`Registered with the grid at ${settings.gridHost}.`);
        else logger.warn(`Cannot register with the grid at ${settings.gridHost}: ${problem}. Trying again.`);
      }
      this.#problem = problem;
      await pause(problem ? Math.min(RETRY_MS, settings.registrationPeriod) : settings.registrationPeriod, signal);
    }
  }

  /** Resolves to what went wrong, if anything did. */
  async #post(path: string, json?: string, headers?: Record<string, string>): Promise<string | undefined> {
    const { settings, client } = this.#parts;
    const timeoutMs = settings.gridConnectTimeout + (settings.gridReadTimeout || Infinity);
    try {
      const reply = await client.send({ method: 'POST', peer: settings.gridHost, path, json, headers }, timeoutMs);
      if (reply.status === 401) return TOKEN_REFUSED;
      return isSuccess(reply) ? undefined : describeReply(reply);
    } catch (error) {
      return describeError(error);
    }
  }
}
