import fs from 'node:fs';
import path from 'node:path';

/** Those of a list such as `PATH`. Relative ones are left out, since a tool starts in a package's folder. */
export function foldersOf(list = ''): string[] {
  // Windows allows quotes around an entry.
  return list
    .split(path.delimiter)
    .map((folder) => folder.replace(/^"(.*)"$/, '$1'))
    .filter((folder) => path.isAbsolute(folder));
}

export function findProgram(name: string, folders: string | undefined): string | undefined {
  const fileName = process.platform === 'win32' ? `${name}.exe` : name;
  return foldersOf(folders)
    .map((folder) => path.join(folder, fileName))
    .find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    fs.accessSync(file, fs.constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
