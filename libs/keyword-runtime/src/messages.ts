/** The descriptor of the private pipe between agent and worker. Keywords cannot write to it by accident. */
export const CHANNEL_FD = 3;

/** How long the `onFailure` listeners of a call may take together. */
export const FAILURE_LISTENERS_MS = 10_000;

export const FRAME = {
  // To the worker.
  open: 1,
  call: 2,
  abort: 3,
  close: 4,
  /** Asks for the reply of a call that has timed out, as far as its keyword has got. */
  cutOff: 5,
  // From the worker. An answer carries the id of what it answers.
  ready: 10,
  /** The body of `passed` and `failed` is the finished HTTP reply. */
  passed: 11,
  failed: 12,
  /** Answers `abort` and `close`, and `cutOff` for a call that has ended. Its body is an error text, or empty. */
  done: 13,
  warning: 14,
  shutdownAgent: 15,
} as const;

/** Sent once, when a spare worker is given to a project. */
export interface WorkerSetup {
  /** The current directory of the keywords. */
  workingDirectory: string;
  /** Where the project's code is. */
  projectDirectory: string;
  /** What errors call the project. */
  projectName: string;
  /** Relative to `projectDirectory`. */
  keywordDirectory: string;
  /** Whether sessions run in this worker at the same time. */
  shared: boolean;
  maxOutputBytes: number;
  /** How long closing a session's resources may take. */
  closeTimeoutMs: number;
  mayShutDownAgent: boolean;
}

export interface CallMessage {
  session: number;
  keyword: string;
  input: unknown;
  properties: Record<string, unknown>;
  /** By the clock. A keyword that is not loaded by then is not started. */
  deadlineMs?: number;
  /** Closes the session as part of the call. */
  closeAfter?: boolean;
}

export interface CutOffMessage {
  call: number;
  reason: string;
}

export interface AbortMessage extends CutOffMessage {
  isTimeout: boolean;
}

export interface CloseMessage {
  session: number;
  /** Ends the worker afterwards. */
  exit: boolean;
}
