import { existsSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { listKeywordFiles } from '@stride/keyword-project';
import { errorCode, StrideError, suggest } from '@stride/protocol';
import { isDirectory } from '@stride/system';
import type { WorkerSetup } from '../messages.ts';
import { messageOf, stackOf, withProjectPaths } from './thrown.ts';

export type KeywordFunction = (...args: unknown[]) => unknown;

export interface FoundKeyword {
  run: KeywordFunction;
  /** The export object that holds the keyword, and so its hooks. */
  exports: object;
}

type LoadedFile = { name: string; exports: object[] } | { name: string; error: unknown };

/** `import()`, which `start.ts` hands in because a script that comes from bytecode has none. */
declare const importModule: (url: string) => Promise<unknown>;

const HOOKS = new Set(['beforeKeyword', 'afterKeyword', 'onError']);

/** Finds keywords among the exports of a project's keyword files. */
export class KeywordModules {
  readonly #setup: WorkerSetup;
  readonly #found = new Map<string, FoundKeyword>();
  readonly #loaded = new Map<string, Promise<LoadedFile>>();

  readonly #failures = new Map<string, number>();

  constructor(setup: WorkerSetup) {
    this.#setup = setup;
  }

  known(keyword: string): FoundKeyword | undefined {
    return this.#found.get(keyword);
  }

  async find(keyword: string, warn: (message: string) => void): Promise<FoundKeyword> {
    const { top, nested } = listKeywordFiles(this.#keywordDirectory(), /\.[cm]?js$/);
    const files = await this.#loadAll(top);
    // Subfolders often hold helper scripts, which are not to be run without need.
    if (matches(files, keyword).length === 0) files.push(...(await this.#loadAll(nested())));
    const broken = files.filter((file) => 'error' in file);
    const [first, ...others] = matches(files, keyword);
    if (!first) throw broken[0] ? loadError(broken[0]) : this.#notFound(keyword, files);

    for (const file of broken) warn(`${file.name} could not be loaded: ${describeLoadError(file)}`);
    const rivals = others.filter(({ run }) => run !== first.run).map(({ file }) => file);
    if (rivals.length > 0)
      warn(`'${keyword}' is exported by ${first.file} and ${rivals.join(', ')}; the first is used.`);
    this.#found.set(keyword, first);
    return first;
  }

  #keywordDirectory(): string {
    const { projectDirectory, keywordDirectory, projectName } = this.#setup;
    const directory = path.resolve(projectDirectory, keywordDirectory);
    if (isDirectory(directory)) return directory;
    throw new StrideError(
      'NO_KEYWORD_DIRECTORY',
      `The keyword directory '${keywordDirectory}' doesn't exist in ${projectName}. ` +
        'Put the keyword files there, or name their folder in package.json: "step": {"keywords": "src"}. ' +
        'TypeScript needs no build.',
    );
  }

  async #loadAll(files: string[]): Promise<LoadedFile[]> {
    const loaded: LoadedFile[] = [];
    for (const file of files) {
      const loading = this.#loaded.get(file) ?? load(file, this.#failures.get(file) ?? 0);
      this.#loaded.set(file, loading);
      const result = await loading;
      loaded.push(result);
      // The cause may pass, and a shared worker lives long.
      if ('error' in result && this.#loaded.delete(file)) this.#failures.set(file, (this.#failures.get(file) ?? 0) + 1);
    }
    return loaded;
  }

  #notFound(keyword: string, files: LoadedFile[]): StrideError {
    const names = files
      .flatMap((file) => ('exports' in file ? file.exports : []))
      .flatMap((exports) => Object.keys(exports).filter((name) => !HOOKS.has(name) && ownFunction(exports, name)));
    const hint = suggest(keyword, [...new Set(names)], 'keywords');
    const message = `Unable to find Keyword '${keyword}' in the folder '${this.#setup.keywordDirectory}'. ${hint}`;
    return new StrideError('NO_SUCH_KEYWORD', message);
  }
}

function ownFunction(exports: object, name: string): KeywordFunction | undefined {
  return Object.hasOwn(exports, name) ? functionOf(exports, name) : undefined;
}

export function functionOf(exports: object, name: string): KeywordFunction | undefined {
  const value: unknown = Reflect.get(exports, name);
  return isFunction(value) ? value : undefined;
}

function isFunction(value: unknown): value is KeywordFunction {
  return typeof value === 'function';
}

function matches(files: LoadedFile[], keyword: string): (FoundKeyword & { file: string })[] {
  // Methods of an exported class instance count, but not what every object inherits.
  const pick = keyword in Function.prototype ? ownFunction : functionOf;
  return files.flatMap((file) => {
    for (const exports of 'exports' in file ? file.exports : []) {
      const run = pick(exports, keyword);
      if (run) return [{ run, exports, file: file.name }];
    }
    return [];
  });
}

async function load(file: string, failures: number): Promise<LoadedFile> {
  const source = file.replace(/js$/, 'ts');
  const name = withProjectPaths(existsSync(source) ? source : file);
  try {
    const named: { default?: unknown } = Object(await importFile(file, failures).then(([exports]) => exports));
    return { name, exports: Object(named.default) === named.default ? [named, Object(named.default)] : [named] };
  } catch (error) {
    return { name, error: locateSyntaxError(error, file) };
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
function locateSyntaxError(error: unknown, file: string): unknown {
  if (!(error instanceof SyntaxError) || placeOf(error)) return error;
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { stderr } = spawnSync(process.execPath, ['--check', file], { encoding: 'utf8' });
  if (stderr) error.stack = stderr.replace(/\s*Node\.js v\S+\s*$/, '');
  return error;
}

function placeOf(error: unknown): string | undefined {
  return /^(?:\s+at (?:.*\()?)?(\S[^\n(]*\.[cm]?[jt]sx?:\d+)(?::\d+\)?)?$/m.exec(stackOf(error) ?? '')?.[1];
}

function describeLoadError({ error }: { error: unknown }): string {
  if (errorCode(error) === 'ERR_UNKNOWN_FILE_EXTENSION' && /"\.[cm]?tsx?"/.test(messageOf(error))) {
    return 'JavaScript cannot import TypeScript. Rename the importing file to .ts.';
  }
  const place = placeOf(error);
  return withProjectPaths(messageOf(error).split('\nRequire stack:')[0] ?? '') + (place ? ` (${place})` : '');
}

function loadError(file: { name: string; error: unknown }): StrideError {
  const message = `Error while importing keyword module ${file.name}: ${describeLoadError(file)}`;
  return new StrideError('BROKEN_MODULE', UNEXPECTED + message, { cause: file.error });
}

export const UNEXPECTED = 'An unexpected error occurred while executing keyword: ';
