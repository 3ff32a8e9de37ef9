import { STATUSES } from '@stride/plan-engine';
import { formatDuration } from '../numbers.ts';
import type { ReportNode } from '../plan-report.ts';
import { isTimed } from '../reading.ts';
import { paintStatus } from './format.ts';
import { oneLine } from './terminal.ts';
import type { Colors } from './terminal.ts';

const MAX_ECHO_LENGTH = 1_000;
/** Only a plan that calls itself gets this deep. */
const MAX_INDENT = 80;

/** One line for each node below this one, however often it ran. */
export function formatPlanTree({ children }: ReportNode, colors: Colors, indent = '  '): string[] {
  if (indent.length > MAX_INDENT) return children.length > 0 ? [indent + colors.dim('...')] : [];
  return children.flatMap((node, index) => {
    const block = node.block === 'called' ? undefined : node.block;
    const startsBlock = block && block !== children[index - 1]?.block;
    const own = block ? `${indent}  ` : indent;
    const ranBelow = node.runs > (node.byStatus.SKIPPED ?? 0);
    return [
      ...(startsBlock ? [indent + colors.dim(`[${block}]`)] : []),
      `${own}${oneLine(node.label)}: ${node.runs > 0 ? formatTotals(node, colors) : colors.dim('not run')}`,
      ...(ranBelow ? formatPlanTree(node, colors, `${own}  `) : []),
    ];
  });
}

function formatTotals(node: ReportNode, colors: Colors): string {
  const { control, runs, byStatus, totalMs, samples } = node;
  const statuses = STATUSES.filter((status) => byStatus[status]);
  const verdict = statuses.map((status) =>
    paintStatus(status, colors, runs === 1 ? status : `${byStatus[status]} ${status}`),
  );
  const time = isTimed(node) ? colors.dim(` (${runs === 1 ? '' : 'mean '}${formatDuration(totalMs / runs)})`) : '';
  const said = control === 'echo' ? samples[0]?.details : undefined;
  const echoed =
    said === undefined ? '' : ` > ${oneLine(said, MAX_ECHO_LENGTH)}${runs > 1 ? colors.dim(' (the first)') : ''}`;
  return verdict.join(', ') + time + echoed;
}
