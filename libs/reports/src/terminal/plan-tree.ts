import { STATUSES } from '@stride/plan-engine';
import type { ReportNode } from '../plan-report.ts';
import { formatDuration, paintStatus } from './format.ts';
import { oneLine } from './terminal.ts';
import type { Colors } from './terminal.ts';

/** One line for each node below this one, however often it ran. */
export function formatPlanTree({ children }: ReportNode, colors: Colors, indent = '  '): string[] {
  return children.flatMap((node, index) => {
    const startsBlock = node.block && node.block !== children[index - 1]?.block;
    const own = node.block ? `${indent}  ` : indent;
    const ranBelow = node.runs > (node.byStatus.SKIPPED ?? 0);
    return [
      ...(startsBlock ? [indent + colors.dim(`[${node.block}]`)] : []),
      `${own}${oneLine(node.label)}: ${node.runs > 0 ? formatTotals(node, colors) : colors.dim('not run')}`,
      ...(ranBelow ? formatPlanTree(node, colors, `${own}  `) : []),
    ];
  });
}

function formatTotals({ control, runs, byStatus, totalMs }: ReportNode, colors: Colors): string {
  const statuses = STATUSES.filter((status) => byStatus[status]);
  const verdict = statuses.map((status) =>
    paintStatus(status, colors, runs === 1 ? status : `${byStatus[status]} ${status}`),
  );
  const isTimed = control !== 'assert' && !byStatus.SKIPPED;
  const time = isTimed ? colors.dim(` (${runs === 1 ? '' : 'mean '}${formatDuration(totalMs / runs)})`) : '';
  return verdict.join(', ') + time;
}
