import { Readable } from 'node:stream';
import { zipBytes } from '@stride/file-transfer';
import { InputError } from '@stride/protocol';
import { loadReportFiles } from '@stride/reports';
import type { PlanReport, ReportFile } from '@stride/reports';
import type { Reply, Server, WithId } from '@stride/service';
import type { RunRecord, RunStore } from '../storage/run-store.ts';
import { notEnded, notFound } from './api-options.ts';
import type { ApiOptions } from './api-options.ts';

interface Parts {
  store: RunStore;
  address: { url: string };
  recordOf: (params: { id: string }) => RunRecord;
}

interface Download {
  Params: { id: string; type: string };
  Querystring: Partial<Record<'ids' | 'includeAttachments' | 'attachmentsRootFolder', string | string[]>>;
}

const EXECUTIONS = '/rest/executions';
const TYPES = { junitxml: 'application/xml', junitzip: 'application/zip', json: 'application/json', html: 'text/html' };

/** Step's routes for reports, and `json` and `html` beside them. */
export function addReportRoutes(server: Server, api: ApiOptions, { store, address, recordOf }: Parts): void {
  server.get<WithId>(`${EXECUTIONS}/:id/report/aggregated`, api, async ({ params }) => ({
    aggregatedReportView: (await loadReportFiles()).toAggregatedView(store.liveReport(recordOf(params)).root),
  }));

  const reportOf = (id: string): PlanReport => {
    const report = store.result(recordOf({ id }).id)?.report;
    if (report) return report;
    throw notEnded(id);
  };

  const send = async (ids: string[], given: string, query: Download['Querystring'], reply: Reply) => {
    const [type, contentType] = Object.entries(TYPES).find(([name]) => name === given.toLowerCase()) ?? [];
    if (!contentType) throw notFound('report type', given);
    if (ids.length === 0) throw new InputError('BAD_MESSAGE', "The query has no 'ids'.");
    const plans = ids.map(reportOf);
    const { htmlFile, jsonFiles, junitFiles, newStamp } = await loadReportFiles();
    const making = {
      stamp: newStamp(),
      open: async (id: string, { file }: { file: string }) =>
        store.openAttachment(id, file) ?? Promise.reject(notFound('attachment', file)),
      linkOf: (id: string) => `${address.url}/#/executions/${id}`,
    };
    const isZip = type === 'junitzip';
    const attachmentsRoot =
      isZip && query.includeAttachments === 'true'
        ? String(query.attachmentsRootFolder ?? '').replaceAll('\\', '/')
        : undefined;
    const files =
      type === 'html'
        ? [await htmlFile(plans, making)]
        : type === 'json'
          ? jsonFiles(plans, making)
          : junitFiles(plans, { ...making, attachmentsRoot });
    const name = isZip ? `${making.stamp}-junit.zip` : files[0]?.path.split('/').at(-1);
    return reply
      .type(contentType)
      .headers({ 'content-disposition': `attachment; filename="${name}"`, 'x-content-type-options': 'nosniff' })
      .send(isZip ? zipOf(files) : files[0]?.content);
  };

  server.get<Download>(`${EXECUTIONS}/:id/report/:type`, api, ({ params, query }, reply) =>
    send([params.id], params.type, query, reply),
  );
  server.get<Download>(`${EXECUTIONS}/report/multi/:type`, api, ({ params, query }, reply) =>
    send([...new Set(String(query.ids ?? '').match(/[^;,]+/g))], params.type, query, reply),
  );
}

/** Step's CLI unpacks it into the folder that all the files are in. */
function zipOf(files: ReportFile[]): Readable {
  const members = files.map(({ path, content }) => ({
    name: path.slice(path.indexOf('/') + 1),
    mode: 0o100644,
    content: typeof content === 'string' ? Buffer.from(content) : content,
  }));
  return Readable.from(zipBytes(members), { objectMode: false });
}
