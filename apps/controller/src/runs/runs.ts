import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { selectPlans, wrapIntoTestSet } from '@stride/automation-package';
import type { PlanFilters } from '@stride/automation-package';
import type { SharedFiles } from '@stride/cache';
import { formatProblem } from '@stride/config';
import type { Grid } from '@stride/grid';
import { StrideError } from '@stride/protocol';
import type { Logger } from '@stride/service';
import { every, pause, removeTree, settlesWithin } from '@stride/system';
import { liveProperties } from '../live/live-context.ts';
import { shareSecrets } from '../live/shared-secrets.ts';
import type { ControllerSettings } from '../settings.ts';
import type { DataDirectory } from '../storage/data-directory.ts';
import { newId } from '../storage/files.ts';
import type { PackageRecord } from '../storage/package-store.ts';
import type { RunStore } from '../storage/run-store.ts';
import { watchForOrphans } from './orphans.ts';
import { openUploaded, serveKeywordFiles } from './package-files.ts';
import type { Held, Uploaded } from './package-files.ts';
import { Run } from './run.ts';

export interface RunRequest extends Uploaded {
  filters: PlanFilters;
  parameters: Record<string, string>;
  /** Runs all plans as one test set, on this many threads. */
  wrapThreads?: number | undefined;
  /** Laid over the routing of every keyword. */
  routing?: Record<string, string>;
  attributes?: PackageRecord['attributes'];
  packageName?: string;
  scheduleName?: string;
  user?: string | undefined;
}

interface Parts {
  settings: ControllerSettings;
  logger: Logger;
  grid: Grid;
  files: SharedFiles;
  data: DataDirectory;
  store: RunStore;
  address: { url: string };
}

const PUBLISH_EVERY_MS = 200;
/** What `after` blocks get when the controller is stopping. */
const CLEAN_UP_MS = 10_000;

/** The executions of this replica. */
export class Runs {
  readonly endedCounts: Record<string, number> = {};
  readonly #parts: Parts;
  readonly #running = new Map<string, Run>();
  readonly #launching = new Set<Promise<unknown>>();
  readonly #stops: (() => void)[];
  #isAccepting = true;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#stops = [every(PUBLISH_EVERY_MS, () => this.attend()), watchForOrphans(parts)];
  }

  get runningCount(): number {
    return this.#running.size;
  }

  /** Resolves when the run ends, if it is running here. */
  endOf(id: string): Promise<unknown> | undefined {
    return this.#running.get(id)?.ended;
  }

  /** Starts all selected plans at once, and resolves to their ids. They keep this snapshot of the package. */
  async launch(request: RunRequest): Promise<string[]> {
    if (!this.#isAccepting) throw new StrideError('STOPPING', 'The controller is stopping.', { hint: 'Try again.' });
    // Plans read their data files from there, so it is kept until they have ended.
    const scratch = this.#parts.data.makeScratch();
    const held: Held[] = [{ release: () => void removeTree(scratch).catch(() => {}) }];
    const launching = this.#launch(request, scratch, held);
    this.#launching.add(launching);
    let ids: string[] = [];
    try {
      return (ids = await launching);
    } finally {
      this.#launching.delete(launching);
      void Promise.allSettled(ids.flatMap((id) => this.endOf(id) ?? []))
        .then(() => held.reverse().forEach((one) => one.release()))
        .catch((err: unknown) => this.#parts.logger.warn({ err }, "An execution's files could not be removed."));
    }
  }

  /** Passes on requests to stop, and publishes progress. */
  attend(): void {
    if (this.#running.size === 0) return;
    for (const level of ['stop', 'force-stop'] as const) {
      for (const id of this.#parts.store.askedToStop(level)) this.#running.get(id)?.stop(level);
    }
    for (const run of this.#running.values()) run.publish();
  }

  async drain(hurry: AbortSignal): Promise<void> {
    const { settings, logger } = this.#parts;
    this.#isAccepting = false;
    await Promise.allSettled(this.#launching);
    const allEnded = Promise.allSettled([...this.#running.values()].map(({ ended }) => ended));
    if (this.#running.size > 0)
      logger.info(
        `Draining: waiting up to ${settings.gracefulShutdownTimeout}ms for ${this.#running.size} executions.`,
      );
    await Promise.race([allEnded, pause(settings.gracefulShutdownTimeout, hurry)]);
    for (const run of this.#running.values())
      run.stop('force-stop', 'The controller was stopped before this execution had ended.');
    await settlesWithin(allEnded, CLEAN_UP_MS);
    for (const stop of this.#stops) stop();
  }

  async #launch(request: RunRequest, scratch: string, held: Held[]): Promise<string[]> {
    const { settings, logger, grid, files, data, store, address } = this.#parts;
    const loaded = await openUploaded(request, path.join(scratch, 'package'));
    Object.assign(loaded.planAttributes, request.attributes?.plans);
    for (const keyword of loaded.keywords.values()) {
      Object.assign(keyword.attributes, request.attributes?.keywords);
      if (keyword.kind === 'agent') Object.assign(keyword.routing, request.routing);
    }
    const { plans, warnings } = selectPlans(loaded, request.filters);
    const fileOf = await serveKeywordFiles(loaded, plans, {
      stepHome: settings.stepHome,
      scratch,
      files,
      held,
      contentId: request.contentId,
    });

    const packageName = request.packageName ?? loaded.name;
    const [first, ...rest] = plans;
    const toRun =
      first && request.wrapThreads ? [wrapIntoTestSet(packageName, [first, ...rest], request.wrapThreads)] : plans;
    const { scheduleName, user } = request;
    const prepared = toRun.map((plan) => {
      const ids = { id: newId(), replicaId: data.replicaId, liveKey: randomBytes(16).toString('hex') };
      return {
        plan,
        record: { ...ids, planName: plan.name, packageName, scheduleName, user, startedAtMs: Date.now() },
      };
    });
    const records = prepared.map(({ record }) => record);
    held.push({ release: shareSecrets(loaded.secrets, records, data, scratch) });
    await Promise.all(records.map((record) => store.create(record)));
    const allWarnings = [...loaded.warnings.map(formatProblem), ...warnings];

    return prepared.map(({ plan, record }) => {
      const execution = grid.startExecution({
        id: record.id,
        name: plan.name,
        provisioning: settings,
        fileOf,
        properties: liveProperties(address.url, record),
      });
      const parameters = { ...request.parameters, ...(user && { user }) };
      this.#track(
        record.id,
        new Run({
          record,
          plan,
          automationPackage: loaded,
          parameters,
          warnings: allWarnings,
          execution,
          store,
          logger,
          scratch,
        }),
      );
      return record.id;
    });
  }

  #track(id: string, run: Run): void {
    this.#running.set(id, run);
    void run.ended
      .then(
        (status) => (this.endedCounts[status] = (this.endedCounts[status] ?? 0) + 1),
        (err: unknown) => this.#parts.logger.error({ err }, `The result of execution ${id} could not be stored.`),
      )
      .finally(() => this.#running.delete(id));
  }
}
