import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { calledKeywords, filesOf, KeywordFiles } from '@stride/automation-package';
import type { AutomationPackage, KeywordFile, LocatedFile, RunnablePlan } from '@stride/automation-package';
import type { GridExecution, Provisioning } from '@stride/grid';
import { AGENT_TYPE, agentTypeOf } from '@stride/protocol';
import type { FileVersion } from '@stride/protocol';
import type { Terminal, TerminalReporter } from '@stride/reports';
import { unlessAborted } from '@stride/system';
import type { Options } from '../options/options.ts';
import type { AgentProcess } from './agent-process.ts';
import type { EmbeddedGrid } from './embedded-grid.ts';
import { LocalAgents } from './local-agents.ts';
import type { AgentProvider } from './providers/provider.ts';
import { KEEP_FOR_MS } from './work-slot.ts';
import type { WorkSlot } from './work-slot.ts';

interface Parts {
  automationPackage: AutomationPackage;
  options: Options;
  settings: {
    parameters: Record<string, string>;
    isShared: boolean;
    maxTokens: number;
    startTimeoutMs: number;
    verbose: boolean;
    debug: boolean;
  };
  slot: WorkSlot;
  spareAgents: AgentProcess[];
  terminal: Terminal;
  reporter: TerminalReporter;
}

const MAX_SNAPSHOTS_MB = 1_024;

/** The grid and agents of one `--local` command. None is started before a plan needs it. */
export class LocalRun {
  readonly #parts: Parts;
  readonly #files: KeywordFiles;
  readonly #agents: LocalAgents;
  /** Every plan of the run sees the same snapshot. */
  readonly #snapshots = new Map<LocatedFile, Promise<FileVersion>>();
  #embedded: Promise<EmbeddedGrid> | undefined;

  constructor(parts: Parts) {
    const { options, settings, slot, spareAgents, terminal, automationPackage } = parts;
    this.#parts = parts;
    // The work directory may lie inside the package.
    const workDirectory = path.relative(realpathSync(automationPackage.root), slot.home).replaceAll(path.sep, '/');
    const isIgnored = (file: string) => file === workDirectory || automationPackage.isIgnored(file);
    this.#files = new KeywordFiles(
      { ...automationPackage, isIgnored },
      {
        stepHome: options.text('stepHome'),
        stepHomeHint: 'Point --stepHome at the folder of an installed Step controller.',
        stepCopies: path.join(slot.directory, 'step'),
        scratch: slot.scratch,
      },
    );
    this.#agents = new LocalAgents({
      options,
      own: { slot, spareAgents, isShared: settings.isShared },
      files: this.#files,
      agent: {
        slot,
        embedded: () => this.#embeddedGrid(),
        tokens: settings.maxTokens,
        logLevel: settings.debug ? 'debug' : 'info',
        startTimeoutMs: settings.startTimeoutMs,
        onLine: (line, provider) => this.#onAgentLine(line, provider),
        warn: (message) => terminal.warn(automationPackage.secrets.mask(message)),
      },
    });
  }

  /** Throws if this machine cannot serve these plans. It starts nothing. */
  requireAgents(plans: RunnablePlan[]): Promise<void> {
    return this.#agents.require(this.#parts.automationPackage, plans);
  }

  /** What a plan reaches only through a computed name or routing is provided at that call. */
  async startExecution(id: string, plan: RunnablePlan, signal: AbortSignal): Promise<GridExecution> {
    const called = calledKeywords(this.#parts.automationPackage, plan);
    const byType = new Map(called.map((keyword) => [agentTypeOf(keyword, keyword.routing), keyword]));
    const agents = [...byType].map(
      async ([type, keyword]) =>
        this.#agents.ensure(keyword, type) ??
        this.#agents
          .get(type)
          ?.check()
          .then(() => this.#agents.ensure(keyword, type)),
    );
    const snapshots = called.flatMap(filesOf).map((file) => this.#snapshot(file));
    await unlessAborted(Promise.all([...agents, ...snapshots]), signal);
    const { grid } = await this.#embeddedGrid();
    return grid.startExecution({
      id,
      name: plan.name,
      provisioning: this.#provisioning(plan.name),
      fileOf: (file) => this.#snapshot(file),
    });
  }

  async close(): Promise<void> {
    await this.#agents.stop();
    await this.#embedded?.then((embedded) => embedded.close()).catch(() => {});
  }

  #provisioning(planName: string): Provisioning {
    const { terminal, settings, automationPackage } = this.#parts;
    const capacityHint = `Raise --localAgentMaxTokens${settings.isShared ? '' : ', or for a load test add --localAgentSharedMode'}.`;
    return {
      // A busy agent is worth waiting for, and a missing one is replaced.
      busyTimeoutMs: Infinity,
      noMatchTimeoutMs: 0,
      capacity: { tokens: settings.maxTokens, hint: capacityHint },
      ensureAgent: (signal, keyword, agentType) => {
        const starting = this.#agents.ensure(keyword, agentType);
        return starting && unlessAborted(starting, signal);
      },
      checkAgent: async ({ agentType }) => this.#agents.get(agentType)?.check(),
      onDeaf: ({ agentType }) => this.#agents.get(agentType)?.endKeywords(),
      applicable: (routing) => {
        const { [AGENT_TYPE]: _, ...ignored } = routing;
        const criteria = Object.entries(ignored).map((criterion) =>
          automationPackage.secrets.mask(criterion.join('=')),
        );
        if (criteria.length > 0)
          terminal.warn(`A local run has one agent of each type, so this routing is ignored: ${criteria.join(', ')}.`);
        return {};
      },
      onWait: () =>
        terminal.warn(
          `The plan '${planName}' needs more tokens than the agent's ${settings.maxTokens}, so its surplus parallel steps wait their turn. ${capacityHint}`,
        ),
    };
  }

  #embeddedGrid(): Promise<EmbeddedGrid> {
    const { slot, settings, terminal, automationPackage } = this.#parts;
    return (this.#embedded ??= import('./embedded-grid.ts').then(({ startEmbeddedGrid }) =>
      startEmbeddedGrid({
        cacheDirectory: path.join(slot.directory, 'grid'),
        keepForMs: KEEP_FOR_MS,
        maxCacheMb: MAX_SNAPSHOTS_MB,
        log: settings.verbose ? (line) => terminal.note(`[grid] ${automationPackage.secrets.mask(line)}`) : undefined,
      }),
    ));
  }

  async #snapshot(file: KeywordFile): Promise<FileVersion> {
    const located = await this.#files.locate(file);
    let snapshot = this.#snapshots.get(located);
    if (!snapshot) {
      const { settings, terminal } = this.#parts;
      const { source, skip } = located;
      if (
        existsSync(path.join(source, 'node_modules')) &&
        !skip('node_modules') &&
        !settings.parameters.skipNpmInstall
      ) {
        const modules = path.posix.join(file.path, 'node_modules');
        terminal.warn(
          `${modules} is copied to the agent after every edit, which is slow. List node_modules in .apignore.`,
        );
      }
      snapshot = this.#embeddedGrid().then(({ files }) => files.add(source, skip));
      this.#snapshots.set(located, snapshot);
    }
    return snapshot;
  }

  #onAgentLine(written: string, { label, isOwn, isDebugged }: AgentProvider): void {
    const { settings, terminal, reporter, automationPackage } = this.#parts;
    const line = automationPackage.secrets.mask(written);
    const [, level, message = ''] = (isOwn && /^\S+Z (\w+) +(.*)/.exec(line)) || [];
    if (message.startsWith('Installing')) reporter.activity = 'npm install';
    if (message.startsWith('The install ended')) reporter.activity = undefined;
    // A JVM that waits for its debugger says so, and would otherwise seem to hang.
    const isWaiting = isDebugged && line.startsWith('Listening for transport');
    if (settings.verbose || isWaiting) terminal.note(`[${isOwn ? '' : `${label} `}agent] ${line}`);
    else if (level === 'WARN' || level === 'ERROR') terminal.warn(message);
  }
}
