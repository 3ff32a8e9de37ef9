import fs from 'node:fs';
import path from 'node:path';
import type { Lease } from '@stride/cache';
import { unzip } from '@stride/file-transfer';
import type { Download } from '@stride/file-transfer';
import { compileKeywords, hasInstalledScripts, install, readManifest, writeCompiled } from '@stride/keyword-project';
import type { Manifest } from '@stride/keyword-project';
import { errorCode, InputError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { copyTree, listTree, removeTree } from '@stride/system';
import type { AgentSettings } from '../settings.ts';
import { giveTo } from './session-root.ts';

/** The name of the file in a download's cache entry. What the grid calls it is never used as a path. */
export const DOWNLOADED_FILE = 'content';

interface Parts {
  settings: AgentSettings;
  logger: Logger;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export interface DependenciesMeta {
  installLog: string;
  /** False when a package has an install script. The entry then only records that. */
  isUsable: boolean;
}

/** Puts a downloaded project into an empty directory. One that was zipped with a folder around it loses that, unless `asItIs`. */
export async function unpackProject(
  download: Lease<Download>,
  directory: string,
  { settings }: Parts,
  asItIs = false,
): Promise<void> {
  const file = path.join(download.directory, DOWNLOADED_FILE);
  if (!download.meta.isArchive) return placeLoneFile(file, download.meta.name, directory);
  const { maxUnpackedSizeMb, maxUnpackedEntries } = settings.fileManagerConfiguration;
  const hint = 'Raise maxUnpackedSizeMb or maxUnpackedEntries under fileManagerConfiguration to allow it.';
  try {
    await unzip(file, directory, {
      limits: { maxBytes: maxUnpackedSizeMb * 2 ** 20, maxEntries: maxUnpackedEntries, hint },
      marksRoot: (name) => asItIs || name === 'package.json' || name === 'keywords',
    });
  } catch (error) {
    // The damage may have happened on the way or on our disk, so the next call downloads it again.
    if (errorCode(error) === 'BAD_ARCHIVE' || errorCode(error) === 'ENOENT') download.discard();
    throw error;
  }
}

function placeLoneFile(file: string, servedName: string, directory: string): void {
  const extension = /\.[cm]?[jt]s$/.exec(servedName)?.[0];
  if (!extension) {
    throw new InputError('NOT_A_PROJECT', `The grid served '${servedName}' as the keyword project.`, {
      hint: 'A project is a folder, a zip, or one JavaScript or TypeScript file.',
    });
  }
  fs.mkdirSync(path.join(directory, 'keywords'));
  fs.copyFileSync(file, path.join(directory, 'keywords', `index${extension}`));
}

/** Resolves to npm's output. */
export async function installProject(
  directory: string,
  manifest: Manifest,
  { settings, logger, env, signal }: Parts,
  ignoreScripts = false,
): Promise<string> {
  const { user } = settings.agentForker;
  const { installTimeoutMs: timeoutMs, strictLockFile } = settings.npm;
  const startMs = Date.now();
  logger.info("Installing a keyword project's dependencies.");
  try {
    if (user) giveTo(user, directory, await listTree(directory));
    const log = await install(directory, manifest, { env, user, timeoutMs, strictLockFile, ignoreScripts, signal });
    // Sessions then have no more than read access.
    if (user)
      giveTo({ uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 }, directory, await listTree(directory));
    return log;
  } finally {
    logger.info(`The install ended after ${Date.now() - startMs}ms.`);
  }
}

/** Makes, in an empty directory, the `node_modules` that all projects with this one's dependencies share. */
export async function installShared(project: string, directory: string, parts: Parts): Promise<DependenciesMeta> {
  // The top level has npm's own files, and any that .npmrc names.
  await copyTree(project, await listTree(project, { skip: (file) => file.includes('/') }), directory);
  // Without a lock file, only an install shows whether a package has a script, and must be installed in the project.
  const installLog = await installProject(directory, readManifest(directory), parts, true);
  const isUsable = !hasInstalledScripts(directory);
  const others = fs.readdirSync(directory).filter((name) => name !== 'node_modules' || !isUsable);
  await Promise.all(others.map((name) => removeTree(path.join(directory, name))));
  return { installLog, isUsable };
}

/** `shared` holds the project's `node_modules`, if it has none of its own. Resolves to warnings. */
export async function compileProject(directory: string, keywordDirectory: string, shared?: string): Promise<string[]> {
  // As esbuild names it: macOS links its temporary folder, and Windows may shorten names.
  const project = fs.realpathSync.native(directory);
  const modules = path.join(project, 'node_modules');
  // A tsconfig.json may extend one from a package.
  if (shared) fs.symlinkSync(path.join(shared, 'node_modules'), modules, 'junction');
  const compilation = await compileKeywords(project, keywordDirectory);
  writeCompiled(compilation, project);
  if (shared) fs.unlinkSync(modules);
  return compilation.warnings;
}
