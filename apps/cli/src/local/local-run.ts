import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { filesOf } from '@stride/automation-package';
import type { AgentKeyword, AutomationPackage, KeywordFile } from '@stride/automation-package';
import type { GridExecution, Provisioning } from '@stride/grid';
import type { FileVersion } from '@stride/protocol';
import type { Terminal, TerminalReporter } from '@stride/reports';
import { unlessAborted } from '@stride/system';
import type { EmbeddedGrid } from './embedded-grid.ts';
import { LocalAgent } from './local-agent.ts';
import type { WorkSlot } from './work-slot.ts';

interface Parts {
  automationPackage: AutomationPackage;
  options: {
    parameters: Record<string, string>;
    maxTokens: number;
    startTimeoutMs: number;
    verbose: boolean;
    debug: boolean;
  };
  slot: WorkSlot;
  terminal: Terminal;
  reporter: TerminalReporter;
}

interface ExecutionRequest {
  id: string;
  planName: string;
  needed: AgentKeyword[];
  signal: AbortSignal;
}

const KEEP_FOR_MS = 7 * 24 * 3_600_000;
const MAX_SNAPSHOTS_MB = 1_024;
const MAX_PROJECTS_MB = 4_096;

/** The grid and agent of one `--local` command. Neither is started before a plan needs it. */
export class LocalRun {
  readonly #parts: Parts;
  readonly #agent: LocalAgent;
  /** By project. Every plan of the run sees the same snapshot. */
  readonly #snapshots = new Map<string, Promise<FileVersion>>();
  #embedded: Promise<EmbeddedGrid> | undefined;

  constructor(parts: Parts) {
    const { options, slot, terminal, automationPackage } = parts;
    this.#parts = parts;
    this.#agent = new LocalAgent({
      embedded: () => this.#embeddedGrid(),
      directory: slot.scratch,
      startTimeoutMs: options.startTimeoutMs,
      onLine: (line) => this.#onAgentLine(line),
      warn: (message) => terminal.warn(automationPackage.secrets.mask(message)),
      configuration: {
        agentHost: '127.0.0.1',
        registrationPeriod: 1_000,
        gridReadTimeout: 20_000,
        // A call carries the previous keyword's output among its properties.
        agentPayloadLimit: '400mb',
        tokenGroups: [{ capacity: options.maxTokens }],
        workingDir: slot.scratch,
        npmProjectWorkspaceCleanupIdleTimeMs: KEEP_FOR_MS,
        fileManagerConfiguration: {
          path: path.join(slot.directory, 'agent'),
          // What is worth keeping is the prepared project; the download is a copy of the grid's snapshot.
          cleanupTimeToLiveMinutes: 0,
          maxSizeMb: MAX_PROJECTS_MB,
        },
        logging: { level: options.debug ? 'debug' : 'info' },
      },
    });
  }

  async startExecution({ id, planName, needed, signal }: ExecutionRequest): Promise<GridExecution> {
    const agentIsReady = this.#agent.ensure() ?? this.#agent.check().then(() => this.#agent.ensure());
    await unlessAborted(
      Promise.all([agentIsReady, ...needed.flatMap(filesOf).map((file) => this.#snapshot(file))]),
      signal,
    );
    const { grid } = await this.#embeddedGrid();
    return grid.startExecution({
      id,
      name: planName,
      provisioning: this.#provisioning(planName),
      fileOf: (file) => this.#snapshot(file),
    });
  }

  async close(): Promise<void> {
    await this.#agent.stop();
    await this.#embedded?.then((embedded) => embedded.close()).catch(() => {});
  }

  #provisioning(planName: string): Provisioning {
    const { terminal, options, automationPackage } = this.#parts;
    const capacityHint = 'Raise --localAgentMaxTokens.';
    return {
      // A busy agent is worth waiting for, and a missing one is replaced.
      busyTimeoutMs: Infinity,
      noMatchTimeoutMs: 0,
      capacity: { tokens: options.maxTokens, hint: capacityHint },
      ensureAgent: (signal) => {
        const starting = this.#agent.ensure();
        return starting && unlessAborted(starting, signal);
      },
      checkAgent: () => this.#agent.check(),
      applicable: (routing) => {
        const criteria = Object.entries(routing).map((criterion) =>
          automationPackage.secrets.mask(criterion.join('=')),
        );
        if (criteria.length > 0)
          terminal.warn(`A local run has one agent, so this routing is ignored: ${criteria.join(', ')}.`);
        return {};
      },
      onWait: () =>
        terminal.warn(
          `The plan '${planName}' needs more tokens than the agent's ${options.maxTokens}, so its surplus parallel steps wait their turn. ${capacityHint}`,
        ),
    };
  }

  #embeddedGrid(): Promise<EmbeddedGrid> {
    const { slot, options, terminal, automationPackage } = this.#parts;
    return (this.#embedded ??= import('./embedded-grid.ts').then(({ startEmbeddedGrid }) =>
      startEmbeddedGrid({
        cacheDirectory: path.join(slot.directory, 'grid'),
        keepForMs: KEEP_FOR_MS,
        maxCacheMb: MAX_SNAPSHOTS_MB,
        log: options.verbose ? (line) => terminal.note(`[grid] ${automationPackage.secrets.mask(line)}`) : undefined,
      }),
    ));
  }

  #snapshot({ path: project }: KeywordFile): Promise<FileVersion> {
    let snapshot = this.#snapshots.get(project);
    if (!snapshot) {
      const { automationPackage, slot, options, terminal } = this.#parts;
      const source = path.join(automationPackage.root, project);
      // The work directory may lie inside the project.
      const workDirectory = path.relative(realpathSync(source), slot.home).replaceAll(path.sep, '/');
      const skip = (file: string) =>
        file === workDirectory || automationPackage.isIgnored(path.posix.join(project, file));
      if (
        existsSync(path.join(source, 'node_modules')) &&
        !skip('node_modules') &&
        !options.parameters.skipNpmInstall
      ) {
        const modules = path.posix.join(project, 'node_modules');
        terminal.warn(
          `${modules} is copied to the agent after every edit, which is slow. List node_modules in .apignore.`,
        );
      }
      snapshot = this.#embeddedGrid().then(({ files }) => files.add(source, skip));
      this.#snapshots.set(project, snapshot);
    }
    return snapshot;
  }

  #onAgentLine(written: string): void {
    const { options, terminal, reporter, automationPackage } = this.#parts;
    const line = automationPackage.secrets.mask(written);
    const [, level, message = ''] = /^\S+Z (\w+) +(.*)/.exec(line) ?? [];
    if (message.startsWith('Installing')) reporter.activity = 'npm install';
    if (message.startsWith('The install ended')) reporter.activity = undefined;
    if (options.verbose) terminal.note(`[agent] ${line}`);
    else if (level === 'WARN' || level === 'ERROR') terminal.warn(message);
  }
}
