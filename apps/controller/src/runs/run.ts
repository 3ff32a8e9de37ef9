import { setMaxListeners } from 'node:events';
import type { Keyword, RunnablePlan } from '@stride/automation-package';
import type { GridExecution } from '@stride/grid';
import { runPlan } from '@stride/plan-engine';
import type { PlanEvent, Status } from '@stride/plan-engine';
import { describeError } from '@stride/protocol';
import { PlanSummary } from '@stride/reports';
import type { RunRecord, RunStore, StopLevel } from '../storage/run-store.ts';
import { CallLog } from './call-log.ts';

export interface RunParts {
  record: RunRecord;
  plan: RunnablePlan;
  keywords: ReadonlyMap<string, Keyword>;
  parameters: Record<string, string>;
  warnings: string[];
  execution: GridExecution;
  store: RunStore;
}

/** One plan running on this replica. */
export class Run {
  /** Resolves when its result has been stored. */
  readonly ended: Promise<Status>;
  readonly #parts: RunParts;
  readonly #summary: PlanSummary;
  readonly #calls: CallLog;
  readonly #stopped = new AbortController();
  #wasForced = false;
  #hasNews = true;
  /** What went wrong outside the plan's own steps. */
  #problem: string | undefined;

  constructor(parts: RunParts) {
    this.#parts = parts;
    this.#summary = new PlanSummary(parts.plan.root);
    this.#calls = new CallLog(parts.store, parts.record.id);
    for (const warning of parts.warnings) this.#summary.warn(warning);
    setMaxListeners(0, this.#stopped.signal);
    this.ended = this.#run();
  }

  /** A stop starts no new step but `after` blocks. A forced one also ends the keywords that are running. */
  stop(level: StopLevel, problem?: string): void {
    this.#problem ??= problem;
    this.#stopped.abort();
    if (level !== 'force-stop' || this.#wasForced) return;
    this.#wasForced = true;
    void this.#parts.execution.interruptCalls();
  }

  /** Puts what has happened on disk, where other replicas read it. */
  publish(): void {
    if (!this.#hasNews) return;
    this.#hasNews = false;
    this.#storing(() => {
      this.#calls.flush();
      this.#parts.store.writeProgress(this.#parts.record.id, this.#summary.progress);
    });
  }

  async #run(): Promise<Status> {
    const { record, plan, keywords, parameters, execution: caller, store } = this.#parts;
    const emit = (event: PlanEvent) => this.#onEvent(event);
    const ran = await runPlan(plan.root, {
      executionId: record.id,
      keywords,
      caller,
      parameters,
      signal: this.#stopped.signal,
      emit,
    });
    await caller.end().catch((error: unknown) => (this.#problem ??= describeError(error)));
    this.publish();
    const status = this.#problem === undefined ? ran : 'TECHNICAL_ERROR';
    await store.end(record, this.#summary.report(status, this.#problem));
    return status;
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
