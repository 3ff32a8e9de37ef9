import type { KeywordCall } from './keyword-call.ts';
import { messageOf, placeOf } from './thrown.ts';

export type StrayKind = 'exception' | 'rejection';

const NAMES = { exception: 'Uncaught exception', rejection: 'Unhandled promise rejection' };

/** Errors that no keyword caught. The latest of each kind is kept, and reported once. */
export class StrayErrors {
  #running: KeywordCall | undefined;
  #lastKeyword = '';
  readonly #during = new Map<StrayKind, unknown>();
  readonly #between = new Map<StrayKind, { thrown: unknown; keyword: string }>();

  get isAny(): boolean {
    return this.#between.size + this.#during.size > 0;
  }

  begin(call: KeywordCall): void {
    this.#running = call;
  }

  /** `origin` is the call whose code threw, when that is known. */
  record(kind: StrayKind, thrown: unknown, origin = this.#running): void {
    if (!origin || origin !== this.#running) {
      this.#between.set(kind, { thrown, keyword: origin?.keyword ?? this.#lastKeyword });
      return;
    }
    this.#during.set(kind, thrown);
    // The keyword may be waiting for the very callback that threw.
    if (kind === 'exception') origin.abandon(thrown);
  }

  /** What fails the call that has just ended, earlier calls' errors first. */
  end(call: KeywordCall): string[] {
    this.#running = undefined;
    this.#lastKeyword = call.keyword;
    if (!this.isAny) return [];
    const messages: string[] = [];
    for (const [kind, { thrown, keyword }] of this.#between) {
      messages.push(`${NAMES[kind]} from a previous keyword: ${describeLate(kind, thrown, keyword)}`);
      call.output.attachStack(thrown);
    }
    for (const [kind, thrown] of this.#during) {
      messages.push(`${NAMES[kind]}: ${messageOf(thrown)}`);
      call.output.attachStack(thrown);
    }
    this.#between.clear();
    this.#during.clear();
    return messages;
  }

  afterLastCall(): string[] {
    const messages = [...this.#between].map(
      ([kind, { thrown, keyword }]) =>
        `An ${NAMES[kind].toLowerCase()} occurred after the last keyword call: ${describeLate(kind, thrown, keyword)}`,
    );
    this.#between.clear();
    return messages;
  }
}

function describeLate(kind: StrayKind, thrown: unknown, keyword: string): string {
  const place = kind === 'rejection' ? placeOf(thrown) : undefined;
  const hint = place ? `\nIs an await missing at ${place}, or in what calls it?` : '';
  return `${messageOf(thrown).trimEnd()} (after '${keyword}')${hint}`;
}
