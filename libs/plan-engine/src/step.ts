import type { PlanNode } from '@stride/automation-package';
import { describeError, weightOf } from '@stride/protocol';
import { copyOf } from './context.ts';
import type { Call, Context } from './context.ts';
import type { Failure, Measurement, StepEnded, StepStarted } from './events.ts';
import { maskEnd } from './masking.ts';
import { worst } from './status.ts';
import type { Status } from './status.ts';
import { Scope } from './variables/scope.ts';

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
    this.context = copyOf(parent);
    this.context.step = this;
    this.context.scope = new Scope(parent.scope);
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
      measurements: this.#measurements?.map((one) => Object.assign(one, { status: one.status ?? status })),
      superseded: this.superseded,
    };
    execution.emit(maskEnd(event, execution.secrets));
    this.status = status;
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- it has its status now
    return this as EndedStep;
  }
}
