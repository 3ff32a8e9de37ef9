import path from 'node:path';
import { inspectCache, totalBytes } from '@stride/cache';
import type { ListedEntry } from '@stride/cache';
import { packageOf } from '@stride/file-transfer';
import { InputError, isObject } from '@stride/protocol';

export const MB = 2 ** 20;

export interface CacheGroup {
  name: string;
  entries: number;
  bytes: number;
  lastUsedMs: number;
}

export interface CacheStatus {
  directory: string;
  bytes: number;
  entries: number;
  freeBytes: number;
  /** Each entry is one version. */
  packages: CacheGroup[];
  /** What an agent has made of them. */
  prepared: CacheGroup[];
  /** P, S and V. */
  measured: { packages: number; sizeMb: number; versions: number };
}

/** Where each service has its cache, seen from the folder in which it was started. */
const PLACES = ['.', 'filemanager', 'work/filemanager', 'stride-data/filemanager'];
const PREPARED: Record<string, string> = {
  project: 'prepared projects',
  dependencies: 'node_modules',
  session: 'session directories',
};

/** Every cache at one of the usual places below a folder. */
export function measureCaches(folder: string): [CacheStatus, ...CacheStatus[]] {
  const [first, ...rest] = PLACES.flatMap((place) => measure(path.resolve(folder, place)) ?? []);
  if (first) return [first, ...rest];
  throw new InputError('NO_CACHE', `${path.resolve(folder)} has no cache of Stride's.`, {
    hint: "Give a service's workingDir or dataDir, or its fileManagerConfiguration.path.",
  });
}

function measure(directory: string): CacheStatus | undefined {
  const { entries, freeBytes = 0 } = inspectCache(directory) ?? {};
  if (!entries) return undefined;
  const files = entries.filter(({ kind }) => !PREPARED[kind]);
  const packages = groupBy(files, ({ names, meta }) =>
    packageOf(names, isObject(meta) && typeof meta.name === 'string' ? meta.name : names[0]),
  );
  return {
    directory,
    bytes: totalBytes(entries),
    entries: entries.length,
    freeBytes,
    packages,
    prepared: groupBy(entries, ({ kind }) => PREPARED[kind]),
    measured: {
      packages: packages.length,
      sizeMb: totalBytes(files) / MB / (files.length || 1),
      versions: files.length / (packages.length || 1),
    },
  };
}

/** The largest first. An entry without a name is left out. */
function groupBy(entries: ListedEntry[], nameOf: (entry: ListedEntry) => string | undefined): CacheGroup[] {
  const groups = new Map<string, CacheGroup>();
  for (const entry of entries) {
    const name = nameOf(entry);
    if (name === undefined) continue;
    const { entries: count = 0, bytes = 0, lastUsedMs = 0 } = groups.get(name) ?? {};
    const lastUse = Math.max(lastUsedMs, Math.round(entry.lastUsedMs));
    groups.set(name, { name, entries: count + 1, bytes: bytes + entry.bytes, lastUsedMs: lastUse });
  }
  return [...groups.values()].sort((a, b) => b.bytes - a.bytes);
}

/** Such as 14,400, 2.5 or 0.0041. */
export function formatAmount(amount: number): string {
  return amount.toLocaleString(
    'en',
    amount < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: amount < 100 ? 1 : 0 },
  );
}
