import type { Keyword, PlanNode } from '@stride/automation-package';
import { timeSlicer } from '@stride/system';
import type { PlanEvent } from './events.ts';
import type { KeywordCaller } from './keyword-caller.ts';
import { runNode } from './run-node.ts';
import { Scope } from './scope.ts';
import type { Status } from './status.ts';

export interface RunOptions {
  /** 24 hexadecimal digits, as Step's ids are. */
  executionId: string;
  keywords: ReadonlyMap<string, Keyword>;
  caller: KeywordCaller;
  parameters: Record<string, string>;
  /** Once it aborts, no new step starts except in `after` blocks. */
  signal: AbortSignal;
  emit: (event: PlanEvent) => void;
}

/** Runs a plan from its root, and resolves to the root's status. */
export function runPlan(
  root: PlanNode,
  { executionId, keywords, caller, parameters, signal, emit }: RunOptions,
): Promise<Status> {
  let lastStepId = 0;
  const scope = new Scope();
  for (const [name, value] of Object.entries(parameters)) scope.declare(name, value);
  return runNode(root, {
    execution: { id: executionId, keywords, emit, runNode, nextStepId: () => ++lastStepId, breathe: timeSlicer() },
    stepId: 0,
    scope,
    caller,
    routing: {},
    session: 'none',
    signal,
    call: undefined,
    hasAutoThreads: false,
  });
}
