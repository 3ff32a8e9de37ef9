import fs from 'node:fs';
import path from 'node:path';
import { compileKeywords, isTestFile, writeCompiled } from '@stride/keyword-project';
import type { Compilation } from '@stride/keyword-project';
import { fingerprint, isDirectory, listTree, livingOwnerOf, lockDirectory } from '@stride/system';
import type { TreeEntry } from '@stride/system';

export interface CompiledCopy {
  path: string;
  remove(): void;
}

const PREFIX = '.stride-runner-';
/** A younger copy may be about to get its owner. */
const ABANDONED_AFTER_MS = 60_000;

/** The latest compilation, since a test file makes one runner after another. */
let last: { key: string; compilation: Compilation } | undefined;
const copies = new Set<CompiledCopy>();
process.on('exit', () => copies.forEach((copy) => copy.remove()));

/**
 * Compiled files do not belong among the user's sources, so they go into a copy, which is inside the project to find
 * its packages. Folders without code are only linked. Undefined if nothing needs compiling.
 */
export async function compiledCopy(project: string, keywordDirectory: string): Promise<CompiledCopy | undefined> {
  const keyOf = (entries: TreeEntry[]) => JSON.stringify([project, keywordDirectory, fingerprint(entries)]);
  let compilation = last?.compilation;
  let entries = await listCode(project, compilation?.sources ?? []);
  if (!compilation?.outputs.size || last?.key !== keyOf(entries)) {
    compilation = await compileKeywords(project, keywordDirectory);
    entries = await listCode(project, compilation.sources);
    last = { key: keyOf(entries), compilation };
  }
  if (compilation.outputs.size === 0) return undefined;

  removeAbandoned(project);
  const copy = await makeFolder(project);
  const folders = foldersOf(project, compilation.sources);
  for (const entry of entries) {
    const [source, target] = [path.join(project, entry.path), path.join(copy.path, entry.path)];
    if (folders.has(entry.path)) fs.mkdirSync(target);
    else if (isDirectory(source)) fs.symlinkSync(source, target, 'junction');
    else if (fs.existsSync(source) && (!isTestFile(source) || compilation.sources.includes(source)))
      fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
  }
  writeCompiled(compilation, project, copy.path);
  fs.writeFileSync(path.join(copy.path, '.gitignore'), '*\n');
  return copy;
}

/** The lock also keeps it out of a package that is sent to an agent. */
async function makeFolder(project: string): Promise<CompiledCopy> {
  const folder = fs.mkdtempSync(path.join(project, PREFIX));
  const lock = await lockDirectory(folder);
  const copy = {
    path: folder,
    remove() {
      if (lock.kind === 'locked') lock.unlock();
      remove(folder);
      copies.delete(copy);
    },
  };
  copies.add(copy);
  return copy;
}

/** Ctrl-C ends a test's process before it can remove its own. */
function removeAbandoned(project: string): void {
  for (const name of fs.readdirSync(project).filter((each) => each.startsWith(PREFIX))) {
    const folder = path.join(project, name);
    const ageMs = Date.now() - (fs.statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (ageMs > ABANDONED_AFTER_MS && !livingOwnerOf(folder)) remove(folder);
  }
}

function remove(folder: string): void {
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** What is directly in the folders that hold or lead to the sources. */
function listCode(project: string, sources: string[]): Promise<TreeEntry[]> {
  const folders = foldersOf(project, sources);
  return listTree(project, {
    skip: (file) =>
      file.startsWith(PREFIX) || /^(\.git|node_modules)$/.test(file) || !folders.has(path.posix.dirname(file)),
    follow: (file) => folders.has(file),
  });
}

function foldersOf(project: string, files: string[]): Set<string> {
  const folders = new Set(['.']);
  for (const file of files) {
    const names = path.relative(project, file).split(path.sep);
    for (let depth = 1; depth < names.length; depth++) folders.add(names.slice(0, depth).join('/'));
  }
  return folders;
}
