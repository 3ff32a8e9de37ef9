import { REPORT_VERSION } from '../plan-report.ts';
import type { PlanReport } from '../plan-report.ts';
import { attachmentsOf } from '../reading.ts';
import type { Making, ReportFile } from './report-file.ts';

function jsonReport(plans: PlanReport[]): string {
  return `${JSON.stringify({ version: REPORT_VERSION, plans })}\n`;
}

/** The report, and then its attachments. */
export function jsonFiles(plans: PlanReport[], { stamp, open }: Making): ReportFile[] {
  const attachments = plans.flatMap((plan) =>
    attachmentsOf(plan).map((attachment) => ({
      path: `${stamp}-json/attachments/${plan.id}/${attachment.file}`,
      content: () => open(plan.id, attachment),
    })),
  );
  return [{ path: `${stamp}-json/${stamp}-report.json`, content: jsonReport(plans) }, ...attachments];
}
