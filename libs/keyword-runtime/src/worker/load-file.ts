import { existsSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { errorCode } from '@stride/protocol';
import { messageOf, placeOf, withProjectPaths } from './thrown.ts';

export interface BrokenFile {
  name: string;
  error: unknown;
  description: string;
}

export type LoadedFile = { name: string; exports: object[] } | BrokenFile;

/** `import()`, which `loadBundle` hands in because a script that comes from bytecode has none. */
declare const importModule: (url: string) => Promise<unknown>;

/** Loads one keyword file, which has failed to load `failures` times before. */
export async function loadFile(file: string, failures: number): Promise<LoadedFile> {
  const name = withProjectPaths(sourceOf(file));
  try {
    const named: { default?: unknown } = Object(await importFile(file, failures).then(([exports]) => exports));
    return { name, exports: Object(named.default) === named.default ? [named, Object(named.default)] : [named] };
  } catch (error) {
    locateSyntaxError(error, file);
    return { name, error, description: describeLoadError(error, file) };
  }
}

/** `require` is much the faster, and takes every module that has no top-level `await`. */
async function importFile(file: string, failures: number): Promise<[exports: unknown]> {
  // Node remembers that an ES module failed, unless it is asked for under another URL.
  if (failures > 0) return [await importModule(`${pathToFileURL(file).href}?attempt=${failures + 1}`)];
  try {
    return [require(file)];
  } catch (error) {
    if (errorCode(error) !== 'ERR_REQUIRE_ASYNC_MODULE' && errorCode(error) !== 'ERR_REQUIRE_ESM') throw error;
    return [await importModule(pathToFileURL(file).href)];
  }
}

/** Node leaves the place of an ES module's syntax error out of the stack, but prints it when asked to check. */
function locateSyntaxError(error: unknown, file: string): void {
  if (!(error instanceof SyntaxError) || placeOf(error)) return;
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { stderr } = spawnSync(process.execPath, ['--check', file], { encoding: 'utf8', windowsHide: true });
  if (stderr) error.stack = stderr.replace(/\s*Node\.js v\S+\s*$/, '');
}

function describeLoadError(error: unknown, file: string): string {
  const [message = ''] = messageOf(error).split('\nRequire stack:');
  const ofSources = message.replace(/(?<=imported from |requested module ')[^'\n]+js\b/g, (named) =>
    sourceOf(named, path.dirname(file)),
  );
  const place = placeOf(error);
  const described = withProjectPaths(ofSources) + (place ? ` (${place})` : '');
  const missing = /^Cannot find (?:module|package) '(@[\w.-]+\/[\w.-]+|\w[\w.-]*(?=['/]))/.exec(message)?.[1];
  if (!missing || existsSync(path.join('node_modules', missing))) return described;
  return `${described}. If it is a package, add it to the project: npm install ${missing}`;
}

/** The TypeScript that a file was compiled from, or else the file. */
function sourceOf(file: string, folder = ''): string {
  const source = file.replace(/js$/, 'ts');
  return existsSync(path.resolve(folder, source)) ? source : file;
}
