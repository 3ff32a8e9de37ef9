import type { NodeKeyword } from '@stride/automation-package';
import type { KeywordCaller, KeywordRequest, KeywordSession } from '@stride/plan-engine';
import { AGENT_TYPE, describeError, errorCode, NODE_AGENT, StrideError } from '@stride/protocol';
import type { AgentRef, FileVersion, KeywordOutput } from '@stride/protocol';
import { score } from '@stride/tokens';
import type { Grant, TokenPool, Wanted } from '@stride/tokens';
import type { AgentClient } from './agent-client.ts';
import { TokenHolders } from './token-holders.ts';
import type { Holder } from './token-holders.ts';

/** Where an execution's agents come from. */
export interface Provisioning {
  /** How many tokens the execution can ever have. */
  capacity: number;
  /** What to do when that is too few. */
  capacityHint: string;
  /** Resolves when an agent is there to ask, starting one if need be. */
  ensureAgent(signal: AbortSignal | undefined): Promise<void> | undefined;
  /** Called when an agent gave no answer. Resolves once it has been found well, or dropped. */
  checkAgent(): Promise<void>;
  /** The routing criteria that apply to these agents. */
  applicable(routing: Record<string, string>): Record<string, string>;
  /** Called whenever a call has to wait for a token. */
  onWait(): void;
}

export interface ExecutionOptions {
  id: string;
  provisioning: Provisioning;
  /** The snapshot of a keyword's project. */
  projectOf: (keyword: NodeKeyword) => Promise<FileVersion>;
}

interface Held {
  grant: Grant;
  agent: AgentClient;
}

type Result = { output: KeywordOutput; durationMs: number };

/** These mean that no keyword was reached, so another token can be tried. */
const RETRIED = ['NO_MATCHING_TOKEN', 'RESERVE_REFUSED', 'AGENT_UNREACHABLE'];
const MAX_ATTEMPTS = 5;

/** The tokens and calls of one run of a plan. */
export class GridExecution implements KeywordCaller {
  readonly #options: ExecutionOptions;
  readonly #pool: TokenPool;
  readonly #clientFor: (agent: AgentRef) => AgentClient;
  readonly #holders: TokenHolders;
  readonly #running = new Set<Held>();
  readonly #calledWithoutSession = new Set<AgentClient>();

  constructor(options: ExecutionOptions, pool: TokenPool, clientFor: (agent: AgentRef) => AgentClient) {
    this.#options = options;
    this.#pool = pool;
    this.#clientFor = clientFor;
    this.#holders = new TokenHolders(options.provisioning);
  }

  /** A call outside any session takes a token without reserving it, as Step's controller does. */
  async call(request: KeywordRequest): Promise<Result> {
    const project = await this.#options.projectOf(request.keyword);
    return this.#withToken(request, undefined, async (held) => {
      this.#calledWithoutSession.add(held.agent);
      const result = await this.#process(held, request, project);
      await this.#pool.giveBack(held.grant);
      return result;
    });
  }

  openSession(): KeywordSession {
    return this.#openSession(undefined);
  }

  /** Stops the keywords that are running. Their calls end as errors. */
  async interruptCalls(): Promise<void> {
    await Promise.allSettled([...this.#running].map(({ agent, grant }) => agent.interrupt(grant)));
  }

  /** Ends what calls outside sessions left on the agents. Rejects if one of them left an error behind. */
  async end(): Promise<void> {
    const agents = [...this.#calledWithoutSession].filter(({ loss }) => !loss);
    await allOrThrow(agents.map((agent) => this.#explaining(agent, agent.endExecution(this.#options.id))));
  }

  #openSession(parent: Holder | undefined): KeywordSession {
    const holder = this.#holders.open(parent);
    const held = new Map<string, Held>();
    const tokenFor = async (request: KeywordRequest): Promise<Held> => {
      const wanted = this.#wanted(request);
      for (const token of held.values()) if ((await score(wanted, token.grant.group)) !== undefined) return token;
      return this.#withToken(request, holder, async (token) => {
        // A reserve runs no keyword, so it can be tried elsewhere however it failed.
        await this.#explaining(token.agent, token.agent.reserve(token.grant)).catch((cause: unknown) => {
          throw new StrideError('RESERVE_REFUSED', describeError(cause), { cause });
        });
        this.#holders.took(holder);
        return token;
      });
    };
    return {
      openSession: () => this.#openSession(holder),
      call: async (request) => {
        const project = await this.#options.projectOf(request.keyword);
        const key = JSON.stringify(request.routing);
        const token = held.get(key) ?? (await tokenFor(request));
        held.set(key, token);
        return this.#process(token, request, project);
      },
      close: async () => {
        this.#holders.close(holder);
        const release = ({ agent, grant }: Held) =>
          this.#explaining(agent, agent.release(grant)).finally(() => this.#pool.giveBack(grant));
        await allOrThrow([...new Set(held.values())].map(release));
      },
    };
  }

  /** Takes a token for `use`, which then owns it. If `use` fails, the token is given back. */
  async #withToken<Value>(
    request: KeywordRequest,
    holder: Holder | undefined,
    use: (held: Held) => Promise<Value>,
  ): Promise<Value> {
    for (let attempt = 1; ; attempt++) {
      let grant: Grant | undefined;
      try {
        await this.#options.provisioning.ensureAgent(request.signal);
        grant = await this.#select(request, holder);
        return await use({ grant, agent: this.#clientFor(grant.agent) });
      } catch (error) {
        if (grant) await this.#pool.giveBack(grant);
        if (attempt === MAX_ATTEMPTS || !RETRIED.includes(errorCode(error) ?? '')) throw error;
      }
    }
  }

  #select(request: KeywordRequest, holder: Holder | undefined): Promise<Grant> {
    return this.#holders.waitFor(holder, request.signal, (signal, onWait) =>
      this.#pool.select({
        ...this.#wanted(request),
        // The agent is provisioned for this execution: a busy one is worth waiting for, and a missing one is replaced.
        busyTimeoutMs: Infinity,
        noMatchTimeoutMs: 0,
        signal,
        onWait,
      }),
    );
  }

  #wanted({ routing }: KeywordRequest): Wanted {
    const patterns = Object.entries({ ...this.#options.provisioning.applicable(routing), [AGENT_TYPE]: NODE_AGENT });
    return {
      attributes: { $tokenPartition: this.#options.id },
      criteria: Object.fromEntries(
        patterns.map(([name, selectionPattern]) => [name, { selectionPattern, must: true }]),
      ),
    };
  }

  async #process(held: Held, request: KeywordRequest, project: FileVersion): Promise<Result> {
    request.signal?.throwIfAborted();
    const startMs = performance.now();
    this.#running.add(held);
    try {
      const output = await this.#explaining(
        held.agent,
        held.agent.process(held.grant, request, project, this.#options.id),
      );
      return { output, durationMs: performance.now() - startMs };
    } finally {
      this.#running.delete(held);
    }
  }

  /** A broken connection says little, so find out what became of the agent before reporting it. */
  async #explaining<Value>(agent: AgentClient, request: Promise<Value>): Promise<Value> {
    try {
      return await request;
    } catch (error) {
      if (errorCode(error) !== 'AGENT_SILENT' && errorCode(error) !== 'AGENT_UNREACHABLE') throw error;
      await this.#options.provisioning.checkAgent();
      throw (errorCode(error) === 'AGENT_SILENT' && agent.loss) || error;
    }
  }
}

async function allOrThrow(tasks: Promise<unknown>[]): Promise<void> {
  const failures = (await Promise.allSettled(tasks)).filter((result) => result.status === 'rejected');
  if (failures.length > 0)
    throw new StrideError('RELEASE_FAILED', failures.map(({ reason }) => describeError(reason)).join('\n'));
}
