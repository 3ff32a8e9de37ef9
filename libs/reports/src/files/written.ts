import type { PlanReport } from '../plan-report.ts';
import { planFileNames } from './report-file.ts';
import type { Making, ReportFile } from './report-file.ts';

/** The files that plans have written, under their own paths in a folder for each plan. */
export function writtenFiles(plans: PlanReport[], { stamp, open }: Making): ReportFile[] {
  const nameOf = planFileNames();
  return plans.flatMap(({ id, root, files }) => {
    const folder = `${stamp}-data/${nameOf(root.name)}`;
    return files
      .filter(({ isWritten }) => isWritten)
      .map((file) => {
        const parts = file.name.split(/[/\\]/).map((part) => part.replace(/^\.\.$|[:*?"<>|\p{Cc}]/gu, '_'));
        return { path: [folder, ...parts].join('/'), content: () => open(id, file) };
      });
  });
}
