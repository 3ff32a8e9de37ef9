import { randomUUID } from 'node:crypto';
import { AGENT_TYPE, NODE_AGENT } from '@stride/protocol';
import type { Registration } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { Token } from './sessions/token.ts';
import type { AgentSettings } from './settings.ts';
import type { InstalledTools } from './tools/installed-tools.ts';
import type { WorkerPool } from './workers/worker-pool.ts';

/** All tokens of the agent. Their ids are new at every start, and cannot be guessed. */
export class Tokens {
  /** As the grid is told of them. Properties are never transmitted. */
  readonly descriptions: Registration['tokens'] = [];
  readonly #byId = new Map<string, Token>();
  #isAccepting = true;

  constructor(
    agentId: string,
    workers: WorkerPool,
    tools: InstalledTools,
    { settings, logger }: { settings: AgentSettings; logger: Logger },
  ) {
    for (const { capacity, tokenConf } of settings.tokenGroups) {
      const patterns = Object.entries(tokenConf.selectionPatterns);
      const selectionPatterns = Object.fromEntries(
        patterns.map(([name, selectionPattern]) => [name, { must: true, selectionPattern }]),
      );
      const context = {
        workers,
        tools,
        logger,
        properties: { ...settings.properties, ...tokenConf.properties },
        callTimeoutOffsetMs: settings.agentForker.callTimeoutOffsetMs,
      };
      const attributes = { ...tools.attributes, ...tokenConf.attributes, [AGENT_TYPE]: NODE_AGENT };
      for (let count = 0; count < capacity; count++) {
        const id = randomUUID();
        this.#byId.set(id, new Token(context));
        this.descriptions.push({ id, agentid: agentId, attributes, selectionPatterns });
      }
    }
  }

  get(id: string): Token | undefined {
    return this.#byId.get(id);
  }

  get busyCount(): number {
    return [...this.#byId.values()].filter((token) => token.isBusy).length;
  }

  get isAccepting(): boolean {
    return this.#isAccepting;
  }

  /** Refuses new sessions. Those that are open go on. */
  stopAccepting(): void {
    this.#isAccepting = false;
  }

  /** Releases the sessions that an execution left open, as one does whose controller was killed. */
  async endExecution(executionId: string): Promise<void> {
    const own = [...this.#byId.values()].filter(({ lease }) => lease?.endsWith(` ${executionId}`));
    await Promise.all(own.map((token) => token.end('its execution has ended')));
  }

  async endAll(reason: string): Promise<void> {
    await Promise.all([...this.#byId.values()].map((token) => token.end(reason)));
  }
}
