import type { PlanNode } from '../plan.ts';

/** Warnings about a node that Step accepts, and that probably does less than its author thinks. */
export function doubtsAbout(node: PlanNode, given: Record<string, unknown>): string[] {
  const doubts: string[] = [];
  const lacks = (key: string) => given[key] === undefined || given[key] === null;
  const { control, children, before } = node;
  if (control === 'assert' && lacks('actual')) doubts.push("This assert has no 'actual', so it tests no output.");
  if (control === 'assert' && lacks('expected') && given.operator !== 'IS_NULL') {
    doubts.push("This assert has no 'expected', so it compares with empty text.");
  }
  if (control === 'threadGroup' && given.maxDuration && lacks('iterations')) {
    doubts.push("With 'maxDuration' alone, each user runs one iteration. Add 'iterations: 0' for a timed run.");
  }
  if (control === 'retryIfFails' && lacks('maxRetries') && children.length > 0) {
    doubts.push("Without 'maxRetries' there is one attempt, and no retry.");
  }
  if (control === 'switch' && children.some((child) => child.control !== 'case')) {
    doubts.push("A switch runs only its 'case' children, and has no default case.");
  }
  if (control === 'switch' && typeof given.expression === 'string') {
    doubts.push("This switch compares its cases with fixed text. For code, write 'expression: {expression: ...}'.");
  }
  if (control === 'callKeyword' && children.some((child) => child.control === 'return')) {
    doubts.push("A 'return' below a keyword call is lost. Move it after the call, where 'previous' is the output.");
  }
  if (before?.steps.length && before.steps.every((step) => step.fields.skipNode)) {
    doubts.push("Every step of this 'before' is skipped, so its node's own work is not run either.");
  }
  return doubts;
}
