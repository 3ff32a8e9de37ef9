// The types of Stride keywords. This file holds types only.

/**
 * A keyword: a function exported by a file in the keyword folder, under the name that plans call.
 * The call ends when it returns or its promise settles. What it returns is ignored.
 */
// oxlint-disable-next-line typescript/no-explicit-any -- inputs come from a plan, so their shape is the author's to state
export type Keyword<Input = Record<string, any>, State = object> = (
  input: Input,
  output: Output,
  session: Session<State>,
  properties: Properties,
  liveReporting: LiveReporting,
  context: CallContext,
) => unknown;

/** Runs after a keyword of the same file throws. A falsy result, or none, suppresses the error. */
export type OnError = (
  error: unknown,
  input: Record<string, unknown>,
  output: Output,
  session: Session,
  properties: Properties,
) => unknown;

/** `beforeKeyword` and `afterKeyword`, which run around each keyword of the same file. */
export type KeywordHook = (keywordName: string) => unknown;

/**
 * Lasts for one session. Map entries and plain properties (`State`) are separate stores. At the end, each value
 * is closed through the first it has of `Symbol.asyncDispose`, `Symbol.dispose`, `close` and `kill`.
 */
export type Session<State = object> = Map<unknown, unknown> & Partial<State>;

/** Values from a plan are text. Those from an agent's configuration keep their YAML type. */
export type Properties = Record<string, string | number | boolean | undefined>;

export interface Output {
  /** Sets one output field to any JSON value. */
  add(name: string, value: unknown): this;
  /** Replaces all output fields. It does not end the call. */
  send(payload?: object): void;
  /** Ends the call as TECHNICAL_ERROR once the keyword returns. An `Error`'s stack is attached. */
  setError(error: unknown, cause?: unknown): this;
  fail(error?: unknown, cause?: unknown): void;
  /** Ends the call as FAILED once the keyword returns. */
  setBusinessError(message: string): this;
  appendError(text: string): this;
  hasError(): { msg: string; type: 'TECHNICAL' | 'BUSINESS' } | undefined;
  attach(attachment: Attachment): void;
  /** Opens a measure. Measures nest. */
  startMeasure(name: string, begin?: number): void;
  stopMeasure(result?: MeasureResult): void;
  addMeasure(name: string, durationMs: number, result?: MeasureResult & { begin?: number }): void;
}

export interface Attachment {
  name: string;
  /** The bytes, or their base64 text. */
  hexContent: Uint8Array | string;
  mimeType?: string;
  description?: string;
  isDirectory?: boolean;
}

export interface MeasureResult {
  status?: 'PASSED' | 'FAILED' | 'TECHNICAL_ERROR';
  data?: Record<string, unknown>;
}

export interface CallContext {
  /** Aborts when the call times out, is interrupted or loses its session. A keyword that runs on is killed. */
  readonly signal: AbortSignal;
  /**
   * From now until the session ends, calls `listener` whenever a call has failed, with that call's `output`: the place
   * to attach a screenshot. What it throws is only a warning. Returns a function that removes it.
   */
  onFailure(listener: FailureListener): () => void;
  /** Drains and stops the agent. It needs `exposeAgentControlServices: true` in the agent's configuration. */
  shutdownAgent(): void;
}

export type FailureListener = (output: Output) => unknown;

/** Sends data to the controller while the keyword runs. Without a controller that listens, it sends nothing. */
export interface LiveReporting {
  readonly measures: Pick<Output, 'startMeasure' | 'stopMeasure' | 'addMeasure'>;
  readonly metrics: LiveMetrics;
  readonly fileUploads: FileUploads;
}

export interface LiveMetrics {
  registerCounter(name: string, labels?: Record<string, string>): Counter;
  registerGauge(name: string, labels?: Record<string, string>): Observed;
  registerHistogram(name: string, labels?: Record<string, string>): Observed;
  /** Enrols a metric of an earlier call, such as one kept in the session. */
  register<Metric extends Counter | Observed>(metric: Metric): Metric;
}

export interface Counter {
  increment(amount?: number, time?: number): this;
}

export interface Observed {
  observe(value: number, time?: number): this;
}

export interface FileUploads {
  /** Follows a file as it grows. It need not exist yet. */
  startTextFileUpload(path: string, options?: UploadOptions): Upload;
  startBinaryFileUpload(path: string, options?: UploadOptions): Upload;
  uploadTextFile(path: string, options?: UploadOptions): Promise<UploadResult>;
  uploadBinaryFile(path: string, options?: UploadOptions): Promise<UploadResult>;
}

export interface UploadOptions {
  filename?: string;
  mimeType?: string;
}

export interface Upload {
  /** Sends the rest of the file. A quota refusal rejects with an error named `QuotaExceededError`. */
  complete(): Promise<UploadResult>;
  cancel(reason?: string): void;
  readonly reference: { uri: string } | null;
}

export interface UploadResult {
  transferStatus: 'COMPLETED' | 'DISABLED';
  size: number;
  numberOfLines: number | null;
  reference: { uri: string } | null;
}

/** `runner`: runs the keywords of the project in the current directory, with no grid. One runner is one session. */
export type CreateRunner = (properties?: Properties, options?: { keywordDirectory?: string }) => Runner;

export interface Runner {
  /** Rejects on any error of the keyword, unless that is turned off. */
  run(keyword: string, input?: unknown): Promise<KeywordResult>;
  setThrowExceptionOnError(shouldThrow: boolean): void;
  /** Closes the session, and rejects if that fails. Until then the keyword process keeps this one alive. */
  close(): Promise<void>;
}

export interface KeywordResult {
  // oxlint-disable-next-line typescript/no-explicit-any -- a test knows the shape of its keyword's output
  payload: Record<string, any>;
  attachments: (Attachment & { hexContent: string })[];
  error?: NonNullable<ReturnType<Output['hasError']>>;
  measures?: (MeasureResult & { name: string; duration: number; begin?: number })[];
}
