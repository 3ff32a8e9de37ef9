import { StrideError } from '@stride/protocol';
import { deferred, settlesWithin } from '@stride/system';
import type { CallContext, FailureListener } from '../api.ts';
import { FAILURE_LISTENERS_MS } from '../messages.ts';
import type { CallMessage, WorkerSetup } from '../messages.ts';
import { functionOf } from './keyword-modules.ts';
import type { FoundKeyword, KeywordModules } from './keyword-modules.ts';
import { LazyLiveReporting } from './lazy-live-reporting.ts';
import { OutputBuilder } from './output-builder.ts';
import { messageOf, UNEXPECTED } from './thrown.ts';

/** Held from the start, since keywords may install a fake clock. */
const now = Date.now.bind(Date);

export interface AgentLink {
  /** Writes to the agent's log. */
  warn(message: string): void;
  shutDown(): void;
}

export interface SessionState {
  /** The `session` argument. */
  values: Map<unknown, unknown>;
  failureListeners: Set<FailureListener>;
}

/** One call: the keyword with its hooks, and the arguments they get. */
export class KeywordCall {
  readonly keyword: string;
  readonly output: OutputBuilder;
  readonly #message: CallMessage;
  readonly #session: SessionState;
  readonly #live: LazyLiveReporting;
  readonly #context: CallContext;
  readonly #abandoned = deferred();
  /** Made on first use: most keywords never look at the signal. */
  #controller: AbortController | undefined;
  #listenersTold: Promise<void> | undefined;

  constructor(message: CallMessage, session: SessionState, setup: WorkerSetup, agent: AgentLink) {
    this.keyword = message.keyword;
    this.output = new OutputBuilder((method) =>
      agent.warn(
        `'${this.keyword}' called output.${method} after it had ended, so that was lost. ` +
          "Await its work, or set the property endOnSend to 'true'.",
      ),
    );
    this.#message = message;
    this.#session = session;
    this.#live = new LazyLiveReporting(message.properties, (warning) => this.output.warn(warning));
    const signal = () => (this.#controller ??= new AbortController()).signal;
    this.#context = {
      get signal() {
        return signal();
      },
      onFailure(listener) {
        session.failureListeners.add(listener);
        return () => void session.failureListeners.delete(listener);
      },
      shutdownAgent() {
        if (!setup.mayShutDownAgent) throw new Error("shutdownAgent needs 'exposeAgentControlServices: true'.");
        agent.shutDown();
      },
    };
  }

  /** Never rejects: whatever goes wrong ends up in `output`. */
  async run(modules: KeywordModules): Promise<void> {
    try {
      const found = modules.known(this.keyword) ?? (await modules.find(this.keyword, (text) => this.output.warn(text)));
      if (this.#controller?.signal.aborted || now() > (this.#message.deadlineMs ?? Infinity)) {
        throw new StrideError('TOO_LATE', 'Keyword execution timed out or was stopped while its files were loading');
      }
      await Promise.race([this.#runKeyword(found), this.#abandoned.promise]);
      const afterKeyword = functionOf(found.exports, 'afterKeyword');
      if (afterKeyword) await afterKeyword(this.keyword);
    } catch (error) {
      this.#failUnexpectedly(error);
    }
    if (this.#live.wasUsed) await this.#live.close();
  }

  /** Once, even if the call both times out and fails. Never rejects: the call's own error is the one that matters. */
  tellFailureListeners(): Promise<void> {
    const tellAll = async () => {
      for (const listener of this.#session.failureListeners) {
        try {
          await listener(this.output);
        } catch (error) {
          this.output.warn(`An onFailure listener failed: ${messageOf(error).split('\n')[0]}`);
        }
      }
    };
    return (this.#listenersTold ??= settlesWithin(tellAll(), FAILURE_LISTENERS_MS).then((inTime) => {
      if (!inTime) this.output.warn(`An onFailure listener did not end within ${FAILURE_LISTENERS_MS}ms.`);
    }));
  }

  abort(reason: unknown): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }

  /** Stops waiting for the keyword. */
  abandon(reason: unknown): void {
    this.#abandoned.resolve();
    this.abort(reason);
  }

  async #runKeyword({ run, exports }: FoundKeyword): Promise<void> {
    const { input, properties } = this.#message;
    try {
      const beforeKeyword = functionOf(exports, 'beforeKeyword');
      if (beforeKeyword) await beforeKeyword(this.keyword);
      await run(input, this.output, this.#session.values, properties, this.#live, this.#context);
      // Step's agents up to 3.29.3 ended a call on `send` or `fail`, and callback-style keywords rely on it.
      if (String(properties.endOnSend) === 'true') await this.output.sent();
    } catch (error) {
      await this.#handle(error, exports);
    }
  }

  async #handle(error: unknown, exports: object): Promise<void> {
    const { input, properties } = this.#message;
    const onError = functionOf(exports, 'onError');
    try {
      if (!onError || (await onError(error, input, this.output, this.#session.values, properties))) {
        this.output.failWith(error);
      } else if (!this.output.hasError()) {
        this.output.warn(`onError suppressed an error of '${this.keyword}': ${messageOf(error)}`);
      }
    } catch (hookError) {
      this.output.failWith(error);
      if (hookError !== error) this.#failUnexpectedly(hookError);
    }
  }

  /** The keyword's own error stays first. */
  #failUnexpectedly(error: unknown): void {
    const isOurs = error instanceof StrideError;
    this.output.addErrorLine(isOurs ? error.message : UNEXPECTED + messageOf(error));
    this.output.attachStack(isOurs ? error.cause : error);
  }
}
