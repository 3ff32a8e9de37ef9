import type { JsonObject, KeywordOutput } from '@stride/protocol';
import type { Status } from './status.ts';

/** Plain data, so that a run can be reported in another process. */
export type PlanEvent = StepStarted | StepEnded;

/** A step is one run of a plan node, or a thread or an iteration inside one. */
export interface StepStarted {
  type: 'start';
  step: number;
  /** 0 for the root. */
  parentStep: number;
  kind: 'node' | 'thread' | 'iteration';
  nodeId: number;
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
}

export interface Failure {
  message: string;
  expected?: string;
  actual?: string;
}

export interface CallRecord {
  keyword: string;
  input: JsonObject;
  output: KeywordOutput;
  /** Without the wait for a token. */
  durationMs: number;
}
