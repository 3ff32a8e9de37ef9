import type { KeywordRequest } from '@stride/plan-engine';
import { AGENT_TYPE, agentTypeOf, errorCode } from '@stride/protocol';
import { pause } from '@stride/system';
import { LEASED_OWNER_FIELD } from '@stride/tokens';
import type { Grant, Wanted } from '@stride/tokens';
import { WAIT_FOR_RELAY_MS } from './agent-client.ts';
import type { AgentClient } from './agent-client.ts';
import type { ExecutionOptions } from './execution.ts';
import type { Grid } from './grid.ts';
import type { Holder, TokenHolders } from './token-holders.ts';

export interface Held {
  grant: Grant;
  agent: AgentClient;
  isReserved: boolean;
}

/** These mean that no keyword was reached, so another token can be tried. */
const RETRIED = ['RESERVE_REFUSED', 'AGENT_UNREACHABLE', 'RELAY_UNAVAILABLE'];
const RETRY_FOR_MS = 10_000;
/** A token that failed is kept this long, so that the next try gets another. Step parks it until an operator comes. */
const COOL_DOWN_MS = 2_000;

/** Gets an execution its tokens, and tries another while one fails before a keyword is reached. */
export class TokenTaker {
  readonly #options: ExecutionOptions;
  readonly #grid: Grid;
  readonly #holders: TokenHolders;
  readonly #owner: string;

  constructor(options: ExecutionOptions, grid: Grid, holders: TokenHolders) {
    this.#options = options;
    this.#grid = grid;
    this.#holders = holders;
    // Java readers need the name of a class that they have.
    this.#owner = JSON.stringify({
      _class: 'step.grid.GenericTokenWrapperOwner',
      [LEASED_OWNER_FIELD]: options.id,
      name: options.name,
    });
  }

  /** Takes a token for `use`, which then owns it. If `use` fails, the token is given back. */
  async take<Value>(
    request: KeywordRequest,
    holder: Holder | undefined,
    use: (held: Held) => Promise<Value>,
  ): Promise<Value> {
    const { ensureAgent } = this.#options.provisioning;
    for (
      let failedSinceMs = Infinity, retryForMs = RETRY_FOR_MS;
      ;
      failedSinceMs = Math.min(failedSinceMs, Date.now())
    ) {
      let grant: Grant | undefined;
      try {
        await ensureAgent?.(request.signal, request.keyword, agentTypeOf(request.keyword, request.routing));
        grant = await this.#select(request, holder);
        return await use({ grant, agent: this.#grid.clientFor(grant.agent), isReserved: holder !== undefined });
      } catch (error) {
        const code = errorCode(error) ?? '';
        // A provisioned agent that has gone is replaced.
        const isRetried = RETRIED.includes(code) || (ensureAgent !== undefined && code === 'NO_MATCHING_TOKEN');
        const failed = grant;
        if (failed) void pause(isRetried ? COOL_DOWN_MS : 0).then(() => this.#grid.pool.giveBack(failed));
        if (code === 'RELAY_UNAVAILABLE') retryForMs = WAIT_FOR_RELAY_MS;
        if (!isRetried || Date.now() > failedSinceMs + retryForMs) throw error;
      }
    }
  }

  async #select(request: KeywordRequest, holder: Holder | undefined): Promise<Grant> {
    const { busyTimeoutMs, noMatchTimeoutMs } = this.#options.provisioning;
    const { attributes, criteria } = this.wanted(request);
    const startMs = performance.now();
    const grant = await this.#holders.waitFor(
      holder,
      agentTypeOf(request.keyword, request.routing),
      request.signal,
      (signal, onWait) =>
        this.#grid.pool.select({
          attributes,
          criteria,
          owner: this.#owner,
          isLeased: true,
          busyTimeoutMs: Number.isFinite(busyTimeoutMs) ? busyTimeoutMs : (request.maxWaitMs ?? busyTimeoutMs),
          noMatchTimeoutMs,
          signal,
          onWait,
        }),
    );
    this.#grid.emit('granted', performance.now() - startMs);
    return grant;
  }

  wanted({ keyword, routing }: KeywordRequest): Wanted {
    const applicable = this.#options.provisioning.applicable?.(routing) ?? routing;
    const patterns = Object.entries({
      [AGENT_TYPE]: agentTypeOf(keyword, routing),
      ...keyword.criteria,
      ...applicable,
    });
    return {
      attributes: { $tokenPartition: this.#options.id },
      criteria: Object.fromEntries(
        patterns.map(([name, selectionPattern]) => [name, { selectionPattern, must: true }]),
      ),
    };
  }
}
