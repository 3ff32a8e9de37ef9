import fs from 'node:fs';
import path from 'node:path';
import { describeError } from '@stride/protocol';
import { loadReportFiles, oneLine } from '@stride/reports';
import type { Making, PlanReport, ReportFile, ReportType, Terminal } from '@stride/reports';
import type { ReportRequests } from './report-requests.ts';

/** Where the reports of a run come from. */
export interface ReportSource extends Omit<Making, 'stamp'> {
  plans: PlanReport[];
  /** For a controller that knows more than its reports tell. */
  junitFiles?: ((attachmentsRoot: string | undefined) => Promise<ReportFile[]>) | undefined;
}

/** One report that cannot be made does not keep the others back. Resolves to whether all were. */
export async function writeReports(
  { directory, stamp, outputs }: ReportRequests,
  source: ReportSource,
  terminal: Terminal,
): Promise<boolean> {
  const { aggregatedFiles, htmlFile, jsonFiles, junitFiles, writtenFiles } = await loadReportFiles();
  const { plans } = source;
  const making = { ...source, stamp };
  const root = path.relative('', directory).replaceAll(path.sep, '/');
  const makers: Record<ReportType, (isSaved: boolean) => ReportFile[] | Promise<ReportFile[]>> = {
    junit: (isSaved) => {
      const attachmentsRoot = isSaved ? root : undefined;
      return source.junitFiles?.(attachmentsRoot) ?? junitFiles(plans, { ...making, attachmentsRoot });
    },
    aggregated: () => aggregatedFiles(plans, making),
    json: () => jsonFiles(plans, making),
    html: async () => [await htmlFile(plans, making)],
  };

  let allMade = true;
  for (const file of writtenFiles(plans, making)) {
    try {
      await save(file, directory);
      terminal.print(`Wrote ${oneLine(path.join(directory, file.path), 4_096)}`);
    } catch (error) {
      terminal.error(`What a plan wrote could not be saved as ${file.path}: ${describeError(error)}`);
      allMade = false;
    }
  }
  for (const [type, to] of outputs) {
    try {
      const files = await makers[type](to.has('file'));
      const reports = type === 'aggregated' ? files : files.slice(0, 1);
      for (const { content } of to.has('stdout') ? reports : [])
        if (typeof content === 'string') process.stdout.write(type === 'aggregated' ? `\n${content}` : content);
      if (!to.has('file')) continue;
      for (const file of files) await save(file, directory);
      for (const report of reports) terminal.print(`Wrote ${path.join(directory, report.path)}`);
    } catch (error) {
      terminal.error(`The ${type} report could not be written: ${describeError(error)}`);
      allMade = false;
    }
  }
  return allMade;
}

async function save({ path: relative, content }: ReportFile, directory: string): Promise<void> {
  const file = path.join(directory, relative);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  await fs.promises.writeFile(file, typeof content === 'string' ? content : await content());
}
