import fs from 'node:fs';
import path from 'node:path';
import { DEFAULT_UNZIP_LIMITS, plainName, saveStream, unzip } from '@stride/file-transfer';
import type { PlanReport, ReportFile } from '@stride/reports';
import type { ReportSource } from '../reports/write-reports.ts';
import { makeScratchFolder } from '../scratch-folder.ts';
import type { ControllerClient } from './controller-client.ts';

/** Reports are made here, as for a local run. Only Step's controller is asked for its own JUnit report. */
export function reportSourceOf(controller: ControllerClient, plans: PlanReport[], isStep: boolean): ReportSource {
  const ids = plans.map(({ id }) => id);
  return {
    plans,
    linkOf: (id) => controller.linkTo(id),
    open: async (id, { file }) =>
      (await controller.download(`/rest/executions/${encodeURIComponent(id)}/attachments/${encodeURIComponent(file)}`))
        .content,
    junitFiles: isStep ? (attachmentsRoot) => junitOfStep(controller, ids, attachmentsRoot) : undefined,
  };
}

async function junitOfStep(
  controller: ControllerClient,
  ids: string[],
  attachmentsRoot: string | undefined,
): Promise<ReportFile[]> {
  const query = new URLSearchParams({
    ...(ids.length > 1 && { ids: ids.join(';') }),
    ...(attachmentsRoot !== undefined && { includeAttachments: 'true', attachmentsRootFolder: attachmentsRoot }),
  });
  const route = ids.length > 1 ? 'report/multi' : `${encodeURIComponent(ids.join())}/report`;
  const { name, content } = await controller.download(`/rest/executions/${route}/junitzip?${query.toString()}`);
  const scratch = makeScratchFolder();
  const [zip, unpacked] = [path.join(scratch, 'report.zip'), path.join(scratch, 'report')];
  await saveStream(content, zip);
  fs.mkdirSync(unpacked);
  await unzip(zip, unpacked, { limits: DEFAULT_UNZIP_LIMITS, marksRoot: (entry) => entry.endsWith('.xml') });

  const folder = plainName(name)
    .replace(/\.zip$/, '')
    .replace(/^\.*$/, 'junit');
  const names = fs.readdirSync(unpacked, { recursive: true, encoding: 'utf8' });
  const report = names.find((entry) => /^[^/\\]*\.xml$/.test(entry));
  if (!report) throw new Error("The controller's zip holds no XML file.");
  const attachments = names.filter((entry) => entry !== report && fs.lstatSync(path.join(unpacked, entry)).isFile());
  return [
    { path: `${folder}/${report}`, content: fs.readFileSync(path.join(unpacked, report), 'utf8') },
    ...attachments.map((entry) => ({
      path: `${folder}/${entry}`,
      content: async () => fs.createReadStream(path.join(unpacked, entry)),
    })),
  ];
}
