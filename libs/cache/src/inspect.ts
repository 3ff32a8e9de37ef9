import fs from 'node:fs';
import path from 'node:path';
import type { ListedEntry } from './cache-types.ts';
import { diskSpace } from './disk-space.ts';
import { EntryFiles } from './entry-files.ts';
import { listSharedFiles, sharedRootOf } from './shared-files.ts';

/** What a cache holds, read without its lock, so that its service may be running. Undefined if there is no cache. */
export function inspectCache(directory: string): { entries: ListedEntry[]; freeBytes: number } | undefined {
  const [own, shared] = [new EntryFiles(directory), sharedRootOf(directory)];
  if (!fs.existsSync(own.root) && !fs.existsSync(shared)) return undefined;
  const entries = [
    ...(fs.existsSync(own.root) ? own.scan().entries : []),
    ...(fs.existsSync(shared) ? listSharedFiles(shared).map((entry) => withAlias(shared, entry)) : []),
  ];
  return { entries, freeBytes: diskSpace(directory, 0).freeBytes };
}

function withAlias(root: string, entry: ListedEntry): ListedEntry {
  const file = path.join(root, `${entry.names[0]}.alias`);
  return fs.existsSync(file) ? { ...entry, names: [...entry.names, fs.readFileSync(file, 'utf8')] } : entry;
}
