import fs from 'node:fs';
import { Readable } from 'node:stream';
import type { PlanProgress, PlanReport } from '@stride/reports';
import type { Request, Server, WithId } from '@stride/service';
import { pause, settlesWithin } from '@stride/system';
import type { Runs } from '../runs/runs.ts';
import { namesIn, unlessDamaged } from '../storage/files.ts';
import type { RunRecord, RunStore } from '../storage/run-store.ts';
import { notEnded, notFound } from './api-options.ts';
import type { ApiOptions } from './api-options.ts';
import { addReportRoutes } from './report-routes.ts';

/** The answer of `/progress`, which has the report once the run has ended. */
export interface ExecutionProgress {
  progress?: PlanProgress | undefined;
  report?: PlanReport | undefined;
}

type Paged = { Querystring: { skip?: string; limit?: string } };

const EXECUTIONS = '/rest/executions';
const PROGRESS_WAIT_MS = 300;
const QUIET_MS = 1_000;
const LINGER_AT_MOST_MS = 10_000;

/**
 * The execution routes. They read what is on disk, so any replica answers for any run. Returns what a controller that
 * is stopping waits for, so that a command which follows a run still gets all its results.
 */
export function addExecutionRoutes(
  server: Server,
  api: ApiOptions,
  { store, runs, address }: { store: RunStore; runs: Runs; address: { url: string } },
): (hurry: AbortSignal) => Promise<void> {
  let lastAskedMs = 0;
  const recordOf = ({ id }: { id: string }) => {
    lastAskedMs = Date.now();
    const record = store.record(id);
    if (!record) throw notFound('execution', id);
    return record;
  };

  server.get<Paged>(EXECUTIONS, api, (request) =>
    page(store.ids(), request).flatMap(
      (id) =>
        unlessDamaged(() => {
          const record = store.record(id);
          return record && describe(record, store);
        }) ?? [],
    ),
  );

  server.get<WithId>(`${EXECUTIONS}/:id`, api, ({ params }) => describe(recordOf(params), store));

  server.delete<WithId>(`${EXECUTIONS}/:id`, api, async ({ params }, reply) => {
    const { id } = recordOf(params);
    if (!store.hasEnded(id)) throw notEnded(id);
    await store.remove(id);
    return reply.code(204).send();
  });

  for (const level of ['stop', 'force-stop'] as const) {
    server.get<WithId>(`${EXECUTIONS}/:id/${level}`, api, ({ params }, reply) => {
      store.askToStop(recordOf(params), level);
      runs.attend();
      return reply.code(204).send();
    });
  }

  server.get<WithId & Paged>(`${EXECUTIONS}/:id/reportnodes-with-errors`, api, (request) =>
    page(store.result(recordOf(request.params).id)?.report.failures ?? [], request).map(
      ({ place, status, message }) => ({
        _class: 'step.core.artefacts.reports.ReportNode',
        name: place.at(-1),
        status,
        error: { msg: message, type: status === 'FAILED' ? 'BUSINESS' : 'TECHNICAL', code: 0, root: true },
      }),
    ),
  );

  addReportRoutes(server, api, { store, address, recordOf });

  // The routes below are our own.

  // It answers as soon as the run has ended, and otherwise after a moment, so a client can ask in a loop.
  server.get<WithId>(`${EXECUTIONS}/:id/progress`, api, async ({ params }): Promise<ExecutionProgress> => {
    const { id } = recordOf(params);
    for (let waitedMs = 0; waitedMs < PROGRESS_WAIT_MS && !store.hasEnded(id); waitedMs += 50) {
      const end = runs.endOf(id);
      await (end ? settlesWithin(end, 50) : pause(50));
    }
    const report = store.result(id)?.report;
    return report ? { report } : { progress: store.progress(id) };
  });

  for (const log of ['calls', 'measures', 'metrics']) {
    server.get<WithId>(`${EXECUTIONS}/:id/${log}`, api, ({ params }, reply) => {
      const files = store.logFiles(recordOf(params).id, log);
      return reply.type('application/x-ndjson').send(Readable.from(wholeLines(files)));
    });
  }

  server.get<WithId>(`${EXECUTIONS}/:id/attachments`, api, ({ params }) =>
    namesIn(store.path(recordOf(params).id, 'attachments')).sort(),
  );

  server.get<{ Params: { id: string; name: string }; Querystring: { from?: string } }>(
    `${EXECUTIONS}/:id/attachments/:name`,
    api,
    ({ params, query }, reply) => {
      const from = Math.min(Math.max(0, Math.floor(Number(query.from)) || 0), Number.MAX_SAFE_INTEGER);
      const content = store.openAttachment(recordOf(params).id, params.name, from);
      if (!content) throw notFound('attachment', params.name);
      // Never as a page: what a keyword attached must not run in the controller's name.
      const headers = {
        'content-disposition': `attachment; filename="${params.name}"`,
        'x-content-type-options': 'nosniff',
      };
      return reply.type('application/octet-stream').headers(headers).send(content);
    },
  );

  return async (hurry) => {
    const limitMs = Date.now() + LINGER_AT_MOST_MS;
    while (Date.now() < Math.min(lastAskedMs + QUIET_MS, limitMs) && !hurry.aborted) await pause(50);
  };
}

/** An execution, with the fields of Step's own and no others. */
function describe(record: RunRecord, store: RunStore): object {
  const result = store.outcome(record.id);
  const whileRunning = store.isStopping(record, 'force-stop')
    ? 'FORCING_ABORT'
    : store.isStopping(record, 'stop')
      ? 'ABORTING'
      : 'RUNNING';
  return {
    id: record.id,
    description: record.planName,
    status: result ? 'ENDED' : whileRunning,
    result: result?.status ?? null,
    startTime: record.startedAtMs,
    endTime: result?.endedAtMs ?? null,
    importResult: { successful: true, errors: [] },
    lifecycleErrors: [],
    customFields: { packageName: record.packageName, scheduleName: record.scheduleName },
  };
}

function page<Item>(items: readonly Item[], { query }: Pick<Request<Paged>, 'query'>): Item[] {
  const skip = Math.max(0, Number(query.skip) || 0);
  return items.slice(skip, skip + Math.min(Math.max(1, Number(query.limit) || 100), 1_000));
}

/** A last line that a kill or a running write has left unfinished is left out. */
async function* wholeLines(files: string[]): AsyncGenerator<Buffer> {
  for (const file of files) {
    let rest: Buffer[] = [];
    for await (const chunk of fs.createReadStream(file) as AsyncIterable<Buffer>) {
      const end = chunk.lastIndexOf('\n') + 1;
      if (end > 0) yield Buffer.concat([...rest.splice(0), chunk.subarray(0, end)]);
      rest = [...rest, chunk.subarray(end)];
    }
  }
}
