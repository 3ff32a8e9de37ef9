import type { AutomationPackage, PlanNode, Secrets } from '@stride/automation-package';
import { describeError, weightOf } from '@stride/protocol';
import type { CallRecord, Failure, Measurement, PlanEvent, StepEnded, StepStarted } from './events.ts';
import type { KeywordCaller } from './keyword-caller.ts';
import type { Locks, Thread } from './locks.ts';
import { maskEnd } from './masking.ts';
import type { RunData } from './run-data.ts';
import type { Session } from './session.ts';
import { worst } from './status.ts';
import type { Status } from './status.ts';
import type { Tally } from './tally.ts';
import type { ScopedParameters } from './variables/parameters.ts';
import { Scope } from './variables/scope.ts';
import type { Waits } from './waits.ts';

/** What all steps of one run of a plan share. */
export interface Execution {
  id: string;
  automationPackage: AutomationPackage;
  secrets: Secrets;
  caller: KeywordCaller;
  /** Those that only some keywords see. */
  scopedParameters: ScopedParameters;
  data: RunData;
  locks: Locks;
  /** Those of `after` blocks, which only a forced stop ends. */
  cleanUpWaits: Waits;
  exportRoot: string | undefined;
  lastStepId: number;
  emit: (event: PlanEvent) => void;
  warn: (message: string) => void;
  /** Handed to the controls, which `runNode` in turn dispatches to. Resolves to the step, once it has ended. */
  runNode: (node: PlanNode, parent: Context) => Promise<EndedStep>;
  /** Lets timers and signals through when steps never wait for anything. */
  breathe: () => Promise<void> | undefined;
}

/** What a step inherits from the steps around it. A control changes it for its children by making a copy. */
export interface Context {
  execution: Execution;
  step: Step | undefined;
  scope: Scope;
  thread: Thread;
  session: Session | undefined;
  /** Undefined in `after` blocks, whose steps all run whatever happens. */
  signal: AbortSignal | undefined;
  /** When these are over, so are loops. */
  waits: Waits;
  /** The nearest enclosing keyword call, once it has been made. */
  call: Call | undefined;
  /** The nearest enclosing `callPlan`, whose children a `placeholder` runs. */
  planCall: PlanCall | undefined;
  /** Where measurements are counted, and those that a `performanceAssert` here would judge. */
  tally: Tally | undefined;
  judged: Tally | undefined;
  /** Whether a control above has taken the threads of `execution_threads_auto`. */
  hasAutoThreads: boolean;
  holdsLock: boolean;
}

export interface Call {
  step: Step;
  /** Without that of the call's children. */
  status: Status;
  record: CallRecord;
  /** The record with its protected values masked. */
  shown: CallRecord;
}

export interface PlanCall {
  children: readonly PlanNode[];
  outer: PlanCall | undefined;
}

export type EndedStep = Step & { status: Status };

/** One run of a node, thread, iteration or attempt: it has a scope, and is reported when it starts and ends. */
export class Step {
  readonly id: number;
  /** How many steps lie around it. */
  readonly depth: number;
  readonly node: PlanNode;
  readonly name: string;
  readonly parent: Context;
  /** For what runs below this step. */
  context: Context;
  /** The call to report with this step. */
  call: Call | undefined;
  details: string | undefined;
  failure: Failure | undefined;
  superseded: StepEnded['superseded'];
  letsParentContinue = false;
  /** The type of measurement that its own duration is, if it is one. */
  measuredAs: Measurement['type'] | undefined;
  lastChild: Step | undefined;
  status: Status | undefined;
  durationMs: number | undefined;
  #ownStatus: Status | undefined;
  #measurements: (Omit<Measurement, 'status'> & { status: Status | undefined })[] | undefined;
  #resources: { close(): Promise<void> }[] | undefined;
  readonly #startMs = performance.now();

  constructor(parent: Context, kind: StepStarted['kind'], node: PlanNode, name: string) {
    const { execution } = parent;
    this.id = ++execution.lastStepId;
    this.depth = (parent.step?.depth ?? -1) + 1;
    this.node = node;
    this.name = name;
    this.parent = parent;
    this.context = { ...parent, step: this, scope: new Scope(parent.scope) };
    execution.emit({ type: 'start', step: this.id, parentStep: parent.step?.id ?? 0, kind, node, name });
  }

  /** 24 hexadecimal digits, as Step's ids are. */
  get reportId(): string {
    return this.parent.execution.id.slice(0, 12) + this.id.toString(16).padStart(12, '0');
  }

  /** Records a failure of the step itself. */
  fail(status: 'FAILED' | 'TECHNICAL_ERROR', failure: Failure): Status {
    const earlier = this.failure;
    this.failure = earlier ? { ...earlier, message: `${earlier.message}\n${failure.message}` } : failure;
    return (this.#ownStatus = worst(this.#ownStatus, status));
  }

  failWith(error: unknown): Status {
    return this.fail('TECHNICAL_ERROR', { message: describeError(error) });
  }

  /** A measurement without a status gets that of the step. */
  measure(name: string, type: Measurement['type'], durationMs: number, own?: Partial<Measurement>): void {
    const beginMs = own?.beginMs ?? Math.round(Date.now() - durationMs);
    (this.#measurements ??= []).push({ name, type, beginMs, durationMs, status: own?.status, data: own?.data });
    this.context.tally?.add(name, durationMs, weightOf(own?.data));
  }

  /** Has it closed when the step ends. */
  own(resource: { close(): Promise<void> }): void {
    (this.#resources ??= []).push(resource);
  }

  /** Closes what it owns, and gives the status that it will end with. */
  settle(status: Status): Status | Promise<Status> {
    const resources = this.#resources?.splice(0).reverse();
    if (!resources?.length) return worst(this.#ownStatus, status);
    return (async () => {
      for (const resource of resources) await resource.close().catch((error: unknown) => this.failWith(error));
      return worst(this.#ownStatus, status);
    })();
  }

  end(statusOfRest: Status): EndedStep | Promise<EndedStep> {
    const status = this.settle(statusOfRest);
    return typeof status === 'string' ? this.#report(status) : status.then((settled) => this.#report(settled));
  }

  #report(status: Status): EndedStep {
    const { execution, step: parentStep } = this.parent;
    const durationMs = (this.durationMs = performance.now() - this.#startMs);
    if (this.measuredAs) this.measure(this.name, this.measuredAs, durationMs);
    if (parentStep) parentStep.lastChild = this;
    const event: StepEnded = {
      type: 'end',
      step: this.id,
      status,
      durationMs,
      failure: this.failure,
      call: this.call?.shown,
      details: this.details,
      measurements: this.#measurements?.map((one) => ({ ...one, status: one.status ?? status })),
      superseded: this.superseded,
    };
    execution.emit(maskEnd(event, execution.secrets));
    this.status = status;
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- it has its status now
    return this as EndedStep;
  }
}
