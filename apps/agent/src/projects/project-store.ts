import path from 'node:path';
import type { DiskCache, Lease, Shelf } from '@stride/cache';
import { cacheNameOf, download, downloadSource } from '@stride/file-transfer';
import type { Download } from '@stride/file-transfer';
import { installVariant, manifestWarnings, readManifest } from '@stride/keyword-project';
import type { CopyPlan } from '@stride/keyword-project';
import type { FileVersion } from '@stride/protocol';
import type { Logger, PeerClient } from '@stride/service';
import type { AgentSettings } from '../settings.ts';
import { GuardedShelf } from './guarded-shelf.ts';
import type { Guarded } from './guarded-shelf.ts';
import { compileProject, DOWNLOADED_FILE, installProject, installShared, unpackProject } from './prepare-steps.ts';
import type { DependenciesMeta } from './prepare-steps.ts';
import { SessionDirectories } from './session-directories.ts';
import type { SessionRoot } from './session-root.ts';

interface Parts {
  settings: AgentSettings;
  logger: Logger;
  env: NodeJS.ProcessEnv;
  cache: DiskCache;
  client: PeerClient;
  sessionRoot: SessionRoot;
}

export interface ProjectRequest {
  project: FileVersion;
  install: boolean;
  /** Kept up to date with what the request waits for. */
  progress: { activity: string };
}

/** A prepared project, kept on disk until it is released. */
export interface OpenProject {
  /** Equal for everyone who has the same prepared files. */
  id: string;
  name: string;
  keywordDirectory: string;
  warnings: string[];
  installLog: string | undefined;
  directories: SessionDirectories;
  release(): void;
}

interface ProjectMeta {
  name: string;
  keywordDirectory: string;
  warnings: string[];
  /** Of an install inside the project itself. */
  installLog?: string;
  /** Names the entry that holds its `node_modules`, if it has none of its own. */
  dependencies?: string;
}

/** Installed and compiled files fit one Node.js only. Raise the first number when preparing changes its result. */
const RUNTIME = [2, process.versions.modules, process.platform, process.arch].join('-');
const AS_IT_IS = 'as-it-is';
const INSTALLING = 'preparing the keyword project (unpacking and npm install)';

/** Downloads, unpacks, installs and compiles each project once for each content, whatever ids it arrives under. */
export class ProjectStore {
  readonly #parts: Parts & { signal: AbortSignal };
  readonly #cancelled = new AbortController();
  readonly #downloads: Shelf<Download>;
  readonly #projects: GuardedShelf<ProjectMeta>;
  readonly #dependencies: GuardedShelf<DependenciesMeta>;
  readonly #directories = new Map<string, SessionDirectories>();
  readonly #installed: string;

  constructor(parts: Parts) {
    const { cache, logger } = parts;
    this.#installed = `${RUNTIME}-installed-${installVariant(parts.env)}`;
    this.#parts = { ...parts, signal: this.#cancelled.signal };
    this.#downloads = cache.shelf('download');
    this.#projects = new GuardedShelf(cache, 'project', logger);
    this.#dependencies = new GuardedShelf(cache, 'dependencies', logger);
    cache.onRemove((directory) => {
      for (const [id, directories] of this.#directories) {
        if (id.includes(directory) && this.#directories.delete(id)) void directories.close();
      }
    });
  }

  async open(request: ProjectRequest): Promise<OpenProject> {
    const variant = request.install ? this.#installed : `${RUNTIME}-as-shipped`;
    const alias = JSON.stringify([request.project.fileId, request.project.version, variant]);
    // Whatever is leased on the way stays so until the end, or a small cache could evict it in between.
    const held: Lease<unknown>[] = [];
    try {
      const project = (await this.#projects.find(alias)) ?? (await this.#prepare(request, variant, held));
      held.push(project.lease);
      project.lease.alias(alias);
      request.progress.activity = INSTALLING;
      const { dependencies: key } = project.lease.meta;
      const dependencies = key === undefined ? undefined : await this.#install(key, project.lease.directory);
      held.pop();
      request.progress.activity = "making the session's directory";
      return this.#opened(project, dependencies);
    } finally {
      for (const lease of held) lease.release();
    }
  }

  /** A folder that is no npm project, so nothing is installed or compiled. */
  async openFolder(file: FileVersion): Promise<OpenProject> {
    const alias = JSON.stringify([file.fileId, file.version, AS_IT_IS]);
    let folder = await this.#projects.find(alias);
    if (!folder) {
      const downloaded = await this.#download(file);
      folder = await this.#projects
        .acquire(`${downloaded.meta.sha256}-${AS_IT_IS}`, async (directory) => {
          await unpackProject(downloaded, directory, this.#parts, true);
          return { name: downloaded.meta.name, keywordDirectory: '', warnings: [] };
        })
        .finally(() => downloaded.release());
      folder.lease.alias(alias);
    }
    return this.#opened(folder, undefined);
  }

  cancelPreparations(): void {
    this.#cancelled.abort();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#directories.values()].map((directories) => directories.parkAndClose()));
  }

  async #prepare(request: ProjectRequest, variant: string, held: Lease<unknown>[]): Promise<Guarded<ProjectMeta>> {
    request.progress.activity = 'downloading the keyword project';
    const downloaded = await this.#download(request.project);
    held.push(downloaded);
    request.progress.activity = INSTALLING;
    return this.#projects.acquire(`${downloaded.meta.sha256}-${variant}`, async (directory) => {
      await unpackProject(downloaded, directory, this.#parts);
      const manifest = readManifest(directory);
      const installs = request.install && manifest.needsInstall;
      const key = installs && manifest.dependenciesKey ? `${manifest.dependenciesKey}-${variant}` : undefined;
      const shared = key === undefined ? undefined : (await this.#install(key, directory)).lease;
      if (shared) held.push(shared);
      const dependencies = shared?.meta.isUsable ? key : undefined;
      const installLog = installs && !dependencies ? await installProject(directory, manifest, this.#parts) : undefined;
      // An install script may have moved the keyword folder.
      const { keywordDirectory } = installLog === undefined ? manifest : readManifest(directory);
      const compileWarnings = await compileProject(directory, keywordDirectory, dependencies && shared?.directory);
      const warnings = [...(await manifestWarnings(manifest, installs)), ...compileWarnings];
      return {
        name: downloaded.meta.name.replace(/\.zip$/i, ''),
        keywordDirectory,
        warnings,
        installLog,
        dependencies,
      };
    });
  }

  #download(file: FileVersion): Promise<Lease<Download>> {
    const { settings, client, signal, logger } = this.#parts;
    const source = downloadSource(settings.fileServerHost ?? settings.gridHost, settings, client, signal);
    return this.#downloads.acquire(cacheNameOf(file), async (directory) => {
      const meta = await download(source, file, path.join(directory, DOWNLOADED_FILE));
      logger.info(`Downloaded the keyword project ${JSON.stringify(meta.name)}.`);
      return { meta, contentName: meta.sha256 };
    });
  }

  #install(key: string, project: string): Promise<Guarded<DependenciesMeta>> {
    return this.#dependencies.acquire(key, (directory) => installShared(project, directory, this.#parts));
  }

  #opened(project: Guarded<ProjectMeta>, dependencies: Guarded<DependenciesMeta> | undefined): OpenProject {
    const { sessionRoot, cache } = this.#parts;
    const { name, keywordDirectory, warnings, installLog = dependencies?.lease.meta.installLog } = project.lease.meta;
    const plans: CopyPlan[] = dependencies ? [project.plan, dependencies.plan] : [project.plan];
    const id = plans.map(({ root }) => root).join('\n');
    const directories = this.#directories.get(id) ?? new SessionDirectories(name, plans, sessionRoot, cache);
    this.#directories.set(id, directories);
    const release = () => {
      project.lease.release();
      dependencies?.lease.release();
    };
    return { id, name, keywordDirectory, warnings, installLog, directories, release };
  }
}
