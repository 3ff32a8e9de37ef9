import { isObject, logAttachment, technicalError } from '@stride/protocol';
import type { Attachment, KeywordError, Measure } from '@stride/protocol';
import type { Output } from '../api.ts';
import { makeMeasure, MeasureStack } from '../measure-stack.ts';
import type { LooseResult } from '../measure-stack.ts';
import { toAttachment } from './attachment.ts';
import { isError, messageOf, stackOf } from './thrown.ts';

/** The default of the controller's `grid.client.max.string.length.bytes`. */
const STEP_STRING_LIMIT = 50_000_000;

export interface CallResult {
  payload: unknown;
  error: KeywordError | undefined;
  attachments: Attachment[];
  measures: Measure[];
  warnings: string[];
}

/** The `output` argument of a keyword. The methods that `Output` lacks are the runtime's own. */
export class OutputBuilder implements Output {
  readonly #result: CallResult = { payload: {}, error: undefined, attachments: [], measures: [], warnings: [] };
  readonly #openMeasures = new MeasureStack();
  readonly #onLateUse: (method: string) => void;
  #finished = false;
  #wasSent = false;
  #onSent: (() => void) | undefined;

  constructor(onLateUse: (method: string) => void) {
    this.#onLateUse = onLateUse;
  }

  add(name: string, value: unknown): this {
    const field = { value, enumerable: true, writable: true, configurable: true };
    if (name === '__proto__') Object.defineProperty(this.#result.payload, name, field);
    else Object(this.#result.payload)[name] = value;
    return this;
  }

  send(payload?: unknown): void {
    this.#result.payload = payload ?? this.#result.payload;
    if (this.#finished) this.#onLateUse('send');
    this.#markSent();
  }

  setError(error: unknown, cause?: unknown): this {
    if (error === undefined || error === null) return this;
    if (this.#finished) this.#onLateUse('setError');
    this.#result.error = isObject(error) && !isError(error) ? fromObject(error) : technicalError(messageOf(error));
    this.attachStack(isError(error) ? error : cause);
    return this;
  }

  fail(error?: unknown, cause?: unknown): void {
    this.setError(error ?? 'The keyword called output.fail without a message.', cause);
    this.#markSent();
  }

  setBusinessError(message: unknown): this {
    if (this.#finished) this.#onLateUse('setBusinessError');
    this.#result.error = { ...technicalError(messageOf(message)), type: 'BUSINESS' };
    return this;
  }

  appendError(text: unknown): this {
    const error = (this.#result.error ??= technicalError(''));
    error.msg += String(text);
    return this;
  }

  hasError(): KeywordError | undefined {
    return this.#result.error;
  }

  attach(attachment: unknown): void {
    const checked = toAttachment(attachment);
    this.#result.attachments.push(checked);
    if (checked.hexContent.length > STEP_STRING_LIMIT) {
      this.warn(`The attachment '${checked.name}' is over 37 MB, which a Step controller refuses by default.`);
    }
  }

  startMeasure(name: unknown, begin?: unknown): void {
    this.#openMeasures.start(name, begin);
  }

  stopMeasure(result?: LooseResult): void {
    const measure = this.#openMeasures.stop(result);
    if (measure) this.#result.measures.push(measure);
  }

  addMeasure(name: unknown, durationMs: unknown, result?: LooseResult): void {
    this.#result.measures.push(makeMeasure(name, durationMs, result));
  }

  /** Records a throw. Unlike `setError`, no value leaves the call passing. */
  failWith(thrown: unknown): void {
    this.setError(thrown ?? messageOf(thrown));
  }

  /** Adds a technical error below the one there is. */
  addErrorLine(message: string): void {
    const earlier = this.#result.error?.msg;
    this.#result.error = technicalError(earlier ? `${earlier}\n${message}` : message);
  }

  attachStack(thrown: unknown): void {
    const stack = stackOf(thrown);
    if (stack) this.#result.attachments.push(logAttachment('exception', stack));
  }

  warn(message: string): void {
    this.#result.warnings.push(message);
  }

  /** Resolves once the keyword has called `send` or `fail`. */
  async sent(): Promise<void> {
    if (!this.#wasSent) await new Promise<void>((resolve) => (this.#onSent = resolve));
  }

  finish(): CallResult {
    this.#finished = true;
    const { error, measures } = this.#result;
    const status = !error ? 'PASSED' : error.type === 'BUSINESS' ? 'FAILED' : 'TECHNICAL_ERROR';
    for (let open; (open = this.#openMeasures.stop({ status }));) {
      measures.push(open);
      if (!error) this.warn(`The measure '${open.name}' was not stopped, so it ends with the call.`);
    }
    return this.#result;
  }

  /** The result so far, as a failure. The keyword may run on, and what it puts out then goes nowhere. */
  cutOff(reason: string): CallResult {
    const result = this.setError(reason).finish();
    this.#finished = false;
    return result;
  }

  #markSent(): void {
    this.#wasSent = true;
    this.#onSent?.();
  }
}

/** Keeps the fields that a Step controller accepts, since any other makes it reject the whole output. */
function fromObject(given: Record<string, unknown>): KeywordError {
  const { msg, type, code, root, layer } = given;
  return {
    msg: typeof msg === 'string' ? msg : messageOf(given),
    type: type === 'BUSINESS' ? type : 'TECHNICAL',
    root: root !== false,
    code: typeof code === 'number' && code === (code | 0) ? code : 0,
    ...(typeof layer === 'string' && { layer }),
  };
}
