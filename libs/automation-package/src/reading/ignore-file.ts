import { existsSync } from 'node:fs';
import path from 'node:path';
import { readText } from '@stride/config';

/**
 * Reads a package's `.apignore` into a test of paths relative to the package. Its rules are not git's: there is no
 * `!`, and only a leading `/` ties a pattern to the root.
 */
export async function readIgnoreFile(root: string): Promise<(relativePath: string) => boolean> {
  const file = path.join(root, '.apignore');
  if (!existsSync(file)) return () => false;
  const globs = readText(file)
    .split(/\r\n?|\n/)
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => (line.startsWith('/') ? line.slice(1) : `**/${line}`).replace(/\/$/, ''))
    .filter((glob) => glob)
    .flatMap((glob) => [glob, `${glob}/**`]);
  const { default: picomatch } = await import('picomatch');
  return picomatch(['.apignore', ...globs], { dot: true, nonegate: true, noextglob: true });
}
