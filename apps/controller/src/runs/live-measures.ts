import fs from 'node:fs';
import type { Measurement } from '@stride/plan-engine';
import { MEASURE_STATUSES } from '@stride/protocol';
import { namesIn } from '../storage/files.ts';
import type { RunStore } from '../storage/run-store.ts';

/** Follows the measures that keywords send while they run. Each replica that gets any appends to a file of its own. */
export class LiveMeasures {
  readonly #store: RunStore;
  readonly #id: string;
  readonly #readUpTo = new Map<string, number>();

  constructor(store: RunStore, id: string) {
    this.#store = store;
    this.#id = id;
  }

  /** Those that have come since the last time. */
  *news(): Generator<Measurement> {
    for (const file of namesIn(this.#store.path(this.#id)).filter((name) => /^measures-.*\.jsonl$/.test(name))) {
      for (const line of this.#newLines(this.#store.path(this.#id, file))) {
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
  }

  #newLines(file: string): string[] {
    const start = this.#readUpTo.get(file) ?? 0;
    const news = Buffer.alloc(fs.statSync(file).size - start);
    if (news.length === 0) return [];
    const descriptor = fs.openSync(file, 'r');
    try {
      fs.readSync(descriptor, news, 0, news.length, start);
    } finally {
      fs.closeSync(descriptor);
    }
    const end = news.lastIndexOf('\n') + 1;
    this.#readUpTo.set(file, start + end);
    return news.toString('utf8', 0, end).split('\n').filter(Boolean);
  }
}
