import type { PlanNode } from '@stride/automation-package';
import type { Status } from '@stride/plan-engine';
import type { ReportNode, StepSample } from '../plan-report.ts';
import { round } from './text.ts';

/** Beyond this, a plan that is called from yet another place adds to the totals of its first. */
const MAX_NODES = 50_000;

export class Totals {
  runs = 0;
  totalMs = 0;
  readonly byStatus: Partial<Record<Status, number>> = {};

  add(status: Status, ms: number, runs = 1): void {
    this.runs += runs;
    this.totalMs += ms;
    this.byStatus[status] = (this.byStatus[status] ?? 0) + runs;
  }
}

/** What the tallies of one plan share. */
interface Tree {
  size: number;
  readonly called: Map<PlanNode, Tally>;
}

/** A plan node in one place of the report. A node of a called plan has one for each node that calls it. */
export class Tally {
  readonly id: number;
  readonly node: PlanNode;
  readonly totals = new Totals();
  /** The name of its latest run. */
  name: string;
  running = 0;
  readonly samples: StepSample[] = [];
  passedSamples = 0;
  otherSamples = 0;
  slowestSampleMs = 0;
  readonly #block: ReportNode['block'];
  readonly #tree: Tree;
  readonly #children: Tally[] = [];
  readonly #byNode = new Map<PlanNode, Tally>();

  constructor(node: PlanNode, block?: ReportNode['block'], tree: Tree = { size: 0, called: new Map() }) {
    this.id = tree.size++;
    this.node = node;
    this.name = node.name;
    this.#block = block;
    this.#tree = tree;
    for (const name of ['before', 'beforeThread', undefined, 'afterThread', 'after'] as const) {
      // The children of a callPlan run below a placeholder, if at all.
      const steps = name ? node[name]?.steps : node.control === 'callPlan' ? [] : node.children;
      for (const step of steps ?? []) this.#insert(new Tally(step, name, tree), this.#children.length);
    }
  }

  get at(): string {
    return `${this.node.position.file}:${this.node.position.line}`;
  }

  child(node: PlanNode): Tally {
    return this.#byNode.get(node) ?? this.#adopt(node);
  }

  report(): ReportNode {
    const { id, node, totals, samples } = this;
    // A name that is computed stands for the node only while it has had no other.
    const name = totals.runs + this.running > 1 ? node.name : this.name;
    return {
      id,
      name,
      label: name === node.name && id > 0 ? node.label : name,
      control: node.control,
      block: this.#block,
      at: this.at,
      runs: totals.runs,
      running: this.running || undefined,
      byStatus: { ...totals.byStatus },
      totalMs: round(totals.totalMs),
      samples: [...samples],
      children: this.#children.map((child) => child.report()),
    };
  }

  #adopt(node: PlanNode): Tally {
    const { size, called } = this.#tree;
    const first = called.get(node);
    if (first && size >= MAX_NODES) return first;
    const isHandedOver = this.node.control === 'placeholder';
    const tally = new Tally(node, isHandedOver ? undefined : 'called', this.#tree);
    if (!first) called.set(node, tally);
    const precedes = ['before', 'called', ...(isHandedOver ? [undefined] : [])];
    this.#insert(tally, this.#children.findLastIndex((child) => precedes.includes(child.#block)) + 1);
    return tally;
  }

  #insert(tally: Tally, index: number): void {
    this.#children.splice(index, 0, tally);
    this.#byNode.set(tally.node, tally);
  }
}
