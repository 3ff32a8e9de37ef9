import type { PlanNode } from '@stride/automation-package';
import type { Attachment, JsonObject, KeywordOutput, Measure } from '@stride/protocol';
import type { Status } from './status.ts';

/** Protected values are masked in all that an event holds, and in the `name` and `label` of its node. */
export type PlanEvent = StepStarted | StepEnded | Warned | FileWritten;

/** A step is one run of a plan node, or a thread, an iteration or an attempt inside one. */
export interface StepStarted {
  type: 'start';
  step: number;
  /** 0 for the root. */
  parentStep: number;
  kind: 'node' | 'thread' | 'iteration' | 'attempt';
  /**
   * For a thread, iteration or attempt, the node that it belongs to. A node need not be written below its parent
   * step's node: it may be the root of a called plan or composite keyword, or a child handed to a `placeholder`.
   */
  node: PlanNode;
  name: string;
}

export interface StepEnded {
  type: 'end';
  step: number;
  status: Status;
  durationMs: number;
  /** What went wrong in the step itself, as opposed to below it. */
  failure: Failure | undefined;
  /** The call that a `callKeyword` made, or that an `assert` judged. */
  call: CallRecord | undefined;
  /** `key = value` of a set, the text of an echo, the expression of a check, what an assert found. */
  details: string | undefined;
  /** Those of the step itself. A call has exactly one of type `keyword`. */
  measurements: Measurement[] | undefined;
  /**
   * On an attempt that another one follows. Its failures belong in no summary of errors, and `hidden` also takes its
   * steps out of the report. Its measurements count either way.
   */
  superseded: 'shown' | 'hidden' | undefined;
}

/** Sent once for each message. */
export interface Warned {
  type: 'warning';
  message: string;
}

/** A file that the run wrote. It is removed as soon as this event has been handled. */
export interface FileWritten {
  type: 'file';
  /** Its path in the package. */
  name: string;
  path: string;
  /** The copy of a data source. It comes again as it grows, and then replaces the earlier one. */
  isData?: boolean;
}

export interface Failure {
  message: string;
  expected?: string;
  actual?: string;
  /** The stack trace of a `failure` node. Those of a keyword are in its call. */
  attachments?: Attachment[];
}

export interface CallRecord {
  keyword: string;
  input: JsonObject;
  output: KeywordOutput;
  /** Without the wait for a token. */
  durationMs: number;
}

export interface Measurement {
  name: string;
  type: 'keyword' | 'custom' | 'testcase';
  /** Since 1970. */
  beginMs: number;
  durationMs: number;
  status: Status;
  data?: Measure['data'];
}
