import type { BlockName, Control } from '@stride/automation-package';
import type { CallRecord, Failure, Status } from '@stride/plan-engine';

// A controller stores these as JSON, so a change here needs a new version of its data format.

/** The result of one plan. Its size does not grow with the number of steps that ran. */
export interface PlanReport {
  status: Status;
  durationMs: number;
  /** Undefined where that is not known. */
  calls: number | undefined;
  root: ReportNode;
  failures: FailureSample[];
  /** Failures beyond the samples. */
  unlistedFailures: number;
  warnings: string[];
}

/** A node of the plan, with the totals of all its runs. */
export interface ReportNode {
  label: string;
  control: Control;
  /** The block of its parent that it stands in. */
  block?: BlockName | undefined;
  runs: number;
  byStatus: Partial<Record<Status, number>>;
  /** For a keyword, the time of its calls alone. */
  totalMs: number;
  children: ReportNode[];
}

/** The first of the failures that one node had with one message. */
export interface FailureSample extends Failure {
  status: Status;
  /** The names of the steps from the root down. */
  place: string[];
  /** File and line. */
  at?: string | undefined;
  call?: CallRecord | undefined;
  count: number;
}

/** How far a running plan has come. */
export interface PlanProgress {
  calls: number;
  failures: number;
  /** The names of the keyword calls that are under way. */
  running: string[];
  warnings: string[];
}
