import { AsyncLocalStorage } from 'node:async_hooks';
import type { AbortMessage, CallMessage, CloseMessage, CutOffMessage, WorkerSetup } from '../messages.ts';
import { nextTurn } from '../next-turn.ts';
import { closeResources } from './close-resources.ts';
import { KeywordCall } from './keyword-call.ts';
import type { AgentLink, SessionState } from './keyword-call.ts';
import { KeywordModules } from './keyword-modules.ts';
import { serializeReply } from './serialize-reply.ts';
import type { SerializedReply } from './serialize-reply.ts';
import { StrayErrors } from './stray-errors.ts';
import type { StrayKind } from './stray-errors.ts';
import { messageOf, setProjectDirectory, stackOf } from './thrown.ts';

interface OpenSession extends SessionState {
  strays: StrayErrors;
  closing?: Promise<string[]>;
}

/** The sessions of one worker, and the calls running in them. */
export class Runtime {
  readonly #setup: WorkerSetup;
  readonly #agent: AgentLink;
  readonly #modules: KeywordModules;
  readonly #sessions = new Map<number, OpenSession>();
  readonly #calls = new Map<number, KeywordCall>();
  /** With one session at a time, every stray error is its. Tracking the origin slows promises, so only sharing does. */
  readonly #strays = new StrayErrors();
  readonly #origin = new AsyncLocalStorage<{ session: number; call: KeywordCall }>();

  constructor(setup: WorkerSetup, agent: AgentLink) {
    this.#setup = setup;
    this.#agent = agent;
    this.#modules = new KeywordModules(setup);
    setProjectDirectory(setup.projectDirectory);
    process.on('uncaughtException', (error) => this.#onStray('exception', error));
    process.on('unhandledRejection', (reason) => this.#onStray('rejection', reason));
  }

  /** Whether a call is running. */
  get isBusy(): boolean {
    return this.#calls.size > 0;
  }

  async call(id: number, message: CallMessage): Promise<SerializedReply> {
    const session = this.#sessions.get(message.session) ?? this.#openSession(message.session);
    const call = new KeywordCall(message, session, this.#setup, this.#agent);
    this.#calls.set(id, call);
    session.strays.begin(call);
    const run = () => call.run(this.#modules);
    await (this.#setup.shared ? this.#origin.run({ session: message.session, call }, run) : run());
    if (session.failureListeners.size > 0) {
      await new Promise(nextTurn);
      if (call.output.hasError() || session.strays.isAny) await call.tellFailureListeners();
    }
    const closeErrors = message.closeAfter ? await this.#closeValues(message.session) : [];
    // A promise that the keyword left rejected is noticed one turn later.
    await new Promise(nextTurn);
    this.#calls.delete(id);
    if (message.closeAfter) this.#sessions.delete(message.session);
    for (const error of [...session.strays.end(call), ...closeErrors]) call.output.addErrorLine(error);
    return serializeReply(call.output.finish(), this.#setup.maxOutputBytes);
  }

  abort({ call, reason, isTimeout }: AbortMessage): void {
    this.#calls.get(call)?.abort(new DOMException(reason, isTimeout ? 'TimeoutError' : 'AbortError'));
  }

  /** Resolves to undefined if the call has ended. */
  async cutOff({ call: id, reason }: CutOffMessage): Promise<SerializedReply | undefined> {
    const call = this.#calls.get(id);
    if (!call) return undefined;
    call.output.setError(reason);
    await call.tellFailureListeners();
    return serializeReply(call.output.cutOff(reason), this.#setup.maxOutputBytes);
  }

  /** Resolves to everything that went wrong. */
  async close({ session }: CloseMessage): Promise<string[]> {
    const errors = await this.#closeValues(session);
    await new Promise(nextTurn);
    const strays = this.#sessions.get(session)?.strays ?? this.#strays;
    this.#sessions.delete(session);
    return [...errors, ...strays.afterLastCall()];
  }

  #openSession(id: number): OpenSession {
    const strays = this.#setup.shared ? new StrayErrors() : this.#strays;
    const session: OpenSession = { values: new Map(), failureListeners: new Set(), strays };
    this.#sessions.set(id, session);
    return session;
  }

  async #closeValues(id: number): Promise<string[]> {
    const session = this.#sessions.get(id);
    const errors = session
      ? await (session.closing ??= closeResources(session.values, this.#setup.closeTimeoutMs))
      : [];
    return errors.length > 0 ? [`An error occurred while releasing the session: ${errors.join('; ')}`] : [];
  }

  #onStray(kind: StrayKind, thrown: unknown): void {
    if (!this.#setup.shared) return this.#strays.record(kind, thrown);
    const origin = this.#origin.getStore();
    const running = [...this.#calls.values()];
    if (!origin || !running.includes(origin.call)) {
      // A timer or pool that one call made may be running the callbacks of another.
      const warning = `An error was thrown in this shared worker, perhaps by this call: ${messageOf(thrown)}`;
      for (const call of running) call.output.warn(warning);
    }
    const strays = origin && this.#sessions.get(origin.session)?.strays;
    if (strays) return strays.record(kind, thrown, origin.call);
    this.#agent.warn(`An error was thrown outside any open session: ${stackOf(thrown) ?? messageOf(thrown)}`);
  }
}
