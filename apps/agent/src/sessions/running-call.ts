import { afterOutput, errorReply, withAttachments } from '@stride/keyword-runtime';
import type { CallMessage } from '@stride/keyword-runtime';
import { ATTACH_OUTPUT, DEFAULT_CALL_TIMEOUT_MS, logAttachment, PREPARE_TIMEOUT } from '@stride/protocol';
import type { Attachment, CallRequest } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { after, deferred } from '@stride/system';
import type { BoundedText } from '@stride/system';

export interface Answer {
  failed: boolean;
  reply: Buffer[];
}

export interface Stop {
  kind: 'stopped';
  reason: string;
  isTimeout: boolean;
}

/** Where a keyword runs. */
interface Place {
  delayNote: string;
  /** Resolves to a fuller reply to a call that has timed out, if there is one. */
  cutOff?(reason: string): Promise<Buffer[] | undefined>;
}

interface Context {
  properties: Record<string, unknown>;
  callTimeoutOffsetMs: number;
  logger: Logger;
}

/** One call from its arrival to its answer. It owns the deadline, and is answered exactly once. */
export class RunningCall {
  readonly message: Omit<CallMessage, 'session'>;
  readonly warnings: string[] = [];
  /** Logs that are read when the call is answered, however it ends. */
  readonly logs: (() => Attachment)[] = [];
  installLog: string | undefined;
  /** What the keyword's process has printed. */
  output: BoundedText | undefined;
  /** What the call waits for until its keyword runs. */
  progress = { activity: 'waiting for an earlier call on its token' };
  readonly #stopped = deferred<Stop>();
  readonly #logger: Logger;
  readonly #timeoutMs: number;
  readonly #hasOwnPrepareTime: boolean;
  #onAnswer: ((answer: Answer) => void) | undefined;
  #place: Place | undefined;
  #cancelTimer: () => void;

  constructor({ payload, callTimeout }: CallRequest, context: Context, onAnswer: (answer: Answer) => void) {
    const properties = { ...payload.properties, ...context.properties };
    this.message = { keyword: payload.function, input: payload.payload ?? {}, properties, deadlineMs: 0 };
    this.#logger = context.logger;
    this.#onAnswer = onAnswer;

    const callLimitMs = positive(callTimeout) ?? positive(payload.functionCallTimeout) ?? DEFAULT_CALL_TIMEOUT_MS;
    const offsetMs = context.callTimeoutOffsetMs;
    const keywordLimitMs = positive(payload.functionCallTimeout) ?? callLimitMs;
    this.#timeoutMs = offsetMs > 0 ? Math.min(keywordLimitMs, callLimitMs - offsetMs) : keywordLimitMs;
    const prepareMs = positive(Number(properties[PREPARE_TIMEOUT]));
    this.#hasOwnPrepareTime = prepareMs !== undefined;
    this.#cancelTimer = this.#armTimer(prepareMs ?? this.#timeoutMs);
    if (this.#timeoutMs <= 0) {
      this.fail(
        `The call's timeout of ${callLimitMs}ms is not longer than agentForker.callTimeoutOffsetMs (${offsetMs}).`,
      );
    }
  }

  /** Resolves if the call is answered before its keyword has ended. */
  get stopped(): Promise<Stop> {
    return this.#stopped.promise;
  }

  get isAnswered(): boolean {
    return this.#onAnswer === undefined;
  }

  isSwitchedOn(property: string): boolean {
    const value = this.message.properties[property];
    return value === 'true' || value === true;
  }

  textProperty(name: string): string | undefined {
    const value = this.message.properties[name];
    return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
  }

  /** Hands the call to its keyword, through `send`. */
  start<Running extends { output: BoundedText }>(
    send: (message: RunningCall['message']) => Running,
    place: Place,
  ): Running {
    if (this.#hasOwnPrepareTime) {
      this.#cancelTimer();
      this.#cancelTimer = this.#armTimer(this.#timeoutMs);
    }
    const running = send(this.message);
    this.output = running.output;
    this.#place = place;
    return running;
  }

  interrupt(reason: string): void {
    this.#stop(`Keyword execution was interrupted: ${reason}.`, false);
  }

  fail(message: string): void {
    this.answer({ failed: true, reply: errorReply(message) });
  }

  answer({ failed, reply }: Answer): void {
    const onAnswer = this.#onAnswer;
    if (!onAnswer) return;
    this.#onAnswer = undefined;
    this.#cancelTimer();
    const withLogs = failed || this.isSwitchedOn('debug');
    const isLogged = this.#logger.isLevelEnabled('debug');
    const withPrinted = this.isSwitchedOn(ATTACH_OUTPUT);
    const needsOutput = withLogs || withPrinted || isLogged;
    const logs = this.logs.map((read) => read());
    const send = () => {
      const output = needsOutput ? this.output?.toString() : undefined;
      const attachments = [
        ...logs,
        ...(this.warnings.length > 0 ? [logAttachment('warnings', this.warnings.join('\n'))] : []),
        ...(withLogs && this.installLog !== undefined ? [logAttachment('install', this.installLog)] : []),
        ...(output !== undefined && (withLogs || (withPrinted && output)) ? [logAttachment('process', output)] : []),
      ];
      const printed = output ? ` It printed:\n${output.trimEnd()}` : '';
      if (isLogged) this.#logger.debug(`Keyword '${this.message.keyword}' ${failed ? 'failed' : 'passed'}.${printed}`);
      onAnswer({ failed, reply: withAttachments(reply, attachments) });
    };
    if (needsOutput) afterOutput(send);
    else send();
  }

  #armTimer(ms: number): () => void {
    this.message.deadlineMs = Date.now() + ms;
    return after(ms, () => {
      const phase = this.#place?.delayNote ?? ` while ${this.progress.activity}`;
      this.#stop(`Keyword execution timed out after ${ms}ms${phase}`, true);
    });
  }

  #stop(reason: string, isTimeout: boolean): void {
    if (this.isAnswered) return;
    // Only our own controller waits for an answer beyond the deadline.
    const fuller = isTimeout && this.#hasOwnPrepareTime ? this.#place?.cutOff?.(reason) : undefined;
    if (fuller) void fuller.then((reply) => this.answer({ failed: true, reply: reply ?? errorReply(reason) }));
    else this.fail(reason);
    this.#stopped.resolve({ kind: 'stopped', reason, isTimeout });
  }
}

function positive(ms: number | null | undefined): number | undefined {
  return typeof ms === 'number' && ms > 0 ? ms : undefined;
}
