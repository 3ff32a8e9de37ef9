import { STANDS_FOR } from '@stride/protocol';
import type { JsonObject, Measure } from '@stride/protocol';
import { MAX_NAMES, OTHER_NAMES } from './counts.ts';

/** A call's measures travel in its one reply. */
const MAX_MEASURES = 100_000;
/** A call's output travels again with each call that follows it, as `previous`. */
const MAX_LISTED = 1_000;
/** A longer value is left out whole: if it were cut, a protected part of it might no longer be recognised. */
const LONGEST_DATA = 2_048;

export interface Sample {
  label: string;
  beginMs: number;
  durationMs: number;
  errorCount: number;
  url?: string | undefined;
  httpMethod?: string | undefined;
  responseCode?: string | undefined;
}

interface Totals {
  count: number;
  errorCount: number;
  sumMs: number;
  fastest: Sample;
  slowest: Sample;
  /** Of the samples that passed, and of those that failed: how many, and one of them. */
  outcomes: { count: number; example: Sample }[];
}

/** Turns any number of samples into a call's measures and output, in bounded memory. */
export class Samples {
  count = 0;
  readonly #maxMeasures: number;
  readonly #first: Sample[] = [];
  readonly #kept: Sample[] = [];
  readonly #totals = new Map<string, Totals>();

  constructor(maxMeasures = MAX_MEASURES) {
    this.#maxMeasures = maxMeasures;
  }

  add(sample: Sample): void {
    if ((sample.url?.length ?? 0) > LONGEST_DATA) sample.url = undefined;
    if (sample.label.length > LONGEST_DATA) sample.label = OTHER_NAMES;
    if (this.count < MAX_LISTED) this.#first.push(sample);
    // Each sample is as likely to be kept as any other, so percentiles stay true to the whole run.
    const place = this.count < this.#maxMeasures ? this.count : Math.floor(Math.random() * (this.count + 1));
    if (place < this.#maxMeasures) this.#kept[place] = sample;
    this.count++;

    const label = this.#totals.has(sample.label) || this.#totals.size < MAX_NAMES ? sample.label : OTHER_NAMES;
    let totals = this.#totals.get(label);
    if (!totals)
      this.#totals.set(
        label,
        (totals = { count: 0, errorCount: 0, sumMs: 0, fastest: sample, slowest: sample, outcomes: [] }),
      );
    totals.count++;
    (totals.outcomes[Number(sample.errorCount > 0)] ??= { count: 0, example: sample }).count++;
    totals.errorCount += sample.errorCount;
    totals.sumMs += sample.durationMs;
    if (sample.durationMs < totals.fastest.durationMs) totals.fastest = sample;
    if (sample.durationMs > totals.slowest.durationMs) totals.slowest = sample;
  }

  result(warn: (message: string) => void): { payload: JsonObject; measures: Measure[] } {
    const totals = [...this.#totals];
    const kept = this.#weighted();
    if (kept.size < this.count) {
      warn(
        `Of ${this.count} samples, ${kept.size} became measures: a random choice that stands for the rest, and each label's fastest and slowest. Means and percentiles are estimates.`,
      );
    }
    const payload = {
      // Step gives every value as text.
      samples: this.#first.map((sample) => ({
        label: sample.label,
        ...Object.fromEntries(Object.entries(dataOf(sample)).map(([key, value]) => [key, String(value)])),
      })),
      sampleCount: this.count,
      labels: totals.map(([label, { count, errorCount, sumMs, fastest, slowest }]) => ({
        label,
        count,
        errorCount,
        min: Math.round(fastest.durationMs),
        average: Math.round(sumMs / count),
        max: Math.round(slowest.durationMs),
      })),
    };
    return { payload, measures: [...kept].sort(([a], [b]) => a.beginMs - b.beginMs).map(measureOf) };
  }

  /** How many samples each one that is kept stands for. So counts and errors stay exact, as do the extremes. */
  #weighted(): Map<Sample, number> {
    const weights = new Map<Sample, number>();
    const chosen = new Map<unknown, Sample[]>();
    const outcomeOf = ({ label, errorCount }: Sample) =>
      (this.#totals.get(label) ?? this.#totals.get(OTHER_NAMES))?.outcomes[Number(errorCount > 0)];
    for (const sample of this.#kept)
      if (!chosen.get(outcomeOf(sample))?.push(sample)) chosen.set(outcomeOf(sample), [sample]);
    for (const { outcomes, fastest, slowest } of this.#totals.values()) {
      for (const outcome of Object.values(outcomes)) {
        const bearers = chosen.get(outcome) ?? [outcome.example];
        const extremes = [...new Set([fastest, slowest])].filter(
          (one) => outcomeOf(one) === outcome && !bearers.includes(one),
        );
        for (const sample of extremes) weights.set(sample, 1);
        const upTo = (index: number) => Math.floor(((outcome.count - extremes.length) * index) / bearers.length);
        bearers.forEach((sample, index) => weights.set(sample, upTo(index + 1) - upTo(index)));
      }
    }
    return weights;
  }
}

/** Java readers take whole milliseconds only. */
function measureOf([sample, weight]: [Sample, number]): Measure {
  return {
    name: sample.label,
    begin: Math.round(sample.beginMs),
    duration: Math.round(sample.durationMs),
    status: sample.errorCount > 0 ? 'FAILED' : 'PASSED',
    data: weight > 1 ? { ...dataOf(sample), [STANDS_FOR]: weight } : dataOf(sample),
  };
}

function dataOf({ url, httpMethod, responseCode, durationMs, errorCount }: Sample): Record<string, string | number> {
  return {
    ...(url && { url }),
    ...(httpMethod && { httpMethod }),
    ...(responseCode && { responseCode }),
    time: Math.round(durationMs),
    errorCount,
  };
}
