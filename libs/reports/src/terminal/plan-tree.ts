import type { BlockName, PlanNode } from '@stride/automation-package';
import { STATUSES } from '@stride/plan-engine';
import type { NodeTotals, PlanSummary } from '../plan-summary.ts';
import { formatDuration, paintStatus } from './format.ts';
import { oneLine } from './terminal.ts';
import type { Colors } from './terminal.ts';

/** One line for each node below the root, however often it ran. */
export function formatPlanTree({ root, totals }: PlanSummary, colors: Colors): string[] {
  const formatNode = (node: PlanNode, indent: string): string[] => {
    const own = totals.get(node.id);
    const line = `${indent}${labelOf(node)}: ${own ? formatTotals(node, own, colors) : colors.dim('not run')}`;
    return own && own.byStatus.SKIPPED !== own.runs ? [line, ...formatBelow(node, `${indent}  `)] : [line];
  };
  const formatBelow = (node: PlanNode, indent: string): string[] => {
    const block = (name: BlockName) => {
      const steps = node[name]?.steps ?? [];
      return steps.length === 0
        ? []
        : [indent + colors.dim(`[${name}]`), ...steps.flatMap((step) => formatNode(step, `${indent}  `))];
    };
    const children = node.children.flatMap((child) => formatNode(child, indent));
    return [...block('before'), ...block('beforeThread'), ...children, ...block('afterThread'), ...block('after')];
  };
  return formatBelow(root, '  ');
}

function labelOf(node: PlanNode): string {
  if (node.control !== 'assert' || node.fields.nodeName !== undefined) return oneLine(node.name);
  const { actual, doNegate, operator, expected } = node.fields;
  return oneLine(
    ['Assert', actual, doNegate && 'NOT', operator, operator !== 'IS_NULL' && expected].filter(Boolean).join(' '),
  );
}

function formatTotals({ control }: PlanNode, { runs, byStatus, totalMs }: NodeTotals, colors: Colors): string {
  const statuses = STATUSES.filter((status) => byStatus[status]);
  const verdict = statuses.map((status) =>
    paintStatus(status, colors, runs === 1 ? status : `${byStatus[status]} ${status}`),
  );
  const isTimed = control !== 'assert' && !byStatus.SKIPPED;
  const time = isTimed ? colors.dim(` (${runs === 1 ? '' : 'mean '}${formatDuration(totalMs / runs)})`) : '';
  return verdict.join(', ') + time;
}
