// What the terminal, the files and the pages all ask of a report.
import type { JsonObject } from '@stride/protocol';
import type { AttachmentRef, LiveReport, ReportNode } from './plan-report.ts';

const INSTANT_CONTROLS = ['assert', 'check', 'echo', 'failure', 'performanceAssert', 'return', 'set'];

/** Whether the mean time of a node says anything. */
export function isTimed({ control, byStatus, totalMs }: ReportNode): boolean {
  return totalMs > 0 && !byStatus.SKIPPED && !INSTANT_CONTROLS.includes(control);
}

export function failureCountOf({ failures, unlistedFailures }: LiveReport): number {
  return failures.reduce((sum, { count }) => sum + count, unlistedFailures);
}

/** A stack without the messages that `error` shows already. The name of an error other than `Error` stays. */
export function framesOf(stack: string | undefined, error = ''): string | undefined {
  const parts = stack?.split(/((?:^[ \t]+at .*\n?)+)/m).map((part, index) => {
    const [, name = 'Error', message = ''] = /^\s*(?:(\w+)(?::\s|$))?([^]*)/.exec(part) ?? [];
    if (index % 2 || !error.includes(message.trim())) return part;
    return name === 'Error' ? '' : `${name}\n`;
  });
  return parts?.join('').trimEnd();
}

/** An input or output on one line. */
export function jsonText(value: JsonObject | string): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A node and all below it. */
export function nodesOf(root: ReportNode): ReportNode[] {
  const nodes: ReportNode[] = [];
  const visit = (node: ReportNode) => {
    nodes.push(node);
    node.children.forEach(visit);
  };
  visit(root);
  return nodes;
}

/** Each attachment that a report names, once. Those of failures come first. */
export function attachmentsOf({ failures, root, files }: LiveReport): AttachmentRef[] {
  const samples = nodesOf(root).flatMap((node) => node.samples);
  const calls = [...failures, ...samples.filter(({ status }) => status !== 'PASSED'), ...samples];
  const all = [...calls.flatMap(({ call }) => call?.attachments ?? []), ...files];
  return [...new Map(all.map((attachment) => [attachment.file, attachment])).values()];
}
