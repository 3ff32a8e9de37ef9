// The entry of `stride-grid/keyword`.
import path from 'node:path';
import { readManifest } from '@stride/keyword-project';
import { describeError } from '@stride/protocol';
import { settlesWithin } from '@stride/system';
import type { CreateRunner, KeywordResult, Properties, Runner } from '../api.ts';
import { textOf } from '../frames.ts';
import { errorReply } from '../host/reply.ts';
import { afterOutput, WorkerProcess } from '../host/worker-process.ts';
import { compiledCopy } from './compiled-copy.ts';
import type { CompiledCopy } from './compiled-copy.ts';
import { installInPlace } from './install-in-place.ts';

export const runner: CreateRunner = (properties = {}, { keywordDirectory } = {}) =>
  new KeywordRunner(properties, keywordDirectory);

const SESSION = 1;
const CLOSE_TIMEOUT_MS = 40_000;

class KeywordRunner implements Runner {
  readonly #project = process.cwd();
  readonly #properties: Properties;
  readonly #keywordDirectory: string | undefined;
  #worker: WorkerProcess | undefined;
  #starting: Promise<WorkerProcess> | undefined;
  #copy: CompiledCopy | undefined;
  #lastInLine: Promise<unknown> = Promise.resolve();
  #closes = 0;
  #shouldThrow = true;

  constructor(properties: Properties, keywordDirectory: string | undefined) {
    this.#properties = properties;
    this.#keywordDirectory = keywordDirectory;
  }

  async run(keyword: string, input?: unknown): Promise<KeywordResult> {
    const closes = this.#closes;
    // A worker that it started would be left to keep this process alive.
    const refuse = () => errorReply('The runner was closed before this call could start.');
    const reply = this.#lastInLine
      .then(() => (closes === this.#closes ? this.#call(keyword, input) : refuse()))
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
    this.#closes++;
    await this.#starting?.catch(() => {});
    const worker = this.#worker;
    this.#worker = undefined;
    const closed = worker?.closeSession({ session: SESSION, exit: true });
    if (worker && !(await settlesWithin(worker.ended, CLOSE_TIMEOUT_MS + 1_000)))
      worker.kill('did not exit, and was killed');
    const error = await closed;
    this.#copy?.remove();
    if (error) throw new Error(error);
  }

  async #call(keyword: string, input: unknown): Promise<Buffer[]> {
    this.#worker ??= await (this.#starting = this.#start());
    const outcome = await this.#worker.call({ session: SESSION, keyword, input, properties: this.#properties }).outcome;
    await new Promise<void>(afterOutput);
    if (outcome.kind === 'returned') return outcome.reply;
    this.#worker = undefined;
    return errorReply(`Error while calling forked agent: the keyword process ${outcome.reason}.`);
  }

  async #start(): Promise<WorkerProcess> {
    // It starts up while the project is prepared.
    const worker = new WorkerProcess({
      nodeArgs: [],
      env: process.env,
      startTimeoutMs: Infinity,
      onWarning: (message) => console.warn(message),
      onOutput: (chunk) => process.stdout.write(chunk),
    });
    try {
      const project = this.#project;
      if (String(this.#properties.skipNpmInstall) !== 'true') await installInPlace(project);
      const folder = path.resolve(project, this.#keywordDirectory ?? readManifest(project).keywordDirectory);
      const keywordDirectory = path.relative(project, folder);
      this.#copy?.remove();
      this.#copy = await compiledCopy(project, keywordDirectory);
      worker.open({
        workingDirectory: project,
        projectDirectory: this.#copy?.path ?? project,
        projectName: project,
        keywordDirectory,
        shared: false,
        maxOutputBytes: 400 * 2 ** 20,
        closeTimeoutMs: CLOSE_TIMEOUT_MS,
        mayShutDownAgent: false,
      });
      return worker;
    } catch (error) {
      worker.kill('had no project to run');
      throw error;
    }
  }
}
