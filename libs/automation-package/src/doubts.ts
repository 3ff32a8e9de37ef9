import type { Control } from './controls.ts';

/** Warnings about a node that Step accepts, and that probably tests less than its author thinks. */
export function doubtsAbout(control: Control, fields: Record<string, unknown>): string[] {
  const doubts: string[] = [];
  if (control === 'assert' && fields.actual === undefined)
    doubts.push("This assert has no 'actual', so it tests no output.");
  if (control === 'assert' && fields.expected === undefined && fields.operator !== 'IS_NULL') {
    doubts.push("This assert has no 'expected', so it compares with empty text.");
  }
  if (control === 'threadGroup' && fields.maxDuration && fields.iterations === undefined) {
    doubts.push("With 'maxDuration' alone, each user runs one iteration. Add 'iterations: 0' for a timed run.");
  }
  return doubts;
}
