import type { AutomationPackage, PlanNode } from '@stride/automation-package';
import { describeError } from '@stride/protocol';
import { timeSlicer } from '@stride/system';
import type { Context, Execution } from './context.ts';
import type { PlanEvent } from './events.ts';
import type { KeywordCaller } from './keyword-caller.ts';
import { Locks, Thread } from './locks.ts';
import { RunData } from './run-data.ts';
import { runNode } from './run-node.ts';
import type { Status } from './status.ts';
import { Step } from './step.ts';
import type { EndedStep } from './step.ts';
import { addScoped, protectGiven, resolveParameters } from './variables/parameters.ts';
import { unwrapped } from './variables/protected.ts';
import { Scope } from './variables/scope.ts';
import { Waits } from './waits.ts';

export interface RunOptions {
  /** 24 hexadecimal digits, as Step's ids are. */
  executionId: string;
  automationPackage: AutomationPackage;
  caller: KeywordCaller;
  /** The execution parameters. */
  parameters: Record<string, string>;
  /** Once it aborts, no new step starts except in `after` blocks. */
  signal: AbortSignal;
  /** Once it aborts, the waits and loops of `after` blocks end too. */
  forceSignal?: AbortSignal | undefined;
  /** If set, `export` writes only below this folder, whatever path it is given. */
  exportRoot?: string | undefined;
  /** For the run's temporary files. It should be swept if the process is killed. */
  scratch?: string | undefined;
  emit: (event: PlanEvent) => void;
}

const MAX_WARNINGS = 100;

/** Runs a plan from its root, and resolves to the root's status. */
export async function runPlan(root: PlanNode, options: RunOptions): Promise<Status> {
  const execution = newExecution(options);
  const waits = new Waits(options.signal);
  let status: Status;
  let isSaved = true;
  try {
    ({ status } = await runRoot(root, options.parameters, {
      execution,
      step: undefined,
      scope: new Scope(),
      thread: new Thread(),
      session: undefined,
      signal: options.signal,
      waits,
      call: undefined,
      planCall: undefined,
      tally: undefined,
      judged: undefined,
      hasAutoThreads: false,
      holdsLock: false,
    }));
  } finally {
    waits.close();
    execution.cleanUpWaits.close();
    await execution.data.close().then(
      (saved) => (isSaved = saved),
      (error: unknown) => execution.warn(describeError(error)),
    );
  }
  return isSaved ? status : 'TECHNICAL_ERROR';
}

function newExecution(options: RunOptions): Execution {
  const { executionId, automationPackage, caller, forceSignal, exportRoot, scratch, emit } = options;
  const { secrets } = automationPackage;
  const warnings = new Set<string>();
  const warn = (message: string) => {
    if (warnings.has(message) || warnings.size >= MAX_WARNINGS) return;
    warnings.add(message);
    emit({ type: 'warning', message: secrets.mask(message) });
  };
  return {
    id: executionId,
    automationPackage,
    secrets,
    caller,
    scopedParameters: new Map(),
    data: new RunData({ automationPackage, secrets, emit, warn }, scratch),
    locks: new Locks(),
    cleanUpWaits: new Waits(forceSignal),
    exportRoot,
    lastStepId: 0,
    emit,
    warn,
    runNode,
    breathe: timeSlicer(),
  };
}

async function runRoot(root: PlanNode, parameters: Record<string, string>, context: Context): Promise<EndedStep> {
  const { execution, scope } = context;
  const given = new Map(Object.entries(parameters));
  for (const [name, value] of given) scope.declareReadOnly(name, value);
  protectGiven(execution.automationPackage, given);
  try {
    for (const parameter of resolveParameters(execution.automationPackage.parameters, given, execution.warn)) {
      const { key, value } = parameter;
      if (parameter.scope) addScoped(execution.scopedParameters, parameter.scope.entity, parameter);
      else scope.declareReadOnly(key, value);
      if (!parameter.scope && given.has(key) && given.get(key) !== unwrapped(value)) {
        execution.warn(`The package's parameter '${key}' replaces the execution parameter of that name.`);
      }
    }
  } catch (error) {
    const step = new Step(context, 'node', root, root.name);
    return step.end(step.failWith(error));
  }
  return runNode(root, context);
}
