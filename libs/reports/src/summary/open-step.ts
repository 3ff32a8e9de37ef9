import type { StepStarted } from '@stride/plan-engine';
import type { CallSample } from '../plan-report.ts';
import type { Attempt } from './attempt.ts';
import type { Tally } from './tally.ts';

/** A step that has started and not ended. */
export interface OpenStep {
  started: StepStarted;
  parent: OpenStep | undefined;
  tally: Tally;
  /** The innermost that it is, or is in. */
  attempt: Attempt | undefined;
  /** The test case in a loop that it is, or is in. */
  loopedCase: { step: number; error?: string } | undefined;
  /** Its call, once something has kept it. */
  call: CallSample | undefined;
}

/** The steps from the root down to this one. */
export function lineOf(step: OpenStep): OpenStep[] {
  const line: OpenStep[] = [];
  for (let at: OpenStep | undefined = step; at; at = at.parent) line.push(at);
  return line.reverse();
}

export function nameOf({ started }: OpenStep): string {
  return started.name;
}

/** Whether it is a test case with nothing but loops between it and a `testSet` at the root. */
export function isLoopedCase({ kind, node }: StepStarted, parent: OpenStep | undefined): boolean {
  if (node.control !== 'testCase' || kind !== 'node' || parent?.started.kind !== 'iteration') return false;
  const [root, ...between] = lineOf(parent).map(({ started }) => started.node.control);
  return root === 'testSet' && between.every((control) => control === 'for' || control === 'forEach');
}
