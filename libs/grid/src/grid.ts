import { EventEmitter } from 'node:events';
import type { DiskCache } from '@stride/cache';
import type { AgentRef, Registration } from '@stride/protocol';
import type { Logger, PeerClient, Server } from '@stride/service';
import { every } from '@stride/system';
import { MemoryTokenStore, TokenPool } from '@stride/tokens';
import { AgentClient } from './agent-client.ts';
import { GridExecution } from './execution.ts';
import type { ExecutionOptions } from './execution.ts';
import { addGridRoutes } from './routes.ts';
import { ServedFiles } from './served-files.ts';

export interface GridOptions {
  server: Server;
  client: PeerClient;
  cache: DiskCache;
  logger: Logger;
  /** How long an agent lives after its last heartbeat. */
  agentTtlMs: number;
}

/** The controller's side of the protocol: it knows the agents, serves their files, and runs executions on them. */
export class Grid extends EventEmitter<{ registered: [agent: AgentRef] }> {
  readonly files: ServedFiles;
  readonly #options: GridOptions;
  readonly #pool = new TokenPool(new MemoryTokenStore());
  readonly #agents = new Map<string, AgentClient>();
  readonly #stopSweeping: () => void;

  constructor(options: GridOptions) {
    super();
    this.#options = options;
    this.files = new ServedFiles(options.cache);
    addGridRoutes(options.server, {
      pool: this.#pool,
      files: this.files,
      register: (message) => this.#register(message),
    });
    const periodMs = options.agentTtlMs / 10;
    let lastSweepMs = Date.now();
    this.#stopSweeping = every(periodMs, () => {
      // If this process was suspended, the heartbeats it missed are still waiting to be read.
      const isOnTime = Date.now() - lastSweepMs < 2 * periodMs;
      lastSweepMs = Date.now();
      if (isOnTime) void this.#dropExpired();
    });
  }

  startExecution(options: ExecutionOptions): GridExecution {
    return new GridExecution(options, this.#pool, (agent) => this.#clientFor(agent));
  }

  /** Removes an agent's tokens and fails its running calls. `reason` completes "The agent ...". */
  async dropAgent(agentId: string, reason: string): Promise<void> {
    this.#agents.get(agentId)?.markLost(reason);
    this.#agents.delete(agentId);
    await this.#pool.removeAgent(agentId);
  }

  close(): void {
    this.#stopSweeping();
    this.files.close();
  }

  async #register(message: Registration): Promise<void> {
    await this.#pool.register(message, Date.now() + this.#options.agentTtlMs);
    this.emit('registered', message.agentRef);
  }

  #clientFor(agent: AgentRef): AgentClient {
    const client = this.#agents.get(agent.agentId) ?? new AgentClient(agent, this.#options.client);
    this.#agents.set(agent.agentId, client);
    return client;
  }

  async #dropExpired(): Promise<void> {
    const { agentTtlMs, logger } = this.#options;
    for (const agentId of await this.#pool.expiredAgents(Date.now())) {
      logger.warn(`The agent ${agentId} has expired.`);
      await this.dropAgent(agentId, `sent no heartbeat for ${agentTtlMs}ms`);
    }
  }
}
