import type { Counter, Observed } from '../api.ts';

const SAMPLE_EVERY_MS = 5_000;
const BUCKET_WIDTH = 10;

type MetricType = 'COUNTER' | 'GAUGE' | 'HISTOGRAM';

/** What was recorded since the previous sample. */
interface Interval {
  count: number;
  sum: number;
  min: number;
  max: number;
  last: number;
  distribution: Record<number, number> | null;
}

export abstract class Metric {
  /** Set while a call has this metric enrolled. */
  onSample: ((sample: object) => void) | undefined;
  protected interval: Interval | undefined;
  readonly #identity: { type: MetricType; name: string; labels: Record<string, string> };
  #sinceMs: number | undefined;

  constructor(type: MetricType, name: string, labels: Record<string, unknown> = {}) {
    if (typeof name !== 'string') throw new TypeError('A metric needs a name.');
    const texts = Object.entries(labels).map(([key, value]) => [key, String(value)]);
    this.#identity = { type, name, labels: Object.fromEntries(texts) };
  }

  flush(timeMs: number): void {
    if (!this.interval || !this.onSample) return;
    this.onSample({ sampleTime: timeMs, ...this.#identity, ...this.interval });
    this.interval = undefined;
    this.#sinceMs = timeMs;
  }

  protected recorded(timeMs: number): this {
    this.#sinceMs ??= timeMs;
    if (timeMs - this.#sinceMs >= SAMPLE_EVERY_MS) this.flush(timeMs);
    return this;
  }
}

export class CounterMetric extends Metric implements Counter {
  #total = 0;

  increment(amount = 1, time = Date.now()): this {
    if (!Number.isFinite(amount) || amount < 0) throw new RangeError(`A counter cannot grow by ${amount}.`);
    const before = this.#total;
    const interval = (this.interval ??= { count: 0, sum: 0, min: before, max: 0, last: 0, distribution: null });
    interval.count++;
    interval.sum += amount;
    interval.max = interval.last = this.#total += amount;
    return this.recorded(time);
  }
}

export class ObservedMetric extends Metric implements Observed {
  observe(value: number, time = Date.now()): this {
    if (!(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) throw new RangeError(`A metric cannot observe ${value}.`);
    const interval = (this.interval ??= { count: 0, sum: 0, min: value, max: value, last: value, distribution: null });
    const distribution = (interval.distribution ??= {});
    const bucket = Math.floor(value / BUCKET_WIDTH) * BUCKET_WIDTH;
    distribution[bucket] = (distribution[bucket] ?? 0) + 1;
    interval.count++;
    interval.sum += value;
    interval.min = Math.min(interval.min, value);
    interval.max = Math.max(interval.max, value);
    interval.last = value;
    return this.recorded(time);
  }
}
