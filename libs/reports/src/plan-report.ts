import type { BlockName } from '@stride/automation-package';
import type { Measurement, Status } from '@stride/plan-engine';
import type { JsonObject } from '@stride/protocol';

export type { Status } from '@stride/plan-engine';

/** Controllers store reports and users' tools read them, so a field may be added, but no other change keeps this. */
export const REPORT_VERSION = 1;

/** The result of one plan, as plain JSON. Its size does not grow with the number of steps that ran. */
export interface PlanReport<Verdict = Status> {
  version: typeof REPORT_VERSION;
  /** That of the execution. */
  id: string;
  status: Verdict;
  startedAtMs: number;
  durationMs: number;
  /** Undefined where that is not known. */
  calls: number | undefined;
  root: ReportNode;
  failures: FailureSample[];
  /** Failures beyond the samples. */
  unlistedFailures: number;
  warnings: string[];
  measurements: MeasurementSummary[];
  /** What keywords sent to a controller as live metrics. */
  metrics?: MetricSummary[] | undefined;
  /** The runs of test cases in the loops of a root `testSet`. */
  cases?: CaseRun[] | undefined;
  /** Only a load plan has one, which is a plan in which a thread group has run. */
  timeline?: Timeline | undefined;
  /** Those that belong to no call: what keywords streamed to a controller, and data that the plan wrote back. */
  files: AttachmentRef[];
}

/** A report, or what there is of it so far. */
export type LiveReport = PlanReport<Status | 'RUNNING'>;

/** A node of the plan, with the totals of all its runs. */
export interface ReportNode {
  /** Unique in the report, and the same in each of its live versions. The root has 0. */
  id: number;
  name: string;
  /** The name, or what the node does if it was given none. */
  label: string;
  control: string;
  /** Where it stands in its parent, unless among the children. `called` is a called plan or a composite keyword. */
  block?: BlockName | 'called' | undefined;
  /** File and line. */
  at?: string | undefined;
  /** Those that have ended. */
  runs: number;
  running?: number | undefined;
  byStatus: Partial<Record<Status, number>>;
  /** For a keyword, the time of its calls alone. */
  totalMs: number;
  /** Some of its runs, in the order in which they ended. */
  samples: StepSample[];
  children: ReportNode[];
}

export interface StepSample {
  status: Status;
  /** The threads, iterations and attempts around it, and its own name where that is computed. */
  place: string[];
  /** Since the plan began. */
  startMs: number;
  durationMs: number;
  details?: string | undefined;
  error?: string | undefined;
  call?: CallSample | undefined;
}

export interface CallSample {
  keyword: string;
  /** One that is too long to keep is the start and the end of its JSON text. */
  input: JsonObject | string;
  output?: JsonObject | string | undefined;
  stack?: string | undefined;
  /** The output of an install that failed. */
  install?: string | undefined;
  printed?: string | undefined;
  attachments: AttachmentRef[];
}

export interface AttachmentRef {
  name: string;
  /** Its name among the stored attachments of the execution. */
  file: string;
  bytes: number;
  /** An upload that is still growing, or that was broken off. */
  isPartial?: boolean | undefined;
  /** The plan wrote it, as a data source or by `export`. Its name is a path. */
  isWritten?: boolean | undefined;
}

/** The first of the failures that one node had with one message. */
export interface FailureSample {
  status: Status;
  nodeId: number;
  /** The names of the steps from the root down. */
  place: string[];
  at?: string | undefined;
  message: string;
  expected?: string | undefined;
  actual?: string | undefined;
  /** That of a `failure` node. A keyword's is in its call. */
  stack?: string | undefined;
  call?: CallSample | undefined;
  count: number;
}

export interface MeasurementSummary {
  name: string;
  type: Measurement['type'];
  count: number;
  errors: number;
  /** From the start of the first to the end of the last. Undefined for a single one. */
  perSecond?: number | undefined;
  minMs: number;
  meanMs: number;
  p50Ms: number;
  p90Ms: number;
  p95Ms: number;
  p99Ms: number;
  maxMs: number;
  series?: Series | undefined;
}

/** The totals of one counter, gauge or histogram. */
export interface MetricSummary {
  name: string;
  labels: Record<string, string>;
  type: 'counter' | 'gauge' | 'histogram';
  /** How often it was incremented or observed. */
  count: number;
  sum: number;
  /** A counter has none of these three. */
  min?: number | undefined;
  max?: number | undefined;
  last?: number | undefined;
}

export interface CaseRun {
  nodeId: number;
  /** The names of the steps from the root down, as its failures' places begin. */
  place: string[];
  status: Status;
  durationMs: number;
  /** The message of its last failure. */
  error?: string | undefined;
}

/** The run in slots of equal length, except that the last ends with the run. */
export interface Timeline {
  slotMs: number;
  /** The most users of thread groups at any moment of each slot. */
  users: number[];
  /** All keyword calls together. */
  calls: Series;
}

/** One value for each slot, of what ended in it. */
export interface Series {
  count: number[];
  errors: number[];
  p50Ms: (number | null)[];
  p95Ms: (number | null)[];
  p99Ms: (number | null)[];
}

/** What the HTML report holds. */
export interface PageData {
  plans: PlanReport[];
  /** From `<execution id>/<file>` to the id of the element that has its content. */
  attached: Record<string, string>;
  /** By execution, where a controller shows it. */
  links?: Record<string, string> | undefined;
}

/** How far a running plan has come. */
export interface PlanProgress {
  calls: number;
  failures: number;
  /** The names of the keyword calls that are under way. */
  running: string[];
  warnings: string[];
}
