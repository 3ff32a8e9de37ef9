// The entry of `stride-grid/keyword`.
import fs from 'node:fs';
import path from 'node:path';
import { compileKeywords, install, readManifest, uncompiledKeywordFiles } from '@stride/keyword-project';
import { describeError } from '@stride/protocol';
import { copyTree, listTree, settlesWithin } from '@stride/system';
import type { CreateRunner, KeywordResult, Properties, Runner } from '../api.ts';
import { textOf } from '../frames.ts';
import { errorReply } from '../host/reply.ts';
import { afterOutput, WorkerProcess } from '../host/worker-process.ts';

export const runner: CreateRunner = (properties = {}, { keywordDirectory } = {}) =>
  new KeywordRunner(properties, keywordDirectory);

const SESSION = 1;
const CLOSE_TIMEOUT_MS = 40_000;
const COPY_PREFIX = '.stride-runner-';

class KeywordRunner implements Runner {
  readonly #project = process.cwd();
  readonly #properties: Properties;
  readonly #keywordDirectory: string | undefined;
  #worker: WorkerProcess | undefined;
  #removeCopy: (() => void) | undefined;
  #lastInLine: Promise<unknown> = Promise.resolve();
  #shouldThrow = true;

  constructor(properties: Properties, keywordDirectory: string | undefined) {
    this.#properties = properties;
    this.#keywordDirectory = keywordDirectory;
  }

  async run(keyword: string, input?: unknown): Promise<KeywordResult> {
    const reply = this.#lastInLine
      .then(() => this.#call(keyword, input))
      .catch((error) => errorReply(describeError(error)));
    this.#lastInLine = reply;
    const { payload: result }: { payload: KeywordResult } = JSON.parse(textOf(await reply));
    if (result.error && this.#shouldThrow) {
      throw new Error(`The keyword execution returned an error: ${JSON.stringify(result.error)}`);
    }
    return result;
  }

  setThrowExceptionOnError(shouldThrow: boolean): void {
    this.#shouldThrow = shouldThrow;
  }

  async close(): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    const closed = worker?.closeSession({ session: SESSION, exit: true });
    if (worker && !(await settlesWithin(worker.ended, CLOSE_TIMEOUT_MS + 1_000)))
      worker.kill('did not exit, and was killed');
    const error = await closed;
    this.#removeCopy?.();
    if (error) throw new Error(error);
  }

  async #call(keyword: string, input: unknown): Promise<Buffer[]> {
    this.#worker ??= await this.#start();
    const outcome = await this.#worker.call({ session: SESSION, keyword, input, properties: this.#properties }).outcome;
    await new Promise<void>(afterOutput);
    if (outcome.kind === 'returned') return outcome.reply;
    this.#worker = undefined;
    return errorReply(`Error while calling forked agent: the keyword process ${outcome.reason}.`);
  }

  async #start(): Promise<WorkerProcess> {
    const { env } = process;
    const manifest = readManifest(this.#project);
    if (manifest.needsInstall && String(this.#properties.skipNpmInstall) !== 'true') {
      await install(this.#project, manifest, { env, timeoutMs: Infinity, strictLockFile: false });
    }
    const keywordDirectory = path.relative(
      this.#project,
      path.resolve(this.#project, this.#keywordDirectory ?? manifest.keywordDirectory),
    );
    const needsCopy = uncompiledKeywordFiles(this.#project, keywordDirectory).length > 0;
    const projectDirectory = needsCopy ? await this.#compileCopy(keywordDirectory) : this.#project;
    const worker = new WorkerProcess({
      nodeArgs: [],
      env,
      startTimeoutMs: Infinity,
      onWarning: (message) => console.warn(message),
      onOutput: (chunk) => process.stdout.write(chunk),
    });
    worker.open({
      workingDirectory: this.#project,
      projectDirectory,
      projectName: this.#project,
      keywordDirectory,
      shared: false,
      maxOutputBytes: 400 * 2 ** 20,
      closeTimeoutMs: CLOSE_TIMEOUT_MS,
      mayShutDownAgent: false,
    });
    return worker;
  }

  /** Compiled files do not belong among the user's sources. The copy is inside the project, to find its packages. */
  async #compileCopy(keywordDirectory: string): Promise<string> {
    this.#removeCopy?.();
    const skip = (file: string) => /(^|\/)(node_modules|\.git)$/.test(file) || file.startsWith(COPY_PREFIX);
    const sources = await listTree(this.#project, { skip });
    const copy = fs.mkdtempSync(path.join(this.#project, COPY_PREFIX));
    const remove = () => {
      process.off('exit', remove);
      fs.rmSync(copy, { recursive: true, force: true });
    };
    process.on('exit', (this.#removeCopy = remove));
    await copyTree(this.#project, sources, copy);
    await compileKeywords(copy, keywordDirectory);
    return copy;
  }
}
