import type { AutomationPackage, PlanNode, Secrets } from '@stride/automation-package';
import type { CallRecord, PlanEvent } from './events.ts';
import type { KeywordCaller } from './keyword-caller.ts';
import type { Locks, Thread } from './locks.ts';
import type { RunData } from './run-data.ts';
import type { Session } from './session.ts';
import type { Status } from './status.ts';
import type { EndedStep, Step } from './step.ts';
import type { Tally } from './tally.ts';
import type { ScopedParameters } from './variables/parameters.ts';
import type { Scope } from './variables/scope.ts';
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

/** What a step inherits from the steps around it. A control changes it for its children with `copyOf`. */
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

interface PlanCall {
  children: readonly PlanNode[];
  outer: PlanCall | undefined;
}

/** Spelt out, since a spread gives copies of many hidden shapes, which cost several times the time and memory. */
export function copyOf(context: Context, changes?: Partial<Context>): Context {
  const copy: Context = {
    execution: context.execution,
    step: context.step,
    scope: context.scope,
    thread: context.thread,
    session: context.session,
    signal: context.signal,
    waits: context.waits,
    call: context.call,
    planCall: context.planCall,
    tally: context.tally,
    judged: context.judged,
    hasAutoThreads: context.hasAutoThreads,
    holdsLock: context.holdsLock,
  };
  return changes ? Object.assign(copy, changes) : copy;
}
