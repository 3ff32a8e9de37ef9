import { Readable } from 'node:stream';
import { parseDisposition } from '@stride/file-transfer';
import { describeError, errorCode, InputError, isObject, STEP_VERSION, StrideError } from '@stride/protocol';
import type { Terminal } from '@stride/reports';
import { deferWasmOptimizing, pause } from '@stride/system';
import type { Options } from '../options/options.ts';

const ANSWER_WITHIN_MS = 30_000;
/** Long enough for a controller to be restarted, or for another replica to take its place. */
const KEEP_ASKING_MS = 30_000;

/** The REST API of a controller, ours or Step's. */
export class ControllerClient {
  readonly url: string;
  readonly #headers: Headers;

  constructor(options: Options, defaultUrl?: string) {
    const url = options.text('stepUrl')?.trim() ?? defaultUrl;
    if (!url) throw new InputError('BAD_USAGE', 'No controller is named.', { hint: 'Add --stepUrl.' });
    if (!/^https?:\/\/[^/@]+(\/|$)/.test(url) || !URL.canParse(url)) {
      throw new InputError('BAD_OPTION', 'stepUrl must start with http:// or https://, and hold no user or password.');
    }
    this.url = url.replace(/\/*(#.*)?$/, '');
    const [token, project] = [options.text('token')?.trim(), options.text('projectName')];
    if (/[^ -~]/.test(token ?? ''))
      throw new InputError('BAD_OPTION', 'The token holds a character that no API key has.');
    if (/[^ -~\xa0-\xff]/.test(project ?? '')) throw options.invalid('projectName', 'in Latin-1 letters');
    this.#headers = new Headers({
      ...(token && { authorization: `Bearer ${token}` }),
      ...(project && { 'step-project': project }),
    });
    // The first `Headers` has loaded Node's own undici.
    deferWasmOptimizing();
  }

  /** Sends a request once, and resolves to its JSON answer. */
  // oxlint-disable-next-line typescript/no-explicit-any -- the caller knows the route's answer
  async send(method: string, path: string, body?: FormData | string, timeoutMs = ANSWER_WITHIN_MS): Promise<any> {
    const headers = new Headers([...this.#headers, ['accept', 'application/json']]);
    if (typeof body === 'string') headers.set('content-type', 'application/json');
    const init = { method, headers, body, signal: AbortSignal.timeout(timeoutMs) };
    const [status, text] = await this.#reaching(async () => {
      const response = await fetch(this.url + path, init);
      return [response.status, await response.text()] as const;
    });
    const json = parse(text);
    if (status < 300 && (json !== undefined || !text)) return json;
    throw this.#refusal(status, json, text);
  }

  /** A request that changes nothing, and so is repeated while the controller is away. */
  // oxlint-disable-next-line typescript/no-explicit-any -- the caller knows the route's answer
  async ask(path: string): Promise<any> {
    return persistently(() => this.send('GET', path));
  }

  /** Like `ask`, for a file of any size. `name` is the one that the controller gives it. */
  download(path: string): Promise<{ name: string; content: Readable }> {
    return persistently(async () => {
      const response = await this.#reaching(() => fetch(this.url + path, { headers: this.#headers }));
      const { name } = parseDisposition(response.headers.get('content-disposition') ?? '');
      if (response.ok) return { name, content: Readable.from(response.body ?? []) };
      const text = await this.#reaching(() => response.text());
      throw this.#refusal(response.status, parse(text), text);
    });
  }

  /** Where the controller shows an execution. */
  linkTo(executionId: string): string {
    return `${this.url}/#/executions/${encodeURIComponent(executionId)}`;
  }

  async checkVersion(options: Options, terminal: Terminal): Promise<void> {
    const version: unknown = await this.send('GET', '/rest/controller/version').catch((error: unknown) => {
      if (errorCode(error) !== 'NOT_FOUND') throw error;
      throw new InputError('BAD_OPTION', `There is no controller's API at ${this.url}.`, {
        hint: "Give the controller's own URL as --stepUrl, without /rest.",
      });
    });
    const { major, minor } = Object(version);
    if (major === STEP_VERSION.major && minor === STEP_VERSION.minor) return;
    const message = `The controller speaks the API of Step ${major}.${minor}, and this command that of ${STEP_VERSION.major}.${STEP_VERSION.minor}.`;
    if (!options.flag('force')) throw new StrideError('OTHER_VERSION', message, { hint: 'Add --force to try anyway.' });
    terminal.warn(message);
  }

  async #reaching<Result>(request: () => Promise<Result>): Promise<Result> {
    try {
      return await request();
    } catch (error) {
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      const reason =
        errorCode(cause) === 'ERR_SSL_WRONG_VERSION_NUMBER' ? 'it speaks http, not https' : describeError(cause);
      throw new StrideError('UNREACHABLE', `The controller at ${this.url} did not answer: ${reason}.`, { cause });
    }
  }

  #refusal(status: number, json: unknown, text: string): StrideError {
    const { errorName, errorMessage } = isObject(json) ? json : {};
    const message =
      typeof errorMessage === 'string'
        ? errorMessage
        : `The controller at ${this.url} answered HTTP ${status}: ${text.replace(/\s+/g, ' ').slice(0, 300)}`;
    if (status >= 502 && status <= 504) return new StrideError('UNREACHABLE', message);
    if (status === 404) return new StrideError('NOT_FOUND', message);
    const isBadInput = [400, 401].includes(status) && errorName !== 'NO_PLAN_SELECTED';
    return isBadInput ? new InputError('REFUSED', message) : new StrideError('REFUSED', message);
  }
}

async function persistently<Result>(request: () => Promise<Result>): Promise<Result> {
  for (const deadline = Date.now() + KEEP_ASKING_MS; ; await pause(500)) {
    try {
      return await request();
    } catch (error) {
      if (errorCode(error) !== 'UNREACHABLE' || Date.now() > deadline) throw error;
    }
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
