import { walk } from '@stride/automation-package';
import type { BlockName, PlanNode } from '@stride/automation-package';
import { isFailure } from '@stride/plan-engine';
import type { CallRecord, Failure, PlanEvent, Status, StepEnded, StepStarted } from '@stride/plan-engine';
import { LOGS, readLogs } from '@stride/protocol';
import type { FailureSample, PlanProgress, PlanReport, ReportNode } from './plan-report.ts';

type Totals = Pick<ReportNode, 'runs' | 'byStatus' | 'totalMs'>;

const MAX_SAMPLES = 100;
const MAX_SAMPLES_PER_NODE = 3;
const MAX_WARNINGS = 100;

/** Folds the events of one plan into its report. */
export class PlanSummary {
  readonly #root: PlanNode;
  readonly #nodes: Map<number, PlanNode>;
  readonly #open = new Map<number, StepStarted>();
  readonly #totals = new Map<number, Totals>();
  readonly #samples: { node: PlanNode; sample: FailureSample }[] = [];
  readonly #warnings = new Set<string>();
  readonly #startMs = performance.now();
  #unlistedFailures = 0;
  #failures = 0;
  #calls = 0;

  constructor(root: PlanNode) {
    this.#root = root;
    this.#nodes = new Map([...walk(root)].map((node) => [node.id, node]));
  }

  get progress(): PlanProgress {
    const calls = [...this.#open.values()].filter(({ nodeId }) => this.#nodes.get(nodeId)?.control === 'callKeyword');
    return {
      calls: this.#calls,
      failures: this.#failures,
      running: [...new Set(calls.map(({ name }) => name))],
      warnings: [...this.#warnings],
    };
  }

  warn(message: string): void {
    if (this.#warnings.size < MAX_WARNINGS) this.#warnings.add(message);
  }

  /** Returns the call that the event ended, if it ended one. */
  add(event: PlanEvent): CallRecord | undefined {
    if (event.type === 'start') return void this.#open.set(event.step, event);
    const started = this.#open.get(event.step);
    const node = started && this.#nodes.get(started.nodeId);
    if (!node) return undefined;
    if (event.failure) this.#addFailure(node, event, event.failure);
    this.#open.delete(event.step);
    if (started.kind !== 'node') return undefined;

    const call = node.control === 'callKeyword' ? event.call : undefined;
    const totals = this.#totals.get(node.id) ?? noTotals();
    totals.runs++;
    totals.byStatus[event.status] = (totals.byStatus[event.status] ?? 0) + 1;
    totals.totalMs += (call ?? event).durationMs;
    this.#totals.set(node.id, totals);
    if (!call) return undefined;
    this.#calls++;
    for (const log of readLogs(call.output.attachments, 'warnings'))
      for (const line of log.split('\n')) this.warn(line);
    return call;
  }

  /** `error` is what went wrong outside the plan's own steps. */
  report(status: Status, error?: string): PlanReport {
    return {
      status,
      durationMs: performance.now() - this.#startMs,
      calls: this.#calls,
      root: this.#reportNode(this.#root),
      failures: [
        ...this.#samples.map(({ sample }) => sample),
        ...(error ? [failureOfPlan(this.#root.name, error)] : []),
      ],
      unlistedFailures: this.#unlistedFailures,
      warnings: [...this.#warnings],
    };
  }

  #reportNode(node: PlanNode, block?: BlockName): ReportNode {
    const inBlock = (name: BlockName) => (node[name]?.steps ?? []).map((step) => this.#reportNode(step, name));
    const own = node.children.map((child) => this.#reportNode(child));
    const children = [
      ...inBlock('before'),
      ...inBlock('beforeThread'),
      ...own,
      ...inBlock('afterThread'),
      ...inBlock('after'),
    ];
    const label = node === this.#root ? node.name : labelOf(node);
    return { label, control: node.control, block, ...(this.#totals.get(node.id) ?? noTotals()), children };
  }

  #addFailure(node: PlanNode, { step, status, call }: StepEnded, failure: Failure): void {
    this.#failures++;
    const ofNode = this.#samples.filter((entry) => entry.node === node);
    const same = ofNode.find(({ sample }) => sample.message === failure.message);
    if (same || ofNode.length >= MAX_SAMPLES_PER_NODE || this.#samples.length >= MAX_SAMPLES) {
      if (same) same.sample.count++;
      else this.#unlistedFailures++;
      return;
    }
    const place: string[] = [];
    for (let at = this.#open.get(step); at; at = this.#open.get(at.parentStep)) place.unshift(at.name);
    const sample = {
      ...failure,
      status: isFailure(status) ? status : 'TECHNICAL_ERROR',
      place,
      at: `${node.position.file}:${node.position.line}`,
      call: call && withLogsOnly(call),
      count: 1,
    };
    this.#samples.push({ node, sample });
  }
}

/** The report of a plan of which nothing is known but why it ended. */
export function reportOfError(name: string, error: string, durationMs: number, calls?: number): PlanReport {
  const root: ReportNode = { label: name, control: 'sequence', ...noTotals(), children: [] };
  return {
    status: 'TECHNICAL_ERROR',
    durationMs,
    calls,
    root,
    failures: [failureOfPlan(name, error)],
    unlistedFailures: 0,
    warnings: [],
  };
}

function failureOfPlan(name: string, message: string): FailureSample {
  return { status: 'TECHNICAL_ERROR', place: [name], message, count: 1 };
}

function noTotals(): Totals {
  return { runs: 0, byStatus: {}, totalMs: 0 };
}

function labelOf(node: PlanNode): string {
  if (node.control !== 'assert' || node.fields.nodeName !== undefined) return node.name;
  const { actual, doNegate, operator, expected } = node.fields;
  return ['Assert', actual, doNegate && 'NOT', operator, operator !== 'IS_NULL' && expected].filter(Boolean).join(' ');
}

/** Screenshots and the like can be large, so a sample keeps only their names. */
function withLogsOnly(call: CallRecord): CallRecord {
  const logNames: string[] = Object.values(LOGS).map(({ name }) => name);
  const attachments = call.output.attachments.map((one) =>
    logNames.includes(one.name) ? one : { ...one, hexContent: '' },
  );
  return { ...call, output: { ...call.output, attachments } };
}
