import { walk } from '@stride/automation-package';
import type { PlanNode } from '@stride/automation-package';
import type { CallRecord, Failure, PlanEvent, Status, StepEnded, StepStarted } from '@stride/plan-engine';
import { isFailure } from '@stride/plan-engine';
import { LOGS, readLogs } from '@stride/protocol';

export interface NodeTotals {
  runs: number;
  byStatus: Partial<Record<Status, number>>;
  /** For a keyword, the time of its calls alone. */
  totalMs: number;
}

/** The first of the failures that one node had with one message. */
export interface FailureSample extends Failure {
  node: PlanNode;
  status: Status;
  /** The names of the steps from the root down. */
  place: string[];
  call: CallRecord | undefined;
  count: number;
}

const MAX_SAMPLES = 100;
const MAX_SAMPLES_PER_NODE = 3;

/** Folds the events of one plan into totals for each node. Its size does not grow with the number of steps. */
export class PlanSummary {
  readonly root: PlanNode;
  readonly totals = new Map<number, NodeTotals>();
  readonly failures: FailureSample[] = [];
  /** Failures beyond the samples. */
  unlistedFailures = 0;
  calls = 0;
  failureCount = 0;
  readonly #nodes: Map<number, PlanNode>;
  readonly #open = new Map<number, StepStarted>();
  readonly #onWarning: (message: string) => void;

  /** `onWarning` gets what the agent had to say about calls. */
  constructor(root: PlanNode, onWarning: (message: string) => void) {
    this.root = root;
    this.#nodes = new Map([...walk(root)].map((node) => [node.id, node]));
    this.#onWarning = onWarning;
  }

  /** The names of the keyword calls that are under way. */
  get runningCalls(): string[] {
    return [...this.#open.values()]
      .filter(({ nodeId }) => this.#nodes.get(nodeId)?.control === 'callKeyword')
      .map(({ name }) => name);
  }

  add(event: PlanEvent): void {
    if (event.type === 'start') return void this.#open.set(event.step, event);
    const started = this.#open.get(event.step);
    const node = started && this.#nodes.get(started.nodeId);
    if (!node) return;
    if (event.failure) this.#addFailure(node, event, event.failure);
    this.#open.delete(event.step);
    if (started.kind !== 'node') return;

    const call = node.control === 'callKeyword' ? event.call : undefined;
    const totals = this.totals.get(node.id) ?? { runs: 0, byStatus: {}, totalMs: 0 };
    totals.runs++;
    totals.byStatus[event.status] = (totals.byStatus[event.status] ?? 0) + 1;
    totals.totalMs += (call ?? event).durationMs;
    this.totals.set(node.id, totals);
    if (!call) return;
    this.calls++;
    for (const log of readLogs(call.output.attachments, 'warnings')) log.split('\n').forEach(this.#onWarning);
  }

  #addFailure(node: PlanNode, { step, status, call }: StepEnded, failure: Failure): void {
    this.failureCount++;
    const ofNode = this.failures.filter((sample) => sample.node === node);
    const same = ofNode.find(({ message }) => message === failure.message);
    if (same || ofNode.length >= MAX_SAMPLES_PER_NODE || this.failures.length >= MAX_SAMPLES) {
      if (same) same.count++;
      else this.unlistedFailures++;
      return;
    }
    const place: string[] = [];
    for (let at = this.#open.get(step); at; at = this.#open.get(at.parentStep)) place.unshift(at.name);
    const shownStatus = isFailure(status) ? status : 'TECHNICAL_ERROR';
    this.failures.push({ ...failure, node, status: shownStatus, place, call: call && withLogsOnly(call), count: 1 });
  }
}

/** Screenshots and the like can be large, so a sample keeps only their names. */
function withLogsOnly(call: CallRecord): CallRecord {
  const logNames: string[] = Object.values(LOGS).map(({ name }) => name);
  const attachments = call.output.attachments.map((one) =>
    logNames.includes(one.name) ? one : { ...one, hexContent: '' },
  );
  return { ...call, output: { ...call.output, attachments } };
}
