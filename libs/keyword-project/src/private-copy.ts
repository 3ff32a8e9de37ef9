import fs from 'node:fs';
import { copyTree, timeSlicer } from '@stride/system';
import type { TreeEntry } from '@stride/system';

/** How a directory of a session is made from a prepared tree. */
export interface CopyPlan {
  root: string;
  /** Sources, and the `node_modules` folder itself, so that a session may write anywhere. */
  copied: TreeEntry[];
  /** Installed packages, which are shared through a link each. */
  linked: TreeEntry[];
  /** The files inside those packages. */
  shared: TreeEntry[];
}

export function planCopy(root: string, entries: readonly TreeEntry[]): CopyPlan {
  const plan: CopyPlan = { root, copied: [], linked: [], shared: [] };
  for (const entry of entries) {
    const names = entry.path.split('/');
    const modules = names.indexOf('node_modules');
    const below = modules < 0 ? [] : names.slice(modules + 1);
    const packageDepth = below[0]?.startsWith('@') ? 2 : 1;
    if (below.length < packageDepth || below[0] === '.cache') plan.copied.push(entry);
    else if (below.length > packageDepth) plan.shared.push(entry);
    // A link here is a local dependency, and must lead to the session's own copy of it.
    else (entry.kind === 'directory' ? plan.linked : plan.copied).push(entry);
  }
  return plan;
}

export async function makePrivateCopy({ root, copied, linked }: CopyPlan, directory: string): Promise<void> {
  await copyTree(root, copied, directory);
  const breathe = timeSlicer();
  for (const { path } of linked) {
    fs.symlinkSync(`${root}/${path}`, `${directory}/${path}`, 'junction');
    await breathe();
  }
}

/** Directories stay writable, so that an ordinary `rm -r` still removes a cache. */
export async function protectSharedFiles({ root, shared }: CopyPlan): Promise<void> {
  const breathe = timeSlicer();
  for (const { path, kind, mode } of shared) {
    if (kind === 'file') fs.chmodSync(`${root}/${path}`, mode & 0o555);
    await breathe();
  }
}
