import type { Keyword, PlanNode } from '@stride/automation-package';
import { describeError } from '@stride/protocol';
import type { CallRecord, Failure, PlanEvent, StepStarted } from './events.ts';
import type { KeywordCaller } from './keyword-caller.ts';
import { Scope } from './scope.ts';
import { worst } from './status.ts';
import type { Status } from './status.ts';

/** What all steps of one run of a plan share. */
export interface Execution {
  id: string;
  keywords: ReadonlyMap<string, Keyword>;
  emit: (event: PlanEvent) => void;
  nextStepId: () => number;
  /** Handed to the controls, which `runNode` in turn dispatches to. */
  runNode: (node: PlanNode, parent: Context) => Promise<Status>;
  /** Lets timers and signals through when steps never wait for anything. */
  breathe: () => Promise<void> | undefined;
}

/** What a step inherits from the steps around it. A control changes it for its children by making a copy. */
export interface Context {
  execution: Execution;
  stepId: number;
  scope: Scope;
  caller: KeywordCaller;
  /** That of the nearest session. */
  routing: Record<string, string>;
  session: 'none' | 'own' | 'of another thread';
  /** Undefined in `after` blocks, which run in full whatever happens. */
  signal: AbortSignal | undefined;
  /** The nearest enclosing call, once it has been made. */
  call: CallRecord | undefined;
  /** Whether a control above has taken the threads of `execution_threads_auto`. */
  hasAutoThreads: boolean;
}

/** One run of a node, thread or iteration: it has a scope, and is reported when it starts and ends. */
export class Step {
  readonly parent: Context;
  /** For what runs below this step. */
  context: Context;
  /** The call to report with this step. */
  call: CallRecord | undefined;
  #failure: Failure | undefined;
  #ownStatus: Status | undefined;
  readonly #startMs = performance.now();

  constructor(parent: Context, kind: StepStarted['kind'], nodeId: number, name: string) {
    const { execution } = parent;
    this.parent = parent;
    this.context = { ...parent, stepId: execution.nextStepId(), scope: new Scope(parent.scope) };
    execution.emit({ type: 'start', step: this.context.stepId, parentStep: parent.stepId, kind, nodeId, name });
  }

  /** Records a failure of the step itself. */
  fail(status: 'FAILED' | 'TECHNICAL_ERROR', failure: Failure): Status {
    const earlier = this.#failure;
    this.#failure = earlier ? { ...earlier, message: `${earlier.message}\n${failure.message}` } : failure;
    return (this.#ownStatus = worst(this.#ownStatus, status));
  }

  failWith(error: unknown): Status {
    return this.fail('TECHNICAL_ERROR', { message: describeError(error) });
  }

  end(statusOfRest: Status): Status {
    const status = worst(this.#ownStatus, statusOfRest);
    const { execution, stepId } = this.context;
    const durationMs = performance.now() - this.#startMs;
    execution.emit({ type: 'end', step: stepId, status, durationMs, failure: this.#failure, call: this.call });
    return status;
  }
}
