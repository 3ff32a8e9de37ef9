import { walk } from '@stride/automation-package';
import type { PlanNode } from '@stride/automation-package';

export interface Totals {
  count: number;
  sum: number;
  min: number;
  max: number;
}

/** Beyond these, only the names that the owner's own performance asserts spell out are kept. */
export const MAX_NAMES = 10_000;

/** The measurements made below a node, by name, for a `performanceAssert` in its `after` or `afterThread`. */
export class Tally {
  readonly byName = new Map<string, Totals>();
  hasDroppedNames = false;
  readonly #owner: PlanNode;
  readonly #outer: Tally | undefined;
  #judged: Set<string> | undefined;

  constructor(owner: PlanNode, outer: Tally | undefined) {
    this.#owner = owner;
    this.#outer = outer;
  }

  add(name: string, durationMs: number, weight: number): void {
    // Step measures in whole milliseconds.
    const ms = Math.round(durationMs);
    const totals = this.byName.get(name);
    if (totals) {
      totals.count += weight;
      totals.sum += ms * weight;
      totals.min = Math.min(totals.min, ms);
      totals.max = Math.max(totals.max, ms);
    } else if (this.byName.size < MAX_NAMES || this.isJudged(name)) {
      this.byName.set(name, { count: weight, sum: ms * weight, min: ms, max: ms });
    } else {
      this.hasDroppedNames = true;
    }
    this.#outer?.add(name, durationMs, weight);
  }

  isJudged(name: string): boolean {
    this.#judged ??= new Set(
      walk(this.#owner).flatMap((node) => (node.control === 'performanceAssert' ? node.fields.measurementName : [])),
    );
    return this.#judged.has(name);
  }
}
