import { readdirSync } from 'node:fs';
import path from 'node:path';

/** The files directly in a keyword folder, and those in its subfolders, each in the order they are searched. */
export function listKeywordFiles(directory: string, pattern: RegExp): { top: string[]; nested: () => string[] } {
  const entries = readdirSync(directory, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const top = entries
    .filter((entry) => !entry.isDirectory() && pattern.test(entry.name))
    .map(({ name }) => path.join(directory, name));
  const nested = () =>
    entries
      .filter((entry) => entry.isDirectory() && entry.name !== '__tests__')
      .map(({ name }) => listKeywordFiles(path.join(directory, name), pattern))
      .flatMap((inner) => [...inner.top, ...inner.nested()])
      .filter((file) => !isTestFile(file));
  return { top, nested };
}

/** Loading such a file would run its tests. */
export function isTestFile(file: string): boolean {
  return /\.(test|spec)\.\w+$/.test(file);
}
