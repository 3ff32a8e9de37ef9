import { setMaxListeners } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AutomationPackage, RunnablePlan } from '@stride/automation-package';
import type { GridExecution } from '@stride/grid';
import { runPlan } from '@stride/plan-engine';
import type { PlanEvent, Status } from '@stride/plan-engine';
import { describeError } from '@stride/protocol';
import { PlanSummary } from '@stride/reports';
import type { PlanReport } from '@stride/reports';
import type { Logger } from '@stride/service';
import { isDiskFull } from '@stride/system';
import type { RunRecord, RunStore, StopLevel } from '../storage/run-store.ts';
import { CallLog } from './call-log.ts';
import { LiveSamples } from './live-samples.ts';

export interface RunParts {
  record: RunRecord;
  plan: RunnablePlan;
  automationPackage: AutomationPackage;
  parameters: Record<string, string>;
  warnings: string[];
  execution: GridExecution;
  store: RunStore;
  logger: Logger;
  scratch: string;
}

const MAX_LISTED_EXPORTS = 1_000;
const STORE_AGAIN_MS = 1_000;
const LIVE_REPORT_EVERY_MS = 1_000;
/** A large report is written less often, so that it never takes more than a small share of the time. */
const LIVE_REPORT_SHARE = 0.02;

/** One plan running on this replica. */
export class Run {
  /** Resolves when its result has been stored. */
  readonly ended: Promise<Status>;
  readonly #parts: RunParts;
  readonly #summary: PlanSummary;
  readonly #calls: CallLog;
  readonly #samples: LiveSamples;
  readonly #stopped = new AbortController();
  readonly #forced = new AbortController();
  #hasNews = true;
  #isLiveReportStale = true;
  #liveReportDueMs = 0;
  /** What went wrong outside the plan's own steps. */
  #problem: string | undefined;

  constructor(parts: RunParts) {
    this.#parts = parts;
    const {
      store,
      record: { id },
    } = parts;
    const saveAttachment = (file: string, content: Buffer) =>
      this.#storing(() => store.saveAttachment(id, file, content));
    const saveFile = (file: string, source: string) => this.#storing(() => store.saveFile(id, file, source));
    this.#summary = new PlanSummary(parts.plan.root, { id, saveAttachment, saveFile });
    this.#calls = new CallLog(store, id);
    this.#samples = new LiveSamples(store, id);
    for (const warning of parts.warnings) this.#summary.warn(warning);
    setMaxListeners(0, this.#stopped.signal, this.#forced.signal);
    this.ended = this.#run();
  }

  /** A stop starts no new step but `after` blocks. A forced one also ends the keywords that are running. */
  stop(level: StopLevel, problem?: string): void {
    this.#problem ??= problem;
    this.#stopped.abort();
    if (level !== 'force-stop' || this.#forced.signal.aborted) return;
    this.#forced.abort();
    void this.#parts.execution.interruptCalls();
  }

  /** Puts what has happened on disk, where other replicas read it. */
  publish(): void {
    const { store, record } = this.#parts;
    this.#storing(() => {
      if (this.#hasNews) {
        this.#hasNews = false;
        this.#isLiveReportStale = true;
        this.#calls.flush();
        store.writeProgress(record.id, this.#summary.progress);
      }
      const startMs = performance.now();
      if (startMs < this.#liveReportDueMs) return;
      this.#readSamples();
      if (this.#isLiveReportStale) store.writeLiveReport(this.#summary.report('RUNNING'));
      this.#isLiveReportStale = false;
      this.#liveReportDueMs =
        startMs + Math.max(LIVE_REPORT_EVERY_MS, (performance.now() - startMs) / LIVE_REPORT_SHARE);
    });
  }

  async #run(): Promise<Status> {
    const { record, plan, automationPackage, parameters, execution: caller, store } = this.#parts;
    const emit = (event: PlanEvent) => this.#onEvent(event);
    const exportRoot = store.path(record.id, 'exports');
    const ran = await runPlan(plan.root, {
      executionId: record.id,
      automationPackage,
      caller,
      parameters,
      signal: this.#stopped.signal,
      forceSignal: this.#forced.signal,
      exportRoot,
      scratch: this.#parts.scratch,
      emit,
    });
    await caller.end().catch((error: unknown) => (this.#problem ??= describeError(error)));
    this.#liveReportDueMs = Infinity;
    this.publish();
    this.#storing(() => this.#readSamples());
    this.#storing(() => this.#addExports(exportRoot));
    const problem = this.#problem && automationPackage.secrets.mask(this.#problem);
    const status = problem === undefined ? ran : 'TECHNICAL_ERROR';
    await this.#storeResult(this.#summary.report(status, problem));
    return status;
  }

  /** A run has not ended until it has a result, so this waits for room on a full disk. */
  async #storeResult(report: PlanReport): Promise<void> {
    const { store, record, logger } = this.#parts;
    for (let isFirst = true; ; isFirst = false) {
      try {
        return await store.end(record, report);
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        if (isFirst) logger.error(`The disk of dataDir is full. The result of execution ${record.id} waits for room.`);
        await sleep(STORE_AGAIN_MS, undefined, { ref: false });
      }
    }
  }

  /** Nobody but the controller can reach where `export` steps write, so their files become those of the run. */
  #addExports(root: string): void {
    const names = fs.existsSync(root) ? fs.readdirSync(root, { recursive: true, encoding: 'utf8' }) : [];
    const files = names
      .map((name) => ({ name, path: path.join(root, name) }))
      .filter((file) => fs.statSync(file.path).isFile());
    for (const file of files.slice(0, MAX_LISTED_EXPORTS)) this.#summary.add({ type: 'file', ...file });
  }

  #readSamples(): void {
    for (const measurement of this.#samples.newMeasures()) {
      this.#summary.measure(measurement);
      this.#isLiveReportStale = true;
    }
    for (const sample of this.#samples.newMetrics()) {
      this.#summary.metric(sample);
      this.#isLiveReportStale = true;
    }
  }

  #onEvent(event: PlanEvent): void {
    this.#hasNews = true;
    const call = this.#summary.add(event);
    if (call && event.type === 'end') this.#storing(() => this.#calls.add(event.step, event.status, call));
  }

  /** A run whose results are being lost must not go on to pass. */
  #storing(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.stop('stop', `The run's results could not be stored: ${describeError(error)}.`);
    }
  }
}
