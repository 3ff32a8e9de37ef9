import fs from 'node:fs';
import path from 'node:path';
import { nearest } from '@stride/protocol';
import { isDirectory, isInside } from '@stride/system';

export interface PackageFiles {
  root: string;
  /** The file that it was unpacked from. */
  archive?: string | undefined;
  /** Whether `.apignore` leaves a path out. */
  isIgnored: (relativePath: string) => boolean;
}

/** A path as a package writes it, from the package's root and without `.` or a closing slash. Either slash will do. */
export function packagePath(written: string): string {
  return path.posix.join('.', written.replaceAll('\\', '/')).replace(/\/$/, '');
}

/** Why a package cannot use this path, as the end of a sentence. */
export function problemWithPath(
  relativePath: string,
  { root, isIgnored }: PackageFiles,
  wanted: 'file' | 'file or folder',
): string | undefined {
  const file = path.join(root, relativePath);
  if (!isInside(root, file)) return 'lies outside the package. Move it inside, or link to it from there.';
  if (!fs.existsSync(file)) {
    const match = isDirectory(path.dirname(file)) && nearest(path.basename(file), fs.readdirSync(path.dirname(file)));
    const hint = match
      ? `Did you mean '${path.posix.join(relativePath, '..', match)}'?`
      : "Paths start at the descriptor's folder.";
    return `does not exist. ${hint}`;
  }
  if (wanted === 'file' && isDirectory(file)) return 'is a folder.';
  return isIgnored(relativePath) ? 'is left out of the package by .apignore.' : undefined;
}

/** The package's files that match a path in which `*` stands for any part of one name, sorted. */
export function matchFiles(pattern: string, { root, isIgnored }: PackageFiles): string[] {
  const below = (folder: string, segment: string): string[] => {
    const absolute = path.join(root, folder);
    if (!isInside(root, absolute) || !isDirectory(absolute)) return [];
    const names = segment.includes('*') ? fs.readdirSync(absolute).filter((name) => matches(name, segment)) : [segment];
    return names.sort().map((name) => path.posix.join(folder, name));
  };
  return pattern
    .split('/')
    .reduce((folders, segment) => folders.flatMap((folder) => below(folder, segment)), ['.'])
    .filter((file) => fs.statSync(path.join(root, file), { throwIfNoEntry: false })?.isFile() && !isIgnored(file));
}

function matches(name: string, segment: string): boolean {
  // Editors and macOS leave files such as `._plan.yml` beside the real ones.
  if (name.startsWith('.') && !segment.startsWith('.')) return false;
  const [first = '', ...middle] = segment.split('*');
  const last = middle.pop() ?? '';
  let at = first.length;
  for (const part of middle) {
    at = name.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}
