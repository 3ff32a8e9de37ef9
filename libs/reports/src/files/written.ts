import { portableName } from '@stride/plan-engine';
import type { PlanReport } from '../plan-report.ts';
import { planFileNames } from './report-file.ts';
import type { Making, ReportFile } from './report-file.ts';

/** Returns a function that places the files which plans write: under their own paths, in a folder for each plan. */
export function writtenPaths(stamp: string): (executionId: string, planName: string, name: string) => string {
  const nameOf = planFileNames();
  const folders = new Map<string, string>();
  return (executionId, planName, name) => {
    const folder = folders.get(executionId) ?? `${stamp}-data/${nameOf(planName)}`;
    folders.set(executionId, folder);
    return [folder, ...name.split(/[/\\]/).map(portableName)].join('/');
  };
}

export function writtenFiles(plans: PlanReport[], { stamp, open }: Making): ReportFile[] {
  const pathOf = writtenPaths(stamp);
  return plans.flatMap(({ id, root, files }) =>
    files
      .filter(({ isWritten }) => isWritten)
      .map((file) => ({ path: pathOf(id, root.name, file.name), content: () => open(id, file) })),
  );
}
