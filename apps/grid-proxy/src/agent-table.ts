import fs from 'node:fs';
import path from 'node:path';
import { describeError, errorCode, InputError, StrideError, tunnelNameOf } from '@stride/protocol';
import { relayUnavailable } from '@stride/relay';
import type { Hop, TunnelHub } from '@stride/relay';
import type { Logger } from '@stride/service';
import { every, renameOver, sha256 } from '@stride/system';
import * as z from 'zod';

/** The version of the format is part of the name. */
const FILE = 'stride-agents-v1.json';
const stored = z.array(z.tuple([z.string(), z.object({ peer: z.string(), isRelay: z.boolean() })]));

/** A Java agent that drains sends no heartbeats, and must still be reached. */
const FORGET_AFTER_MS = 600_000;
const MOST_AGENTS = 100_000;

/** The agents that registered with this proxy, by the context in their URL. It is kept on disk for a restart. */
export class AgentTable {
  readonly #file: string;
  readonly #hub: TunnelHub;
  readonly #logger: Logger;
  readonly #hops = new Map<string, Hop>();
  /** The contexts that have registered or been called since the last sweep. */
  readonly #seen = new Set<string>();
  readonly #stopSweeping = every(FORGET_AFTER_MS, () => this.#sweep());
  #saved = Promise.resolve();
  #isSaveQueued = false;

  constructor(directory: string, hub: TunnelHub, logger: Logger) {
    this.#file = path.join(directory, FILE);
    this.#hub = hub;
    this.#logger = logger;
    try {
      this.#hops = new Map(stored.parse(JSON.parse(fs.readFileSync(this.#file, 'utf8'))));
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') logger.warn(`${this.#file} cannot be read. Heartbeats will rebuild it.`);
    }
  }

  get size(): number {
    return this.#hops.size;
  }

  /** Returns the agent's context, and a function that takes back what was new. */
  add(agentUrl: string, isRelay: boolean): { context: string; undo: () => void } {
    const peer = agentUrl.replace(/\/+$/, '');
    const context = tunnelNameOf(peer) ?? contextOf(peer);
    const known = this.#hops.get(context);
    if (!known && this.#hops.size >= MOST_AGENTS)
      throw new InputError('TOO_MANY_AGENTS', `One proxy takes at most ${MOST_AGENTS} agents.`);
    this.#seen.add(context);
    if (known?.peer === peer && known.isRelay === isRelay) return { context, undo: () => {} };
    this.#set(context, { peer, isRelay });
    return { context, undo: () => this.#set(context, known) };
  }

  hopTo(context: string): Hop {
    const hop = this.#hops.get(context);
    if (hop) this.#seen.add(context);
    if (hop) return tunnelNameOf(hop.peer) ? this.#hub.hopTo(context) : hop;
    const message = `No agent '${context}' has registered with this proxy.`;
    // The table may have been lost with the volume, and then heartbeats are about to rebuild it.
    throw this.#hub.isYoung ? relayUnavailable(message) : new StrideError('NO_SUCH_AGENT', message);
  }

  close(): Promise<void> {
    this.#stopSweeping();
    return this.#saved;
  }

  #sweep(): void {
    for (const context of this.#hops.keys()) if (!this.#seen.has(context)) this.#set(context, undefined);
    this.#seen.clear();
  }

  #set(context: string, hop: Hop | undefined): void {
    if (hop) this.#hops.set(context, hop);
    else this.#hops.delete(context);
    // One write covers all that changed while the last was under way.
    if (!this.#isSaveQueued) this.#saved = this.#saved.then(() => this.#save());
    this.#isSaveQueued = true;
  }

  async #save(): Promise<void> {
    this.#isSaveQueued = false;
    try {
      await fs.promises.writeFile(`${this.#file}.tmp`, JSON.stringify([...this.#hops]));
      renameOver(`${this.#file}.tmp`, this.#file);
    } catch (error) {
      this.#logger.warn(
        `The list of agents was not saved, so a restart will wait for heartbeats: ${describeError(error)}`,
      );
    }
  }
}

/**
 * `<host>-<port>` as on Step's proxy, so that one can replace the other under a running grid. Step's stops there, and
 * mixes up the agents of another proxy, which differ only by path.
 */
function contextOf(agentUrl: string): string {
  const { protocol, hostname, port, pathname, search, hash, username, password } = new URL(agentUrl);
  if (!/^https?:$/.test(protocol) || search || hash || username || password)
    throw new InputError('BAD_MESSAGE', "The field 'agentRef.agentUrl' must be a plain http:// or https:// URL.");
  if (pathname === '/' && /^[\w.-]+$/.test(hostname)) return `${hostname}-${port || -1}`;
  const name = (pathname.split('/').at(-1) || hostname).replace(/[^\w.-]/g, '');
  return `${name.slice(0, 100)}-${sha256(agentUrl).slice(0, 12)}`;
}
