import { STATUSES } from '@stride/plan-engine';
import type { PlanReport, ReportNode } from '../plan-report.ts';
import { jsonText } from '../reading.ts';
import { oneLine } from '../terminal/terminal.ts';
import { planFileNames } from './report-file.ts';
import type { Making, ReportFile } from './report-file.ts';

export const BLOCK_HEADINGS = {
  before: 'BEFORE',
  beforeThread: 'BEFORE_THREAD',
  afterThread: 'AFTER_THREAD',
  after: 'AFTER',
  called: 'SUB_PLAN',
} as const;

const MAX_LINE_LENGTH = 100_000;

/** One file for each plan. */
export function aggregatedFiles(plans: PlanReport[], { stamp }: Making): ReportFile[] {
  const nameOf = planFileNames();
  return plans.map(({ root }) => ({
    path: `${nameOf(root.name)}-${stamp}-aggregated.txt`,
    content: linesOf(root, ''),
  }));
}

function linesOf(node: ReportNode, indent: string): string {
  const details = detailsOf(node);
  const line = `${oneLine(node.name)}: ${countsOf(node)}${details ? ` > ${oneLine(details, MAX_LINE_LENGTH)}` : ''}`;
  const below = node.children.map((child, index) => {
    const { block } = child;
    if (!block || block === 'called') return linesOf(child, `${indent} `);
    const heading = block === node.children[index - 1]?.block ? '' : `${indent} [${BLOCK_HEADINGS[block]}]\n`;
    return heading + linesOf(child, `${indent}  `);
  });
  return `${indent}${line}\n${below.join('')}`;
}

function countsOf({ runs, byStatus }: ReportNode): string {
  const statuses = STATUSES.filter((status) => byStatus[status]);
  const passedFirst = statuses.toSorted((a, b) => Number(b === 'PASSED') - Number(a === 'PASSED'));
  const parts = passedFirst.map((status) => (statuses.length > 1 ? `${byStatus[status]} ${status}` : status));
  return runs > 0 ? `${runs}x: ${parts.join(', ')}` : '-';
}

function detailsOf({ name, runs, samples: [sample] }: ReportNode): string | undefined {
  if (runs !== 1 || !sample?.call) return runs === 1 ? sample?.details : undefined;
  const { keyword, input, output } = sample.call;
  const named = keyword === name ? '' : `Keyword name=${keyword}, `;
  return `${named}Input=${jsonText(input)}, Output=${output === undefined ? 'null' : jsonText(output)}`;
}
