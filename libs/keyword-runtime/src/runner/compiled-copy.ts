import fs from 'node:fs';
import path from 'node:path';
import { compileKeywords, writeCompiled } from '@stride/keyword-project';
import type { Compilation } from '@stride/keyword-project';
import { fingerprint, isDirectory, listTree } from '@stride/system';
import type { TreeEntry } from '@stride/system';

export interface CompiledCopy {
  path: string;
  remove(): void;
}

const PREFIX = '.stride-runner-';

/** The latest compilation, since a test file makes one runner after another. */
let last: { key: string; compilation: Compilation } | undefined;
const copies = new Set<string>();
process.on('exit', () => copies.forEach(remove));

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

  const copy = fs.mkdtempSync(path.join(project, PREFIX));
  copies.add(copy);
  const folders = foldersOf(project, compilation.sources);
  for (const entry of entries) {
    const [source, target] = [path.join(project, entry.path), path.join(copy, entry.path)];
    if (folders.has(entry.path)) fs.mkdirSync(target);
    else if (isDirectory(source)) fs.symlinkSync(source, target, 'junction');
    else if (fs.existsSync(source)) fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
  }
  writeCompiled(compilation, project, copy);
  return { path: copy, remove: () => remove(copy) };
}

function remove(copy: string): void {
  fs.rmSync(copy, { recursive: true, force: true, maxRetries: 3 });
  copies.delete(copy);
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
