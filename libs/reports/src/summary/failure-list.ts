import type { FailureSample } from '../plan-report.ts';

type Description = Omit<FailureSample, 'count'>;

interface Entry {
  nodeId: number;
  message: string;
  count: number;
  describe: () => Description;
}

const MAX_PER_NODE = 50;
/** The first failure of a node is kept even beyond this. */
const MAX_PER_PLAN = 1_000;

/** Failures by node and message: the first of each, and how many followed. */
export class FailureList {
  total = 0;
  unlisted = 0;
  readonly #isFinal: boolean;
  readonly #entries: Entry[] = [];
  readonly #byNode = new Map<number, Map<string, Entry>>();

  /** A list that may yet be thrown away describes nothing, and so takes none of the report's room. */
  constructor({ isFinal }: { isFinal: boolean }) {
    this.#isFinal = isFinal;
  }

  get samples(): FailureSample[] {
    return this.#entries.map(({ describe, count }) => ({ ...describe(), count }));
  }

  add(entry: Entry): void {
    this.total += entry.count;
    const ofNode = this.#byNode.get(entry.nodeId) ?? new Map<string, Entry>();
    const same = ofNode.get(entry.message);
    if (same) {
      same.count += entry.count;
    } else if (ofNode.size >= MAX_PER_NODE || (ofNode.size > 0 && this.#entries.length >= MAX_PER_PLAN)) {
      this.unlisted += entry.count;
    } else {
      if (this.#isFinal) entry.describe = constant(entry.describe());
      this.#entries.push(entry);
      this.#byNode.set(entry.nodeId, ofNode.set(entry.message, entry));
    }
  }

  merge(other: FailureList): void {
    for (const entry of other.#entries) this.add(entry);
    this.total += other.unlisted;
    this.unlisted += other.unlisted;
  }
}

function constant<Value>(value: Value): () => Value {
  return () => value;
}
