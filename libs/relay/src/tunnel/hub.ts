import type { Duplex } from 'node:stream';
import { isTunnelName, MAX_GRACE_MS, StrideError, tunnelNameOf, tunnelUrl } from '@stride/protocol';
import { refuseUpgrade } from '@stride/service';
import type { Logger, Server, Upgrade } from '@stride/service';
import { every } from '@stride/system';
import { WebSocketServer } from 'ws';
import { relayUnavailable } from '../agent-routes.ts';
import type { Hop } from '../agent-routes.ts';
import { SOCKET_OPTIONS, Tunnel, TUNNEL_PATH } from './tunnel.ts';

export interface HubOptions {
  logger: Logger;
  onAttached?: (name: string, upgrade: Upgrade) => void;
  onEnded?: (name: string) => void;
  /** Agents that have been cut off for longer than dialling again takes. They may still come back. */
  onCutOff: (names: string[]) => void;
  /** Offered an agent that wants to go on with a tunnel that is not here. Resolves to whether it took it. */
  passOn?: (name: string, upgrade: Upgrade) => Promise<boolean>;
}

/** Where a proxy tells our controller of the agents that it cannot call at present. */
export const CUT_OFF_PATH = '/grid/tunnel/cut-off';

const RETURN_WITHIN_MS = 20_000;
const REDIAL_WITHIN_MS = 2_000;

/** The end of the tunnels that outbound agents dial. */
export class TunnelHub {
  readonly #options: HubOptions;
  readonly #tunnels = new Map<string, { id: string; tunnel: Tunnel }>();
  readonly #sockets = new WebSocketServer({ ...SOCKET_OPTIONS, noServer: true, clientTracking: false });
  readonly #youngUntilMs = Date.now() + RETURN_WITHIN_MS;
  readonly #endedWhileYoung = new Set<string>();
  /** When each lost its socket, until that has been told. */
  readonly #cutAtMs = new Map<string, number>();
  readonly #stopTelling = every(REDIAL_WITHIN_MS / 4, () => this.#tellOfCuts());

  constructor(server: Server, options: HubOptions) {
    this.#options = options;
    server.upgradeRoute(TUNNEL_PATH, { isOpen: false, handle: (upgrade) => void this.#onUpgrade(upgrade) });
  }

  get size(): number {
    return this.#tunnels.size;
  }

  /** Shortly after a start, an agent that is not here may be on its way back. */
  get isYoung(): boolean {
    return Date.now() < this.#youngUntilMs;
  }

  isAttached(name: string): boolean {
    return this.#tunnels.get(name)?.tunnel.isAttached ?? false;
  }

  /** A request is let into a tunnel only while it is up, so that one which cannot be delivered is known not to be. */
  hopTo(name: string): Hop {
    if (this.isAttached(name)) return { peer: tunnelUrl(name), isRelay: true };
    if (this.#tunnels.has(name) || (this.isYoung && !this.#endedWhileYoung.has(name)))
      throw relayUnavailable(`The connection of the agent ${name} is cut.`);
    throw new StrideError('AGENT_UNREACHABLE', `The agent ${name} is no longer connected.`);
  }

  /** For a client's `connectDirectly`. */
  readonly connect = (hostname: string): Duplex | undefined => {
    const name = tunnelNameOf(hostname);
    return name === undefined ? undefined : this.#tunnels.get(name)?.tunnel.openChannel();
  };

  close(): void {
    this.#stopTelling();
    for (const { tunnel } of this.#tunnels.values()) tunnel.end('this service is stopping');
  }

  async #onUpgrade(upgrade: Upgrade): Promise<void> {
    const { request, connection, head, query } = upgrade;
    const [name, id, graceMs] = [query.get('name') ?? '', query.get('id') ?? '', Number(query.get('graceMs'))];
    if (!isTunnelName(name) || !id || !(graceMs >= 0 && graceMs <= MAX_GRACE_MS))
      return refuseUpgrade(connection, 400, 'A tunnel needs a name, an id and graceMs.');
    if (query.has('resume') && this.#tunnels.get(name)?.id !== id) {
      if (await this.#options.passOn?.(name, upgrade)) return;
      return refuseUpgrade(connection, 410, 'This tunnel has ended.');
    }
    this.#sockets.handleUpgrade(request, connection, head, (socket) => {
      this.#tunnelFor(name, id, graceMs).attach(socket);
      this.#cutAtMs.delete(name);
      this.#options.onAttached?.(name, upgrade);
    });
  }

  #tellOfCuts(): void {
    const names = [...this.#cutAtMs].filter(([, atMs]) => Date.now() - atMs >= REDIAL_WITHIN_MS).map(([name]) => name);
    for (const name of names) this.#cutAtMs.delete(name);
    if (names.length > 0) this.#options.onCutOff(names);
  }

  #tunnelFor(name: string, id: string, graceMs: number): Tunnel {
    const { logger, onEnded } = this.#options;
    const earlier = this.#tunnels.get(name);
    if (earlier?.id === id) return earlier.tunnel;
    earlier?.tunnel.end('the agent has started a new one');
    const tunnel = new Tunnel({
      graceMs,
      onDetached: () => this.#cutAtMs.set(name, Date.now()),
      onEnded: () => {
        this.#tunnels.delete(name);
        if (this.isYoung) this.#endedWhileYoung.add(name);
        logger.info(`The agent ${name} is no longer connected.`);
        onEnded?.(name);
      },
    });
    this.#tunnels.set(name, { id, tunnel });
    logger.info(`The agent ${name} has connected.`);
    return tunnel;
  }
}
