import fs from 'node:fs';
import path from 'node:path';

/** Looks in a list of folders such as `PATH`. Relative ones are left out, since a tool starts in a package's folder. */
export function findProgram(name: string, folders: string | undefined): string | undefined {
  const fileName = process.platform === 'win32' ? `${name}.exe` : name;
  return (folders ?? '')
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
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
