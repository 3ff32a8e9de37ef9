import type { AgentKeyword, Envelope } from '@stride/automation-package';
import type { KeywordCaller, KeywordRequest, KeywordSession } from '@stride/plan-engine';
import { agentTypeOf, describeError, errorCode, StrideError } from '@stride/protocol';
import type { KeywordOutput } from '@stride/protocol';
import { score } from '@stride/tokens';
import type { AgentClient } from './agent-client.ts';
import type { Grid } from './grid.ts';
import type { Provisioning } from './provisioning.ts';
import { serveEnvelope } from './served-envelope.ts';
import type { FileOf, ServedEnvelope } from './served-envelope.ts';
import { TokenHolders } from './token-holders.ts';
import type { Holder } from './token-holders.ts';
import { TokenTaker } from './token-taker.ts';
import type { Held } from './token-taker.ts';

export interface ExecutionOptions {
  id: string;
  /** Shown as the holder of its tokens. */
  name: string;
  provisioning: Provisioning;
  /** The snapshot of a file that a keyword needs. */
  fileOf: FileOf;
  /** Added to those of every call. */
  properties?: Record<string, string>;
}

type Result = { output: KeywordOutput; durationMs: number };

/** What a keyword on one of Step's agents gets to notice an interruption. */
const NOTICE_WITHIN_MS = 2_000;

/** The sessions and calls of one run of a plan. */
export class GridExecution implements KeywordCaller {
  readonly #options: ExecutionOptions;
  readonly #grid: Grid;
  readonly #holders: TokenHolders;
  readonly #tokens: TokenTaker;
  /** One entry for each call. */
  readonly #running = new Set<Pick<Held, 'agent' | 'grant'>>();
  readonly #envelopes = new Map<Envelope, Promise<ServedEnvelope>>();
  readonly #toTellOfEnd = new Set<AgentClient>();

  constructor(options: ExecutionOptions, grid: Grid) {
    this.#options = options;
    this.#grid = grid;
    this.#holders = new TokenHolders(options.provisioning);
    this.#tokens = new TokenTaker(options, grid, this.#holders);
  }

  /** A call outside any session takes a token without reserving it, as Step's controller does. */
  async call(request: KeywordRequest): Promise<Result> {
    const envelope = await this.#served(request.keyword);
    return this.#tokens.take(request, undefined, async (held) => {
      const result = await this.#process(held, request, envelope);
      this.#toTellOfEnd.add(held.agent);
      void this.#grid.pool.giveBack(held.grant);
      return result;
    });
  }

  openSession(): KeywordSession {
    return this.#openSession(undefined);
  }

  /** Stops the keywords that are running. Their calls end as errors. */
  async interruptCalls(): Promise<void> {
    const calls = [...this.#running];
    setTimeout(() => {
      for (const call of calls) if (this.#running.has(call)) this.#options.provisioning.onDeaf?.(call.agent.ref);
    }, NOTICE_WITHIN_MS).unref();
    await Promise.allSettled(calls.map(({ agent, grant }) => agent.interrupt(grant)));
  }

  /** Ends what calls outside sessions and lost reserves left on the agents. Rejects if one of them left an error behind. */
  async end(): Promise<void> {
    // An agent that has left since has taken those workers with it.
    const unlessGone = (error: unknown) => (errorCode(error) === 'RELEASE_FAILED' ? Promise.reject(error) : undefined);
    await allOrThrow([...this.#toTellOfEnd].map((agent) => agent.endExecution(this.#options.id).catch(unlessGone)));
  }

  #served({ envelope }: AgentKeyword): Promise<ServedEnvelope> {
    let served = this.#envelopes.get(envelope);
    if (!served) this.#envelopes.set(envelope, (served = serveEnvelope(envelope, this.#options.fileOf)));
    return served;
  }

  #openSession(parent: Holder | undefined): KeywordSession {
    const holder = this.#holders.open(parent);
    const held = new Map<string, Held>();
    const tokenFor = async (request: KeywordRequest): Promise<Held> => {
      const wanted = this.#tokens.wanted(request);
      for (const token of held.values()) if ((await score(wanted, token.grant.group)) !== undefined) return token;
      return this.#tokens.take(request, holder, async (token) => {
        // A reserve runs no keyword, so it can be tried elsewhere however it failed.
        await this.#explaining(token.agent, token.agent.reserve(token.grant)).catch((cause: unknown) => {
          if (errorCode(cause) === 'RELAY_UNAVAILABLE') throw cause;
          // It may have arrived, and opened a session that nobody will release.
          if (errorCode(cause) === 'AGENT_SILENT') this.#toTellOfEnd.add(token.agent);
          throw new StrideError('RESERVE_REFUSED', describeError(cause), { cause });
        });
        this.#holders.took(holder, agentTypeOf(request.keyword, request.routing));
        return token;
      });
    };
    const heldFor = async (request: KeywordRequest): Promise<Held> => {
      const key = request.keyword.type + JSON.stringify(request.routing);
      const token = held.get(key) ?? (await tokenFor(request));
      held.set(key, token);
      return token;
    };
    return {
      openSession: () => this.#openSession(holder),
      reserve: heldFor,
      call: async (request) => {
        const envelope = await this.#served(request.keyword);
        return this.#process(await heldFor(request), request, envelope);
      },
      close: async () => {
        this.#holders.close(holder);
        await allOrThrow([...new Set(held.values())].map((token) => this.#release(token)));
      },
    };
  }

  async #process(held: Held, request: KeywordRequest, envelope: ServedEnvelope): Promise<Result> {
    request.signal?.throwIfAborted();
    this.#checkStillHeld(held);
    const { id: executionId, properties } = this.#options;
    Object.assign(request.properties, properties);
    const startMs = performance.now();
    const call = { agent: held.agent, grant: held.grant };
    this.#running.add(call);
    try {
      const sent = held.agent.process(held.grant, request, { envelope, executionId, isReserved: held.isReserved });
      return { output: await this.#explaining(held.agent, sent), durationMs: performance.now() - startMs };
    } finally {
      this.#running.delete(call);
    }
  }

  async #release(held: Held): Promise<void> {
    try {
      this.#checkStillHeld(held);
      await this.#explaining(held.agent, held.agent.release(held.grant));
    } finally {
      void this.#grid.pool.giveBack(held.grant);
    }
  }

  /** Step's agents do not check leases, so nothing may be sent on a token that may be another's by now. */
  #checkStillHeld({ grant, agent }: Held): void {
    if (this.#grid.pool.isHeld(grant)) return;
    throw (
      agent.loss ?? new StrideError('LEASE_LOST', "The lease on this session's token ran out, so the session is lost.")
    );
  }

  /** A broken connection says little, so find out what became of the agent before reporting it. */
  async #explaining<Value>(agent: AgentClient, request: Promise<Value>): Promise<Value> {
    try {
      return await request;
    } catch (error) {
      if (errorCode(error) !== 'AGENT_SILENT' && errorCode(error) !== 'AGENT_UNREACHABLE') throw error;
      await this.#options.provisioning.checkAgent?.(agent.ref);
      throw (errorCode(error) === 'AGENT_SILENT' && agent.loss) || error;
    }
  }
}

async function allOrThrow(tasks: Promise<unknown>[]): Promise<void> {
  const failures = (await Promise.allSettled(tasks)).filter((result) => result.status === 'rejected');
  if (failures.length > 0)
    throw new StrideError('RELEASE_FAILED', failures.map(({ reason }) => describeError(reason)).join('\n'));
}
