import fs from 'node:fs';
import type { Schedule } from '@stride/automation-package';
import { describeError, errorCode } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { every, sha256, timeSlicer } from '@stride/system';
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

/** It keeps no timetable, since a parsed cron expression takes 80 KB. */
interface Due {
  record: PackageRecord;
  schedule: Schedule;
  atMs: number;
}

const LOOK_EVERY_MS = 500;
/** A moment that is further past than this, as after a suspension, is skipped. */
const TOO_LATE_MS = 60_000;
const KEEP_CLAIMS_MS = 3_600_000;

/** Fires the schedules of deployed packages. Every replica tries, and the one that creates a moment's file runs it. */
export class Scheduler {
  readonly #parts: Parts;
  /** By everything that makes a schedule what it is, so that one which a deployment leaves alone keeps its place. */
  #due = new Map<string, Due>();
  #listed: readonly PackageRecord[] = [];
  readonly #keys = new WeakMap<Schedule, string>();
  #isLooking = false;
  #lastLookMs = Date.now();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Returns a function that stops it. */
  start(): () => void {
    return every(LOOK_EVERY_MS, () => void this.#look());
  }

  async tidy(): Promise<void> {
    const { data } = this.#parts;
    for (const file of namesIn(data.path('schedules')).map((name) => data.path('schedules', name))) {
      if (ageMs(file) > KEEP_CLAIMS_MS) await fs.promises.rm(file, { force: true });
    }
  }

  /** When a schedule of a listed package fires next, if it does. */
  nextRunOf(record: PackageRecord, schedule: Schedule): number | undefined {
    if (!schedule.active) return undefined;
    const known = schedule.cronExclusions.length === 0 && this.#due.get(this.#keyOf(record, schedule));
    const atMs = known ? known.atMs : new Timetable(schedule).nextRunAfter(Date.now());
    return atMs < Infinity ? atMs : undefined;
  }

  async #look(): Promise<void> {
    if (this.#isLooking) return;
    this.#isLooking = true;
    const nowMs = Date.now();
    try {
      await this.#follow(this.#parts.packages.list());
      for (const [key, due] of this.#due) if (due.atMs <= nowMs) this.#catchUp(key, due, nowMs);
    } catch (err) {
      this.#parts.logger.error({ err }, 'The schedules could not be read or claimed.');
    }
    [this.#lastLookMs, this.#isLooking] = [nowMs, false];
  }

  async #follow(records: readonly PackageRecord[]): Promise<void> {
    if (records === this.#listed) return;
    const due = new Map<string, Due>();
    const breathe = timeSlicer();
    for (const record of records) {
      for (const schedule of record.schedules.filter(({ active }) => active)) {
        const key = this.#keyOf(record, schedule);
        const fromMs = Math.max(this.#lastLookMs, record.deployedAtMs);
        due.set(key, { record, schedule, atMs: this.#due.get(key)?.atMs ?? new Timetable(schedule).nextAfter(fromMs) });
      }
      await breathe();
    }
    [this.#due, this.#listed] = [due, records];
  }

  #keyOf({ id }: PackageRecord, schedule: Schedule): string {
    const key =
      this.#keys.get(schedule) ?? sha256(JSON.stringify([id, { ...schedule, position: undefined }])).slice(0, 24);
    this.#keys.set(schedule, key);
    return key;
  }

  #catchUp(key: string, due: Due, nowMs: number): void {
    const timetable = new Timetable(due.schedule);
    if (due.atMs < nowMs - TOO_LATE_MS) due.atMs = timetable.nextAfter(nowMs);
    for (; due.atMs <= nowMs; due.atMs = timetable.nextAfter(due.atMs)) {
      if (!timetable.isExcluded(due.atMs) && this.#claim(`${key}-${due.atMs}`)) this.#fire(due);
    }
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

  #fire({ record, schedule: { name: scheduleName, planName, executionParameters: parameters } }: Due): void {
    const { packages, runs, logger } = this.#parts;
    runs
      .launch({ ...packages.toRun(record), filters: { includePlans: [planName] }, parameters, scheduleName })
      .catch((error: unknown) =>
        logger.error(`The schedule '${scheduleName}' of '${record.name}' did not start: ${describeError(error)}`),
      );
  }
}
