import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { DiskCache } from '@stride/cache';
import {
  cacheOptions,
  closeServer,
  createServer,
  gridKeyOf,
  PeerClient,
  SHORTEST_SWEEP_MS,
  timeToLiveMs,
  tlsOf,
} from '@stride/service';
import type { Logger, Server } from '@stride/service';
import { deferred, pause, settlesWithin, startReaper } from '@stride/system';
import { connect } from './connection.ts';
import type { Connection } from './connection.ts';
import { addControlRoutes } from './control-routes.ts';
import { GridLink } from './grid-link.ts';
import { addMetrics } from './metrics.ts';
import { ProjectStore } from './projects/project-store.ts';
import { SessionRoot } from './projects/session-root.ts';
import { JVM_KEYS } from './settings.ts';
import type { AgentSettings } from './settings.ts';
import { addTokenRoutes } from './token-routes.ts';
import { Tokens } from './tokens.ts';
import { InstalledTools } from './tools/installed-tools.ts';
import { keywordEnvironment } from './workers/environment.ts';
import { WorkerPool } from './workers/worker-pool.ts';

/** A grant made just before maintenance was posted may still be on its way. */
const LATE_GRANT_MS = 300;
/** What sessions get to close in when the agent must go at once. */
const HURRIED_CLOSE_MS = 2_000;
const LAST_REPLIES_MS = 15_000;

interface Parts {
  settings: AgentSettings;
  logger: Logger;
  cache: DiskCache;
  sessionRoot: SessionRoot;
  server: Server;
  client: PeerClient;
  env: NodeJS.ProcessEnv;
}

/** Wires the agent's parts together, and stops them in the right order. */
export class Agent {
  readonly #parts: Parts;
  readonly #projects: ProjectStore;
  readonly #workers: WorkerPool;
  readonly #tools: InstalledTools;
  readonly #tokens: Tokens;
  readonly #link: GridLink;
  readonly #dismissReaper = startReaper(fileURLToPath(new URL('reaper.cjs', import.meta.url)));
  readonly #stopped = deferred();
  readonly #hurry = new AbortController();
  #connection: Connection | undefined;
  #draining: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  /** `secretVariables` are environment variables that keywords must not see. */
  static async start(settings: AgentSettings, logger: Logger, secretVariables: string[]): Promise<Agent> {
    logSettings(settings, logger);
    const { agentForker, workingDir } = settings;
    const key = gridKeyOf(settings);
    const server = createServer({
      logger,
      key,
      bodyLimit: { bytes: settings.agentPayloadLimit, setting: 'agentPayloadLimit' },
      tls: settings.agentConnection === 'inbound' ? await tlsOf(settings) : undefined,
      keepAliveMs: settings.agentServerTimeout,
    });
    const cache = await openCache(settings, logger);
    const sessionsParent = agentForker.workingDirectory ?? path.join(workingDir, 'npm-project-workspaces');
    const sessionRoot = await SessionRoot.open(sessionsParent, agentForker.user, logger);
    const relay = settings.agentConnection === 'outbound' ? await import('@stride/relay') : undefined;
    const client = new PeerClient(key, settings.gridConnectTimeout, { connectThrough: relay?.connectThroughWebProxy });
    const env = keywordEnvironment(settings, secretVariables);
    if (agentForker.user) env.HOME = sessionRoot.makeHome();
    const agent = new Agent({ settings, logger, cache, sessionRoot, server, client, env });
    try {
      await agent.#serve();
    } catch (error) {
      await agent.stopNow();
      throw error;
    }
    return agent;
  }

  private constructor(parts: Parts) {
    this.#parts = parts;
    const agentId = randomUUID();
    this.#projects = new ProjectStore(parts);
    this.#workers = new WorkerPool({
      ...parts,
      projects: this.#projects,
      onShutdownRequest: () => void this.drainAndStop(),
    });
    this.#tools = new InstalledTools(parts, this.#projects);
    this.#tokens = new Tokens(agentId, this.#workers, this.#tools, parts);
    this.#link = new GridLink(agentId, this.#tokens.descriptions, parts);
  }

  get stopped(): Promise<void> {
    return this.#stopped.promise;
  }

  async drainAndStop(): Promise<void> {
    await this.#drain();
    await (this.#closing ??= this.#close());
  }

  stopNow(): Promise<void> {
    this.#hurry.abort();
    return (this.#closing ??= this.#close());
  }

  async #serve(): Promise<void> {
    const { settings, server, logger, cache, sessionRoot } = this.#parts;
    const [tokens, workers, link] = [this.#tokens, this.#workers, this.#link];
    const onCall = settings.exposeMetrics ? await addMetrics(server, { tokens, workers, cache, link }) : undefined;
    addTokenRoutes(server, { tokens, workers, logger, onCall, gridUrl: settings.gridHost });
    cache.onPressure(() => workers.endIdleWorkers());
    addControlRoutes(server, {
      settings,
      tokens,
      link,
      hasDiskSpace: () => sessionRoot.hasSpace(),
      drain: () => this.#drain(),
      stop: () => void this.drainAndStop(),
    });
    const connection = (this.#connection = await connect(server, settings, logger));
    logger.info(`The agent ${connection.description}, with ${tokens.descriptions.length} tokens.`);
    link.start(connection);
    workers.startSpares();
  }

  #drain(): Promise<void> {
    const { settings, logger } = this.#parts;
    return (this.#draining ??= (async () => {
      logger.info(`Draining: waiting up to ${settings.gracefulShutdownTimeout}ms for open sessions to end.`);
      const deadline = Date.now() + settings.gracefulShutdownTimeout;
      const withdrawn = this.#link.withdrawTokens().then(() => pause(LATE_GRANT_MS, this.#hurry.signal));
      await settlesWithin(withdrawn, settings.gracefulShutdownTimeout);
      while (this.#tokens.busyCount > 0 && Date.now() < deadline && !this.#hurry.signal.aborted) await pause(20);
      this.#link.stop();
      this.#tokens.stopAccepting();
    })());
  }

  async #close(): Promise<void> {
    const { server, client, cache, sessionRoot, logger } = this.#parts;
    this.#link.stop();
    this.#tokens.stopAccepting();
    const closed = this.#tokens.endAll('the agent is stopping');
    await Promise.race([closed, pause(Infinity, this.#hurry.signal)]);
    await settlesWithin(closed, HURRIED_CLOSE_MS);
    this.#projects.cancelPreparations();
    const limitMs = this.#hurry.signal.aborted ? HURRIED_CLOSE_MS : LAST_REPLIES_MS;
    await Promise.all([
      this.#workers.close(),
      this.#tools.close(),
      closeServer(server, limitMs).then(() => this.#connection?.close?.(limitMs)),
      client.close(),
    ]);
    await this.#projects.close();
    await Promise.all([cache.close(), sessionRoot.close()]);
    this.#dismissReaper();
    logger.info('The agent has stopped.');
    this.#stopped.resolve();
  }
}

function openCache(settings: AgentSettings, logger: Logger): Promise<DiskCache> {
  const { fileManagerConfiguration: files, npmProjectWorkspaceCleanupIdleTimeMs: projectIdleMs } = settings;
  const options = cacheOptions(
    files,
    path.resolve(files.path ?? path.join(settings.workingDir, 'filemanager')),
    logger,
  );
  return DiskCache.open({
    ...options,
    timeToLiveMs: (kind) => (kind === 'download' ? timeToLiveMs(files) : projectIdleMs),
    sweepEveryMs: Math.min(options.sweepEveryMs, Math.max(SHORTEST_SWEEP_MS, projectIdleMs || Infinity)),
    // The agent that this one replaces may still be closing its sessions.
    lockWaitMs: HURRIED_CLOSE_MS + 1_000,
  });
}

function logSettings({ agentForker, agentConnection, gridSecurity }: AgentSettings, logger: Logger): void {
  const ignored = Object.keys(JVM_KEYS).filter((key) => key in agentForker);
  if (ignored.length > 0)
    logger.info(`These agentForker keys only concern a JVM, and are ignored: ${ignored.join(', ')}.`);
  if (gridSecurity.jwtSecretKey || gridSecurity.allowUnauthenticated || agentConnection === 'outbound') return;
  logger.warn(
    'No gridSecurity.jwtSecretKey is set, so calls are not authenticated. The agent runs only code from its grid, ' +
      'only on the token ids it gave that grid, and answers /shutdown, /pre-stop and /token/list on loopback only.',
  );
}
