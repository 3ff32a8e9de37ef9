import type { Status } from '@stride/plan-engine';
import type { StepSample } from '../plan-report.ts';
import { FailureList } from './failure-list.ts';
import type { Sampler } from './sampler.ts';
import type { Tally } from './tally.ts';

interface Entry {
  byStatus: Map<Status, { runs: number; ms: number }>;
  samples: StepSample[];
}

/** What happened in an attempt of `retryIfFails`, which counts only once it is known that no other follows. */
export class Attempt {
  readonly failures = new FailureList({ isFinal: false });
  readonly #entries = new Map<Tally, Entry>();

  note(tally: Tally, status: Status, ms: number, sample: StepSample | undefined, runs = 1): void {
    const { byStatus, samples } = this.#entryOf(tally);
    const earlier = byStatus.get(status) ?? { runs: 0, ms: 0 };
    byStatus.set(status, { runs: earlier.runs + runs, ms: earlier.ms + ms });
    if (sample) samples.push(sample);
  }

  /** Its steps stay in the report, unless the attempt around it is hidden later. */
  handTo(outer: Attempt): void {
    for (const [tally, { byStatus, samples }] of this.#entries) {
      for (const [status, { runs, ms }] of byStatus) outer.note(tally, status, ms, undefined, runs);
      outer.#entryOf(tally).samples.push(...samples);
    }
  }

  hide(sampler: Sampler): void {
    for (const [tally, { byStatus, samples }] of this.#entries) {
      for (const [status, { runs, ms }] of byStatus) {
        tally.totals.add(status, -ms, -runs);
        if (tally.totals.byStatus[status] === 0) delete tally.totals.byStatus[status];
      }
      for (const sample of samples) {
        sampler.giveBack(sample);
        tally.samples.splice(tally.samples.indexOf(sample), 1);
        tally[sample.status === 'PASSED' ? 'passedSamples' : 'otherSamples']--;
      }
    }
  }

  #entryOf(tally: Tally): Entry {
    const entry = this.#entries.get(tally) ?? { byStatus: new Map(), samples: [] };
    this.#entries.set(tally, entry);
    return entry;
  }
}
