import type { KeywordCaller, KeywordSession } from './keyword-caller.ts';
import type { Thread } from './locks.ts';

/** The tokens that the calls below a step share. It inherits nothing from a session around it. */
export class Session {
  readonly thread: Thread;
  readonly routing: Record<string, string>;
  caller: KeywordSession;
  readonly #outer: KeywordCaller;

  constructor(outer: KeywordCaller, thread: Thread, routing: Record<string, string>) {
    this.#outer = outer;
    this.thread = thread;
    this.routing = routing;
    this.caller = outer.openSession();
  }

  /** Gives the tokens back early. The next call takes a new one. */
  releaseTokens(): Promise<void> {
    const closing = this.caller.close();
    this.caller = this.#outer.openSession();
    return closing;
  }
}
