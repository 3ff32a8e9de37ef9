import fs from 'node:fs';
import type { Schedule } from '@stride/automation-package';
import { describeError, errorCode } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { every, sha256 } from '@stride/system';
import type { Runs } from '../runs/runs.ts';
import type { DataDirectory } from '../storage/data-directory.ts';
import { ageMs, namesIn } from '../storage/files.ts';
import type { PackageRecord, PackageStore } from '../storage/package-store.ts';
import { Timetable } from './cron.ts';

interface Parts {
  data: DataDirectory;
  packages: PackageStore;
  runs: Runs;
  logger: Logger;
}

const LOOK_EVERY_MS = 500;
/** A moment that is further past than this, as after a suspension, is skipped. */
const TOO_LATE_MS = 60_000;
const KEEP_CLAIMS_MS = 3_600_000;

/** Fires the schedules of deployed packages. Every replica tries, and the one that creates a moment's file runs it. */
export class Scheduler {
  readonly stop = every(LOOK_EVERY_MS, () => this.#look());
  readonly #parts: Parts;
  /** By everything that makes a schedule what it is, so that one which a deployment leaves alone keeps its place. */
  #due = new Map<string, { timetable: Timetable; atMs: number }>();
  #lastLookMs = Date.now();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async tidy(): Promise<void> {
    const { data } = this.#parts;
    for (const file of namesIn(data.path('schedules')).map((name) => data.path('schedules', name))) {
      if (ageMs(file) > KEEP_CLAIMS_MS) await fs.promises.rm(file, { force: true });
    }
  }

  #look(): void {
    const [earlier, nowMs] = [this.#due, Date.now()];
    this.#due = new Map();
    try {
      for (const record of this.#parts.packages.list()) {
        for (const schedule of record.schedules.filter(({ active }) => active)) {
          const key = sha256(JSON.stringify([record.id, { ...schedule, position: undefined }])).slice(0, 24);
          const timetable = earlier.get(key)?.timetable ?? new Timetable(schedule);
          let atMs = earlier.get(key)?.atMs ?? timetable.nextAfter(Math.max(this.#lastLookMs, record.deployedAtMs));
          if (atMs < nowMs - TOO_LATE_MS) atMs = timetable.nextAfter(nowMs);
          for (; atMs <= nowMs; atMs = timetable.nextAfter(atMs)) {
            if (!timetable.isExcluded(atMs) && this.#claim(`${key}-${atMs}`)) this.#fire(record, schedule);
          }
          this.#due.set(key, { timetable, atMs });
        }
      }
    } catch (err) {
      this.#parts.logger.error({ err }, 'The schedules could not be read or claimed.');
    }
    this.#lastLookMs = nowMs;
  }

  #claim(name: string): boolean {
    try {
      fs.writeFileSync(this.#parts.data.path('schedules', name), '', { flag: 'wx' });
      return true;
    } catch (error) {
      if (errorCode(error) === 'EEXIST') return false;
      throw error;
    }
  }

  #fire(record: PackageRecord, { name: scheduleName, planName, executionParameters: parameters }: Schedule): void {
    const { packages, runs, logger } = this.#parts;
    const { name: packageName, routing, attributes } = record;
    runs
      .launch({
        ...packages.filesOf(record),
        filters: { includePlans: [planName] },
        parameters,
        routing,
        attributes,
        packageName,
        scheduleName,
      })
      .catch((error: unknown) =>
        logger.error(`The schedule '${scheduleName}' of '${packageName}' did not start: ${describeError(error)}`),
      );
  }
}
