import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { errorCode } from '@stride/protocol';
import { makeLink, readLink } from './portable-files.ts';
import { timeSlicer } from './time.ts';

export interface TreeEntry {
  /** Relative to the root, with `/` between names. */
  path: string;
  kind: 'file' | 'directory' | 'link';
  mode: number;
  size: number;
  /** The inode's change time, which no program can set back. */
  changedMs: number;
}

export interface TreeOptions {
  /** Leaves out an entry, with everything below it. */
  skip?: (relativePath: string) => boolean;
  /** Lists a link as what it points to. */
  follow?: (relativePath: string) => boolean;
  /** A folder below the root that holds this name is listed as empty. */
  stopAt?: string;
}

/** Everything below a directory, in a fixed order, parents first. Sockets and devices are left out. */
export async function listTree(root: string, { skip, follow, stopAt }: TreeOptions = {}): Promise<TreeEntry[]> {
  const entries: TreeEntry[] = [];
  const breathe = timeSlicer();
  const visit = async (prefix: string) => {
    const names = fs.readdirSync(`${root}/${prefix}`).sort();
    if (prefix && stopAt && names.includes(stopAt)) return;
    for (const name of names) {
      const relative = prefix + name;
      if (skip?.(relative)) continue;
      let stats = fs.lstatSync(`${root}/${relative}`);
      if (stats.isSymbolicLink() && follow?.(relative)) stats = fs.statSync(`${root}/${relative}`);
      const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : stats.isSymbolicLink() && 'link';
      if (!kind) continue;
      entries.push({ path: relative, kind, mode: stats.mode & 0o777, size: stats.size, changedMs: stats.ctimeMs });
      if (kind === 'directory') await visit(`${relative}/`);
    }
    await breathe();
  };
  await visit('');
  return entries;
}

/** Differs whenever an entry was added, removed or written to. Reads no content. */
export function fingerprint(entries: readonly TreeEntry[]): string {
  return sha256(entries.map((entry) => `${entry.path}\0${entry.mode}\0${entry.size}\0${entry.changedMs}`).join('\n'));
}

export function sha256(data: string | Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}

/** Copies the listed entries into an existing directory. Links are copied as links. */
export async function copyTree(from: string, entries: readonly TreeEntry[], to: string): Promise<void> {
  const breathe = timeSlicer();
  for (const entry of entries) {
    const [source, target] = [`${from}/${entry.path}`, `${to}/${entry.path}`];
    if (entry.kind === 'directory') fs.mkdirSync(target);
    else if (entry.kind === 'file') fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
    await breathe();
  }
  for (const { path: name } of entries.filter(({ kind }) => kind === 'link')) {
    makeLink(readLink(`${from}/${name}`, from), `${to}/${name}`);
    await breathe();
  }
}

/** Removes a file or tree, also one in which a keyword left read-only directories. */
export async function removeTree(root: string): Promise<void> {
  try {
    await fs.promises.rm(root, { recursive: true, force: true, maxRetries: 3 });
  } catch (error) {
    if (errorCode(error) !== 'EACCES') throw error;
    unlock(root);
    await fs.promises.rm(root, { recursive: true, force: true, maxRetries: 3 });
  }
}

function unlock(directory: string): void {
  fs.chmodSync(directory, 0o700);
  for (const entry of fs.readdirSync(directory, { withFileTypes: true })) {
    if (entry.isDirectory()) unlock(path.join(directory, entry.name));
  }
}

export function isDirectory(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isDirectory();
}

/** When a file was last written or touched, and 0 if it is not there. */
export function changedMs(file: string): number {
  return fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

export function isDiskFull(error: unknown): boolean {
  return errorCode(error) === 'ENOSPC' || errorCode(error) === 'EDQUOT';
}
