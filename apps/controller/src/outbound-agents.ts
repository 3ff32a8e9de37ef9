import fs from 'node:fs';
import { errorCode, isTunnelName, StrideError, tunnelNameOf } from '@stride/protocol';
import type { AgentRef } from '@stride/protocol';
import { addAgentRelay, CUT_OFF_PATH, forwardUpgrade, TunnelHub } from '@stride/relay';
import type { Hop } from '@stride/relay';
import { parseMessage, PeerClient, urlOf } from '@stride/service';
import type { GridKey, Logger, Server, Upgrade } from '@stride/service';
import type { TokenPool } from '@stride/tokens';
import * as z from 'zod';
import type { ControllerSettings } from './settings.ts';
import type { DataDirectory } from './storage/data-directory.ts';
import { ageMs, namesIn, readUnflushed, writeWhole } from './storage/files.ts';

interface Parts {
  settings: ControllerSettings;
  key: GridKey | undefined;
  data: DataDirectory;
  logger: Logger;
  address: { url: string };
  pool: () => TokenPool;
}

interface Whereabouts {
  replicaId: string;
  url: string;
}

const CONNECT_TIMEOUT_MS = 3_000;
const NAME_IN_URL = /(?<=\/)[^/]*-outbound-[0-9a-f]{16}(?=[^/]*$)/;

/** The agents that dial this controller. A tunnel ends at one replica, and a file in `dataDir` tells the others which. */
export class OutboundAgents {
  /** Reaches these agents, and any other. */
  readonly client: PeerClient;
  readonly #parts: Parts;
  readonly #hub: TunnelHub;
  /** Every URL under which this replica has been noted. An earlier replica may have had one of them. */
  readonly #ownUrls = new Set<string>();

  constructor(server: Server, parts: Parts) {
    const { key, logger, settings } = parts;
    this.#parts = parts;
    this.#hub = new TunnelHub(server, {
      logger,
      onAttached: (name, upgrade) => this.#note(name, upgrade),
      onEnded: (name) => this.#forget(name),
      onCutOff: (names) => this.#withdraw(names.filter((name) => !this.#elsewhere(name))),
      passOn: (name, upgrade) => this.#passOn(name, upgrade),
    });
    this.client = new PeerClient(key, CONNECT_TIMEOUT_MS, {
      trustsAnyCertificate: settings.allowInvalidAgentCertificates,
      connectDirectly: this.#hub.connect,
    });
    addAgentRelay(server, { client: this.client, name: 'The controller', hopTo: (name) => this.#hopTo(name) });
    server.post(CUT_OFF_PATH, ({ body }, reply) => {
      this.#withdraw(parseMessage(z.array(z.string()), body));
      return reply.code(204).send();
    });
  }

  /** Gives an outbound agent a URL that Step's clients can call. */
  readonly publish = (agent: AgentRef): AgentRef => {
    const name = tunnelNameOf(agent.agentUrl);
    return name ? { ...agent, agentUrl: `${this.#parts.address.url}/${name}`, localAgentUrl: agent.agentUrl } : agent;
  };

  readonly peerOf = ({ agentUrl, localAgentUrl }: AgentRef): string => {
    const name = tunnelNameOf(localAgentUrl ?? '');
    return name ? this.#hopTo(name).peer : agentUrl;
  };

  /** Removes the notes that killed replicas left of agents which never came back. */
  async tidy(): Promise<void> {
    const present = new Set(
      (await this.#parts.pool().list()).tokens.map(({ agent }) => tunnelNameOf(agent.localAgentUrl ?? '')),
    );
    // An empty store may just have lost its state.
    if (present.size === 0) return;
    for (const name of namesIn(this.#parts.data.path('tunnels'))) {
      if (!present.has(name) && ageMs(this.#fileOf(name)) > this.#parts.settings.agentTtlMs)
        fs.rmSync(this.#fileOf(name), { force: true });
    }
  }

  close(): Promise<void> {
    this.#hub.close();
    return this.client.close();
  }

  /** Otherwise a killed agent would be offered until its time to live ends. Behind proxies its URL still has its name. */
  #withdraw(names: string[]): void {
    if (names.length === 0) return;
    const { pool, logger } = this.#parts;
    const cutOff = new Set(names);
    pool()
      .withdraw(({ agentUrl }) => cutOff.has(NAME_IN_URL.exec(agentUrl)?.[0] ?? ''))
      .catch((err: unknown) => logger.debug({ err }, 'The tokens of agents that are cut off were not withdrawn.'));
  }

  #hopTo(name: string): Hop {
    if (!isTunnelName(name)) throw new StrideError('NO_SUCH_AGENT', `No agent '${name}' has dialled this controller.`);
    const elsewhere = this.#hub.isAttached(name) ? undefined : this.#elsewhere(name);
    return elsewhere ? { peer: `${elsewhere}/${name}`, isRelay: true } : this.#hub.hopTo(name);
  }

  /** A load balancer may send an agent that was cut off to another replica than the one that waits for its replies. */
  async #passOn(name: string, upgrade: Upgrade): Promise<boolean> {
    this.#ownUrls.add(this.#urlAt(upgrade));
    const peer = this.#elsewhere(name);
    return (
      peer !== undefined &&
      forwardUpgrade(this.client, upgrade, { peer }).then(
        () => true,
        () => false,
      )
    );
  }

  #elsewhere(name: string): string | undefined {
    const { replicaId, url } = this.#whereabouts(name) ?? {};
    const isOwn = replicaId === this.#parts.data.replicaId || this.#ownUrls.has(url ?? '');
    return isOwn || !this.#parts.data.isAlive(replicaId ?? '') ? undefined : url;
  }

  #whereabouts(name: string): Whereabouts | undefined {
    return readUnflushed(this.#fileOf(name));
  }

  #note(name: string, upgrade: Upgrade): void {
    const { data, logger } = this.#parts;
    const whereabouts: Whereabouts = { replicaId: data.replicaId, url: this.#urlAt(upgrade) };
    this.#ownUrls.add(whereabouts.url);
    try {
      writeWhole(this.#fileOf(name), JSON.stringify(whereabouts));
    } catch (error) {
      logger.warn(`Other replicas cannot be told where the agent ${name} is (${errorCode(error)}).`);
    }
  }

  #forget(name: string): void {
    if (this.#whereabouts(name)?.replicaId === this.#parts.data.replicaId)
      fs.rmSync(this.#fileOf(name), { force: true });
  }

  /** Behind a load balancer, the address at which a connection arrived is this replica's own. */
  #urlAt({ request: { socket } }: Upgrade): string {
    const { replicaUrl, ssl } = this.#parts.settings;
    return replicaUrl ?? urlOf(socket.localAddress?.replace(/^::ffff:/, ''), socket.localPort ?? 0, ssl);
  }

  #fileOf(name: string): string {
    return this.#parts.data.path('tunnels', name);
  }
}
