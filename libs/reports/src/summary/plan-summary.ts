import fs from 'node:fs';
import type { PlanNode } from '@stride/automation-package';
import { isFailure } from '@stride/plan-engine';
import type { CallRecord, Failure, Measurement, PlanEvent, StepEnded, StepStarted } from '@stride/plan-engine';
import { readLogs } from '@stride/protocol';
import { failureOfPlan, REPORT_VERSION } from '../plan-report.ts';
import type { AttachmentRef, CallSample, FailureSample, PlanProgress, PlanReport, StepSample } from '../plan-report.ts';
import { Attempt } from './attempt.ts';
import { FailureList } from './failure-list.ts';
import { LoadFigures } from './load-figures.ts';
import { attachmentFile, isLog, Sampler } from './sampler.ts';
import type { SaveAttachment } from './sampler.ts';
import { Tally } from './tally.ts';
import { clip, round } from './text.ts';

export interface SummaryOptions {
  /** That of the execution. */
  id: string;
  /** Gets the content of each attachment that the report will name. */
  saveAttachment?: SaveAttachment | undefined;
  /** Copies a file that the plan has written, before that is removed. */
  saveFile?: (file: string, source: string) => void;
}

interface OpenStep {
  started: StepStarted;
  parent: OpenStep | undefined;
  tally: Tally;
  /** The innermost that it is, or is in. */
  attempt: Attempt | undefined;
  /** Its call, once something has kept it. */
  call: CallSample | undefined;
}

/** For each node, and separately for runs that pass and that do not. */
const SAMPLES_PER_NODE = 100;
/** Calls that are kept beyond those, because they attached a file. */
const CALLS_WITH_FILES = 1_000;
/** A call is also kept if it is this much slower than all that are, which cannot happen often. */
const SLOWER = 1.25;
/** In characters, once for samples and once for failures. */
const ROOM = 4_000_000;
const MAX_WARNINGS = 100;
const MAX_MESSAGE = 8_192;

/** Folds the events of one plan into its report, in bounded memory. */
export class PlanSummary {
  readonly #id: string;
  readonly #root: Tally;
  readonly #open = new Map<number, OpenStep>();
  readonly #calling = new Set<Tally>();
  readonly #failures = new FailureList({ isFinal: true });
  readonly #files: AttachmentRef[] = [];
  readonly #saveFile: SummaryOptions['saveFile'];
  readonly #warnings = new Set<string>();
  readonly #startedAtMs = Date.now();
  readonly #startMs = performance.now();
  readonly #figures = new LoadFigures(this.#startedAtMs);
  readonly #ofSteps: Sampler;
  readonly #ofFailures: Sampler;
  #calls = 0;
  #callsWithFiles = 0;

  constructor(root: PlanNode, { id, saveAttachment, saveFile }: SummaryOptions) {
    this.#id = id;
    this.#saveFile = saveFile;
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

  /** Returns the call that the event ended, if it ended one. */
  add(event: PlanEvent): CallRecord | undefined {
    if (event.type === 'end') return this.#end(event);
    if (event.type === 'start') this.#start(event);
    else if (event.type === 'file') this.#addFile(event.name, event.path);
    else this.warn(event.message);
    return undefined;
  }

  /** `error` is what went wrong outside the plan's own steps. */
  report<Verdict extends string>(status: Verdict, error?: string): PlanReport<Verdict> {
    const durationMs = round(performance.now() - this.#startMs);
    const root = this.#root.report();
    return {
      version: REPORT_VERSION,
      id: this.#id,
      status,
      startedAtMs: this.#startedAtMs,
      durationMs,
      calls: this.#calls,
      root,
      failures: [...this.#failures.samples, ...(error ? [failureOfPlan(root.name, error)] : [])],
      unlistedFailures: this.#failures.unlisted,
      warnings: [...this.#warnings],
      ...this.#figures.report(durationMs),
      files: [...this.#files],
    };
  }

  #start(started: StepStarted): void {
    const { kind, node } = started;
    const parent = this.#open.get(started.parentStep);
    const tally = !parent ? this.#root : kind === 'node' ? parent.tally.child(node) : parent.tally;
    const attempt = kind === 'attempt' ? new Attempt() : parent?.attempt;
    this.#open.set(started.step, { started, parent, tally, attempt, call: undefined });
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

  #addFile(name: string, path: string): void {
    const file = attachmentFile(0, this.#files.length, name);
    this.#saveFile?.(file, path);
    this.#files.push({ name, file, bytes: fs.statSync(path).size, isWritten: true });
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
    const describe = (): Omit<FailureSample, 'count'> => {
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

/** The steps from the root down to this one. */
function lineOf(step: OpenStep): OpenStep[] {
  const line: OpenStep[] = [];
  for (let at: OpenStep | undefined = step; at; at = at.parent) line.push(at);
  return line.reverse();
}

function nameOf({ started }: OpenStep): string {
  return started.name;
}
