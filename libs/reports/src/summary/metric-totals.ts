import { isObject } from '@stride/protocol';
import type { MetricSummary } from '../plan-report.ts';
import { clip } from './text.ts';

export const MAX_METRICS = 500;
const MAX_TEXT = 200;
const MAX_LABELS = 20;
const TYPES = ['counter', 'gauge', 'histogram'] as const;

interface Row {
  summary: MetricSummary;
  lastAtMs: number;
}

/** Adds up the samples that keywords send, each of which covers a few seconds of one metric. */
export class MetricTotals {
  readonly #rows = new Map<string, Row>();

  /** False if there is no room for one more metric. A sample that lacks its figures is passed over. */
  add(sample: Record<string, unknown>): boolean {
    const figure = (key: string) => (typeof sample[key] === 'number' ? sample[key] : undefined);
    const type = TYPES.find((one) => one.toUpperCase() === sample.type);
    const [count, sum, atMs = 0] = [figure('count'), figure('sum'), figure('sampleTime')];
    if (!type || !count || sum === undefined) return true;
    const name = clip(String(sample.name), MAX_TEXT);
    const pairs = Object.entries(isObject(sample.labels) ? sample.labels : {})
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .slice(0, MAX_LABELS)
      .map((pair) => pair.map((part) => clip(String(part), MAX_TEXT)));
    const key = JSON.stringify([name, type, pairs]);
    if (this.#rows.size >= MAX_METRICS && !this.#rows.has(key)) return false;
    const row: Row = this.#rows.get(key) ?? {
      summary: { name, labels: Object.fromEntries(pairs), type, count: 0, sum: 0 },
      lastAtMs: atMs,
    };
    this.#rows.set(key, row);
    const { summary } = row;
    summary.count += count;
    summary.sum += sum;
    // Those of a counter are the running total of one worker, and say nothing of the run.
    if (type === 'counter') return true;
    summary.min = Math.min(summary.min ?? Infinity, figure('min') ?? sum / count);
    summary.max = Math.max(summary.max ?? -Infinity, figure('max') ?? sum / count);
    if (atMs >= row.lastAtMs) [summary.last, row.lastAtMs] = [figure('last'), atMs];
    return true;
  }

  report(): MetricSummary[] | undefined {
    return this.#rows.size > 0 ? [...this.#rows.values()].map(({ summary }) => ({ ...summary })) : undefined;
  }
}
