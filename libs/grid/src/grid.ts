import { EventEmitter } from 'node:events';
import { describeError, registration, StrideError } from '@stride/protocol';
import type { AgentRef } from '@stride/protocol';
import { parseMessage } from '@stride/service';
import type { Logger, PeerClient, Server } from '@stride/service';
import { sha256 } from '@stride/system';
import { TokenPool } from '@stride/tokens';
import type { Grant, TokenStore } from '@stride/tokens';
import { AgentClient } from './agent-client.ts';
import { GridExecution } from './execution.ts';
import type { ExecutionOptions } from './execution.ts';
import { addAgentRoutes } from './routes.ts';

/** Remembers which tokens are in maintenance, since heartbeats cannot say. */
export interface MaintenanceMarks {
  has(agentId: string, tokenId: string): boolean;
  set(agentId: string, tokenId: string, isOn: boolean): void;
  forget(agentId: string): void;
}

/** How agents that have dialled in are reached. */
export interface OutboundRouting {
  /** The reference under which an agent is listed. */
  publish(agent: AgentRef): AgentRef;
  /** Where a request for an agent goes at present. It throws if there is no way to it. */
  peerOf(agent: AgentRef): string;
}

interface GridEvents {
  registered: [agent: AgentRef];
  /** From a heartbeat that came to this replica. `parseCacheUse` reads the header. */
  cacheUse: [agentId: string, header: unknown];
  granted: [waitedMs: number];
}

export interface GridOptions {
  server: Server;
  client: PeerClient;
  logger: Logger;
  store: TokenStore;
  agentTtlMs: number;
  leaseMs: number;
  /** Where the bytes of a file version are. */
  pathOf: (version: string) => string | undefined;
  marks?: MaintenanceMarks;
  outbound?: OutboundRouting;
  reserveTimeoutMs?: number | undefined;
  releaseTimeoutMs?: number | undefined;
}

/** The controller's side of the protocol: it knows the agents, serves their files, and runs executions on them. */
export class Grid extends EventEmitter<GridEvents> {
  readonly pool: TokenPool;
  readonly pathOf: GridOptions['pathOf'];
  readonly #options: GridOptions;
  readonly #agents = new Map<string, AgentClient>();

  constructor(options: GridOptions) {
    super();
    const { store, agentTtlMs, leaseMs, marks, logger } = options;
    this.#options = options;
    this.pathOf = options.pathOf;
    this.pool = new TokenPool({
      store,
      agentTtlMs,
      leaseMs,
      wasInMaintenance: marks && ((agentId, tokenId) => marks.has(agentId, tokenId)),
      onAgentGone: (agentId, reason) => this.#onAgentGone(agentId, reason),
      onLeaseEnded: (grant) => this.#releaseAbandoned(grant),
      onError: (error) => logger.debug(describeError(error)),
    });
    addAgentRoutes(options.server, this);
  }

  /** Takes a heartbeat. Nearly all say the same as the last, and are not even parsed. */
  async register(body: string, cacheUse: unknown): Promise<void> {
    const digest = sha256(body);
    const agentId = /"agentId"\s*:\s*"([^"\\]+)"/.exec(body)?.[1];
    if (agentId && cacheUse) this.emit('cacheUse', agentId, cacheUse);
    if (agentId && (await this.pool.renewAgent(agentId, digest))) return;
    const message = parseMessage(registration, body);
    message.agentRef = this.#options.outbound?.publish(message.agentRef) ?? message.agentRef;
    await this.pool.register(message, digest);
    this.emit('registered', message.agentRef);
  }

  async setMaintenance(tokenId: string, isOn: boolean): Promise<void> {
    const token = await this.pool.update(tokenId, { maintenance: isOn });
    if (!token) throw unknownToken(tokenId);
    this.#options.marks?.set(token.agent.agentId, tokenId, isOn);
  }

  startExecution(options: ExecutionOptions): GridExecution {
    return new GridExecution(options, this);
  }

  clientFor(agent: AgentRef): AgentClient {
    const client = this.#agents.get(agent.agentId) ?? new AgentClient(agent, this.#options);
    this.#agents.set(agent.agentId, client);
    return client;
  }

  close(): void {
    this.pool.close();
  }

  #onAgentGone(agentId: string, reason: string): void {
    this.#options.logger.info(`The agent ${agentId} ${reason}.`);
    this.#agents.get(agentId)?.markLost(reason);
    this.#agents.delete(agentId);
    this.#options.marks?.forget(agentId);
  }

  async #releaseAbandoned(grant: Grant): Promise<void> {
    this.#options.logger.warn(`The holder of token ${grant.tokenId} has gone, so its session is released.`);
    await this.clientFor(grant.agent).release(grant);
  }
}

export function unknownToken(tokenId: string): StrideError {
  return new StrideError('NO_SUCH_TOKEN', `There is no token ${tokenId}.`);
}
