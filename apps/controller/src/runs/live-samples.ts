import type { Measurement } from '@stride/plan-engine';
import { MEASURE_STATUSES } from '@stride/protocol';
import { LineFollower } from '../storage/line-follower.ts';
import type { RunStore } from '../storage/run-store.ts';

/** Follows the measures and metrics that keywords send while they run. Each replica that gets any appends to a file of its own. */
export class LiveSamples {
  readonly #store: RunStore;
  readonly #id: string;
  readonly #files = new Map<string, LineFollower>();

  constructor(store: RunStore, id: string) {
    this.#store = store;
    this.#id = id;
  }

  /** Those that have come since the last time. */
  *newMeasures(): Generator<Measurement> {
    for (const line of this.#newLines('measures')) {
      const { name, duration, begin, status } = JSON.parse(line);
      if (typeof duration !== 'number') continue;
      yield {
        name,
        type: 'custom',
        beginMs: Number(begin ?? NaN),
        durationMs: duration,
        status: MEASURE_STATUSES.find((known) => known === status) ?? 'PASSED',
      };
    }
  }

  newMetrics(): Record<string, unknown>[] {
    return this.#newLines('metrics').map((line) => JSON.parse(line));
  }

  #newLines(log: string): string[] {
    return this.#store.logFiles(this.#id, log).flatMap((file) => {
      const lines = this.#files.get(file) ?? new LineFollower(file);
      this.#files.set(file, lines);
      return lines.news();
    });
  }
}
