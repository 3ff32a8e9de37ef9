import path from 'node:path';
import { selectPlans } from '@stride/automation-package';
import type { AutomationPackage } from '@stride/automation-package';
import { formatProblem } from '@stride/config';
import { saveStream } from '@stride/file-transfer';
import { describeError, InputError, STEP_VERSION } from '@stride/protocol';
import { parseMessage, readParts } from '@stride/service';
import type { Request, Server, WithId } from '@stride/service';
import { removeTree } from '@stride/system';
import * as z from 'zod';
import { openUploaded } from '../runs/package-files.ts';
import type { Uploaded } from '../runs/package-files.ts';
import type { Runs } from '../runs/runs.ts';
import { checkSchedules } from '../schedules/cron.ts';
import type { DataDirectory } from '../storage/data-directory.ts';
import type { PackageStore } from '../storage/package-store.ts';
import { notFound } from './api-options.ts';
import type { ApiOptions } from './api-options.ts';
import { readExecutionParameters } from './execution-parameters.ts';

interface Parts {
  data: DataDirectory;
  packages: PackageStore;
  runs: Runs;
}

interface Upload {
  uploaded: Uploaded;
  hashes: { archive: string; library: string | undefined };
  fields: Record<string, string>;
}

const PACKAGES = '/rest/automation-packages';
const UNSUPPORTED_PARTS = [
  'apMavenSnippet',
  'apLibraryMavenSnippet',
  'managedLibraryName',
  'activationExpr',
  'executeFunctionsLocally',
];

/** The package routes of Step's REST API, as its CLI calls them. */
export function addPackageRoutes(server: Server, api: ApiOptions, { data, packages, runs }: Parts): void {
  server.get('/rest/controller/version', api, () => STEP_VERSION);

  server.put(PACKAGES, api, (request) =>
    withUpload(request, data, async ({ uploaded, hashes, fields }) => {
      const { zip, library } = uploaded;
      const loaded = await openUploaded(uploaded, `${zip}-unpacked`);
      const warnings = checkForDeployment(loaded);
      const name = fields.versionName ? `${loaded.name}.${fields.versionName}` : loaded.name;
      const map = (json: string | undefined) => parseMessage(z.record(z.string(), z.string()), json || '{}');
      const record = {
        name,
        ...hashes,
        routing: map(fields.tokenSelectionCriteria),
        attributes: { plans: map(fields.plansAttributes), keywords: map(fields.functionsAttributes) },
        plans: loaded.plans.map((plan) => plan.name),
        schedules: loaded.schedules,
      };
      const { id, isNew } = await packages.put(record, zip, library);
      const result = { status: isNew ? 'CREATED' : 'UPDATED', id, warnings };
      return fields.asyncDeployment === 'true' ? taskOf(result) : result;
    }),
  );

  // A deployment is over before it is answered, so its task's id can say all that is left to say, to any replica.
  server.get<WithId>('/rest/async/:id', api, ({ params }) => {
    const [id = '', status = ''] = params.id.split('-');
    if (!packages.get(id)) throw notFound('task', params.id);
    return taskOf({ id, status, warnings: [] });
  });

  server.get(PACKAGES, api, () =>
    packages.list().map(({ id, name, deployedAtMs, plans, schedules }) => ({
      id,
      name,
      deployedAtMs,
      plans,
      // Their parameters may be secrets.
      schedules: schedules.map(({ name: scheduleName, cron, planName, active }) => ({
        name: scheduleName,
        cron,
        planName,
        active,
      })),
    })),
  );

  server.delete<WithId>(`${PACKAGES}/:id`, api, ({ params: { id } }, reply) => {
    if (!packages.remove(id)) throw notFound('package', id);
    return reply.code(204).send();
  });

  server.post(`${PACKAGES}/execute`, api, (request) =>
    withUpload(request, data, ({ uploaded, fields }) =>
      runs.launch({ ...uploaded, ...readExecutionParameters(fields.executionParams) }),
    ),
  );

  server.post<WithId>(`${PACKAGES}/execute/:id`, api, ({ params: { id }, body }) => {
    const record = packages.get(id);
    if (!record) throw notFound('package', id);
    return runs.launch({ ...packages.toRun(record), ...readExecutionParameters(body) });
  });
}

function taskOf(result: { id: string; status: string; warnings: string[] }): object {
  return { id: `${result.id}-${result.status}`, ready: true, progress: 1, warnings: [], error: null, result };
}

async function withUpload<Result>(
  request: Request,
  data: DataDirectory,
  use: (upload: Upload) => Promise<Result>,
): Promise<Result> {
  const scratch = data.makeScratch();
  try {
    const fileOf = (field: string) => path.join(scratch, ['file', 'apLibrary'].includes(field) ? field : 'other');
    const parts = new Map<string, { name: string; hash: string }>();
    const fields = await readParts(request, async ({ field, name, content }) =>
      parts.set(field, { name, hash: await saveStream(content, fileOf(field)) }),
    );
    const unsupported = UNSUPPORTED_PARTS.find((name) => parts.has(name) || (fields[name] && fields[name] !== 'false'));
    if (unsupported)
      throw new InputError('UNSUPPORTED_OPTION', `'${unsupported}' is not supported by this controller.`);
    const [file, library] = [parts.get('file'), parts.get('apLibrary')];
    if (!file) throw new InputError('BAD_MESSAGE', "The request has no part 'file' with the package.");
    return await use({
      uploaded: {
        zip: fileOf('file'),
        fileName: file.name,
        library: library && fileOf('apLibrary'),
        contentId: file.hash + (library?.hash ?? ''),
      },
      hashes: { archive: file.hash, library: library?.hash },
      fields,
    });
  } finally {
    await removeTree(scratch);
  }
}

/** Throws if a schedule could not run, and returns warnings about the rest. */
function checkForDeployment(loaded: AutomationPackage): string[] {
  const warnings = [...loaded.warnings.map(formatProblem), ...checkSchedules(loaded)];
  const scheduled = loaded.schedules.filter(({ active }) => active).map(({ planName }) => planName);
  if (scheduled.length > 0) selectPlans(loaded, { includePlans: scheduled });
  try {
    return [...warnings, ...selectPlans(loaded, {}).warnings];
  } catch (error) {
    return [...warnings, `Not every plan can run here. ${describeError(error)}`];
  }
}
