const LOWEST_MS = 0.001;
/** Each bucket is 1% wider than the one before, so a percentile is within 0.5% of a value that was measured. */
const LOG_GROWTH = Math.log(1.01);
const SPARE_BUCKETS = 32;

/**
 * Counts durations in the memory that their spread needs. A run keeps thousands of these, and Node's own histogram
 * takes its whole range at once.
 */
export class Histogram {
  count = 0;
  errors = 0;
  sumMs = 0;
  minMs = Infinity;
  maxMs = -Infinity;
  #counts = new Uint32Array(0);
  /** The bucket of the first of them. */
  #first = 0;

  add(ms: number, isError: boolean, weight = 1): void {
    this.count += weight;
    if (isError) this.errors += weight;
    this.sumMs += ms * weight;
    if (ms < this.minMs) this.minMs = ms;
    if (ms > this.maxMs) this.maxMs = ms;
    this.#addTo(ms > LOWEST_MS ? Math.round(Math.log(ms / LOWEST_MS) / LOG_GROWTH) : 0, weight);
  }

  merge(other: Histogram): this {
    this.count += other.count;
    this.errors += other.errors;
    this.sumMs += other.sumMs;
    this.minMs = Math.min(this.minMs, other.minMs);
    this.maxMs = Math.max(this.maxMs, other.maxMs);
    other.#counts.forEach((count, index) => count > 0 && this.#addTo(other.#first + index, count));
    return this;
  }

  /** The smallest duration that at least this percentage does not exceed. */
  percentile(percent: number): number {
    let left = Math.ceil((percent * this.count) / 100);
    if (left >= this.count) return this.maxMs;
    const bucket = this.#first + this.#counts.findIndex((count) => (left -= count) <= 0);
    return Math.min(Math.max(bucket && LOWEST_MS * Math.exp(bucket * LOG_GROWTH), this.minMs), this.maxMs);
  }

  #addTo(bucket: number, count: number): void {
    const { length } = this.#counts;
    if (length === 0) this.#first = bucket;
    if (bucket < this.#first || bucket >= this.#first + length) {
      const first = Math.min(this.#first, bucket - SPARE_BUCKETS);
      const wider = new Uint32Array(Math.max(this.#first + length, bucket + SPARE_BUCKETS) - first);
      wider.set(this.#counts, this.#first - first);
      [this.#counts, this.#first] = [wider, first];
    }
    const index = bucket - this.#first;
    this.#counts[index] = (this.#counts[index] ?? 0) + count;
  }
}
