import fs from 'node:fs';
import type { PlanNode } from '@stride/automation-package';
import { isFailure } from '@stride/plan-engine';
import type {
  CallRecord,
  Failure,
  FileWritten,
  Measurement,
  PlanEvent,
  StepEnded,
  StepStarted,
} from '@stride/plan-engine';
import { readLogs } from '@stride/protocol';
import { REPORT_VERSION } from '../plan-report.ts';
import type { AttachmentRef, CaseRun, FailureSample, PlanProgress, PlanReport, StepSample } from '../plan-report.ts';
import { Attempt } from './attempt.ts';
import { FailureList } from './failure-list.ts';
import { LoadFigures } from './load-figures.ts';
import { MAX_METRICS, MetricTotals } from './metric-totals.ts';
import { isLoopedCase, lineOf, nameOf } from './open-step.ts';
import type { OpenStep } from './open-step.ts';
import { failureOfPlan } from './report-of-error.ts';
import { attachmentFile, isLog, Sampler } from './sampler.ts';
import type { SaveAttachment } from './sampler.ts';
import { Tally } from './tally.ts';
import { clip, round } from './text.ts';

export interface SummaryOptions {
  /** That of the execution. */
  id: string;
  /** Gets the content of each attachment that the report will name. */
  saveAttachment?: SaveAttachment | undefined;
  /** Copies a file that the plan has written, before that is removed. A later copy replaces an earlier one. */
  saveFile?: (file: string, source: string, of: { planName: string; name: string }) => void;
}

/** For each node, and separately for runs that pass and that do not. */
const SAMPLES_PER_NODE = 100;
/** Calls that are kept beyond those, because they attached a file. */
const CALLS_WITH_FILES = 1_000;
/** A call is also kept if it is this much slower than all that are, which cannot happen often. */
const SLOWER = 1.25;
/** In characters, once for samples and once for failures. */
const ROOM = 4_000_000;
const MAX_CASES = 20_000;
const MAX_CASE_TEXT = 400;
const MAX_WARNINGS = 100;
const MAX_MESSAGE = 8_192;

/** Folds the events of one plan into its report, in bounded memory. */
export class PlanSummary {
  readonly #root: Tally;
  readonly #open = new Map<number, OpenStep>();
  readonly #calling = new Set<Tally>();
  readonly #failures = new FailureList({ isFinal: true });
  readonly #files: AttachmentRef[] = [];
  readonly #dataFiles = new Map<string, number>();
  readonly #cases: CaseRun[] = [];
  readonly #metrics = new MetricTotals();
  readonly #options: SummaryOptions;
  readonly #warnings = new Set<string>();
  readonly #startedAtMs = Date.now();
  readonly #startMs = performance.now();
  readonly #figures = new LoadFigures(this.#startedAtMs);
  readonly #ofSteps: Sampler;
  readonly #ofFailures: Sampler;
  #calls = 0;
  #callsWithFiles = 0;

  constructor(root: PlanNode, options: SummaryOptions) {
    const { saveAttachment } = (this.#options = options);
    this.#root = new Tally(root);
    this.#ofSteps = new Sampler(ROOM, saveAttachment);
    this.#ofFailures = new Sampler(ROOM, saveAttachment);
  }

  get progress(): PlanProgress {
    const running = [...this.#calling].filter((tally) => tally.running > 0).map(({ name }) => name);
    return {
      calls: this.#calls,
      failures: this.#failures.total,
      running: [...new Set(running)],
      warnings: [...this.#warnings],
    };
  }

  warn(message: string): void {
    if (this.#warnings.size < MAX_WARNINGS) this.#warnings.add(clip(message, MAX_MESSAGE));
  }

  /** For one that comes in no event. */
  measure(measurement: Measurement): void {
    this.#figures.add(measurement);
  }

  /** For a sample of a live metric, as a keyword sends it. */
  metric(sample: Record<string, unknown>): void {
    if (!this.#metrics.add(sample))
      this.warn(`Reports have only the first ${MAX_METRICS} metrics. Each set of labels is one.`);
  }

  /** Returns the call that the event ended, if it ended one. */
  add(event: PlanEvent): CallRecord | undefined {
    if (event.type === 'end') return this.#end(event);
    if (event.type === 'start') this.#start(event);
    else if (event.type === 'file') this.#addFile(event);
    else this.warn(event.message);
    return undefined;
  }

  /** `error` is what went wrong outside the plan's own steps. */
  report<Verdict extends string>(status: Verdict, error?: string): PlanReport<Verdict> {
    const durationMs = round(performance.now() - this.#startMs);
    const root = this.#root.report();
    return {
      version: REPORT_VERSION,
      id: this.#options.id,
      status,
      startedAtMs: this.#startedAtMs,
      durationMs,
      calls: this.#calls,
      root,
      failures: [...this.#failures.samples, ...(error ? [failureOfPlan(root.name, error)] : [])],
      unlistedFailures: this.#failures.unlisted,
      warnings: [...this.#warnings],
      ...this.#figures.report(durationMs),
      metrics: this.#metrics.report(),
      cases: this.#cases.length > 0 ? [...this.#cases] : undefined,
      files: [...this.#files],
    };
  }

  #start(started: StepStarted): void {
    const { kind, node } = started;
    const parent = this.#open.get(started.parentStep);
    const tally = !parent ? this.#root : kind === 'node' ? parent.tally.child(node) : parent.tally;
    const attempt = kind === 'attempt' ? new Attempt() : parent?.attempt;
    const loopedCase = isLoopedCase(started, parent) ? { step: started.step } : parent?.loopedCase;
    this.#open.set(started.step, { started, parent, tally, attempt, loopedCase, call: undefined });
    if (kind === 'thread') this.#figures.changeUsers(1);
    if (kind !== 'node') return;
    tally.name = started.name;
    if (tally.running++ === 0 && node.control === 'callKeyword') this.#calling.add(tally);
  }

  #end(event: StepEnded): CallRecord | undefined {
    const step = this.#open.get(event.step);
    if (!step) return undefined;
    this.#open.delete(event.step);
    const { tally, started } = step;
    if (event.measurements) for (const measurement of event.measurements) this.#figures.add(measurement);
    if (event.failure) this.#addFailure(step, event, event.failure);
    if (started.kind === 'thread') this.#figures.changeUsers(-1);
    if (started.kind === 'attempt') this.#endAttempt(step, event);
    if (started.kind !== 'node') return undefined;
    if (step.loopedCase?.step === event.step) this.#addCase(step, event);

    const call = started.node.control === 'callKeyword' ? event.call : undefined;
    const { durationMs } = call ?? event;
    tally.running--;
    tally.totals.add(event.status, durationMs);
    const sample = this.#wantsSample(tally, event, call) ? this.#addSample(step, event, call) : undefined;
    step.attempt?.note(tally, event.status, durationMs, sample);
    if (!call) return undefined;
    this.#calls++;
    if (call.output.attachments.length === 0) return call;
    for (const log of readLogs(call.output.attachments, 'warnings'))
      for (const line of log.split('\n')) this.warn(line);
    return call;
  }

  #addFile({ name, path, isData }: FileWritten): void {
    const index = (isData ? this.#dataFiles.get(name) : undefined) ?? this.#files.length;
    if (isData) this.#dataFiles.set(name, index);
    const file = attachmentFile(0, index, name);
    this.#options.saveFile?.(file, path, { planName: this.#root.name, name });
    this.#files[index] = { name, file, bytes: fs.statSync(path).size, isWritten: true };
  }

  #addCase(step: OpenStep, { status, durationMs }: StepEnded): void {
    if (this.#cases.length >= MAX_CASES) return;
    const place = lineOf(step).map((one) => clip(nameOf(one), MAX_CASE_TEXT));
    const error = status === 'PASSED' ? undefined : step.loopedCase?.error;
    this.#cases.push({
      nodeId: step.tally.id,
      place,
      status,
      durationMs: round(durationMs),
      error: error && clip(error, MAX_CASE_TEXT),
    });
  }

  #endAttempt({ attempt, parent }: OpenStep, { superseded }: StepEnded): void {
    if (superseded === 'hidden') attempt?.hide(this.#ofSteps);
    else if (parent?.attempt) attempt?.handTo(parent.attempt);
    if (attempt && !superseded) (parent?.attempt?.failures ?? this.#failures).merge(attempt.failures);
  }

  #wantsSample(tally: Tally, { status }: StepEnded, call: CallRecord | undefined): boolean {
    const kept = status === 'PASSED' ? tally.passedSamples : tally.otherSamples;
    if (kept === 0 || (kept < SAMPLES_PER_NODE && this.#ofSteps.hasRoomToSpare)) return true;
    if (call && call.durationMs > SLOWER * tally.slowestSampleMs + 1) return true;
    if (!call || call.output.attachments.every(isLog)) return false;
    if (this.#callsWithFiles++ === CALLS_WITH_FILES)
      this.warn(
        `More than ${CALLS_WITH_FILES} calls attached files. Of later ones, reports have only those of the listed failures.`,
      );
    return this.#callsWithFiles <= CALLS_WITH_FILES;
  }

  #addSample(step: OpenStep, event: StepEnded, call: CallRecord | undefined): StepSample {
    const { tally } = step;
    const sampler = this.#ofSteps;
    const tellsRunsApart = ({ started: { kind, name, node } }: OpenStep) => kind !== 'node' || name !== node.name;
    const sample: StepSample = {
      status: event.status,
      place: sampler.place(lineOf(step).filter(tellsRunsApart).map(nameOf)),
      startMs: round(performance.now() - this.#startMs - event.durationMs),
      durationMs: round((call ?? event).durationMs),
      details: sampler.text(event.details),
      error: sampler.text(event.failure?.message),
      call: call && (step.call ??= sampler.call(call, event.step)),
    };
    tally.samples.push(sample);
    tally.slowestSampleMs = Math.max(tally.slowestSampleMs, sample.durationMs);
    tally[event.status === 'PASSED' ? 'passedSamples' : 'otherSamples']++;
    return sample;
  }

  #addFailure(step: OpenStep, { status, call }: StepEnded, failure: Failure): void {
    const { tally } = step;
    const message = clip(failure.message, MAX_MESSAGE);
    const sampler = this.#ofFailures;
    if (step.loopedCase) step.loopedCase.error = message;
    const describe = (): Omit<FailureSample, 'count'> => {
      if (!this.#options.saveAttachment && call?.output.attachments.some((one) => !isLog(one)))
        this.warn('The attachments of failures are not saved. To keep them, add --reportType=html.');
      const line = lineOf(step);
      const caller = line.findLast(({ started }) => started.node.control === 'callKeyword');
      return {
        status: isFailure(status) ? status : 'TECHNICAL_ERROR',
        nodeId: tally.id,
        place: sampler.place(line.map(nameOf)),
        at: tally.at,
        message: sampler.text(message),
        expected: sampler.text(failure.expected),
        actual: sampler.text(failure.actual),
        stack: sampler.text(failure.attachments && readLogs(failure.attachments, 'exception').join('\n')),
        call: call && caller && (caller.call ??= sampler.call(call, caller.started.step)),
      };
    };
    (step.attempt?.failures ?? this.#failures).add({ nodeId: tally.id, message, count: 1, describe });
  }
}
