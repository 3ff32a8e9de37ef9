import path from 'node:path';
import { listKeywordFiles } from '@stride/keyword-project';
import { StrideError, suggest } from '@stride/protocol';
import { isDirectory } from '@stride/system';
import type { WorkerSetup } from '../messages.ts';
import { loadFile } from './load-file.ts';
import type { BrokenFile, LoadedFile } from './load-file.ts';
import { UNEXPECTED } from './thrown.ts';

type KeywordFunction = (...args: unknown[]) => unknown;

export interface FoundKeyword {
  run: KeywordFunction;
  /** The export object that holds the keyword, and so its hooks. */
  exports: object;
}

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

    for (const file of broken) warn(`${file.name} could not be loaded: ${file.description}`);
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
      const loading = this.#loaded.get(file) ?? loadFile(file, this.#failures.get(file) ?? 0);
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

function loadError({ name, description, error }: BrokenFile): StrideError {
  const message = `Error while importing keyword module ${name}: ${description}`;
  return new StrideError('BROKEN_MODULE', UNEXPECTED + message, { cause: error });
}
