import fs from 'node:fs';
import path from 'node:path';
import type { Lease } from '@stride/cache';
import { unzip } from '@stride/file-transfer';
import type { Download } from '@stride/file-transfer';
import { install } from '@stride/keyword-project';
import type { Manifest } from '@stride/keyword-project';
import { errorCode, InputError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { listTree } from '@stride/system';
import type { AgentSettings } from '../settings.ts';
import { giveTo } from './session-root.ts';

/** The name of the file in a download's cache entry. What the grid calls it is never used as a path. */
export const DOWNLOADED_FILE = 'content';

interface Parts {
  settings: AgentSettings;
  logger: Logger;
  env: NodeJS.ProcessEnv;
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
  { settings, logger, env, signal }: Parts & { signal: AbortSignal },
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
