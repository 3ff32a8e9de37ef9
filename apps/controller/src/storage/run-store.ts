import fs from 'node:fs';
import path from 'node:path';
import { reportOfError } from '@stride/reports';
import type { PlanProgress, PlanReport } from '@stride/reports';
import { removeTree } from '@stride/system';
import type { DataDirectory } from './data-directory.ts';
import { isId, mark, namesIn, readJson, writeJson, writeWhole } from './files.ts';

export interface RunRecord {
  id: string;
  planName: string;
  packageName: string;
  scheduleName?: string | undefined;
  user?: string | undefined;
  startedAtMs: number;
  replicaId: string;
  /** Part of the unguessable id under which agents send live data. */
  liveKey: string;
}

export interface RunResult {
  endedAtMs: number;
  report: PlanReport;
}

export type StopLevel = 'stop' | 'force-stop';

/** Executions on disk. Only the replica that runs one writes it, and any replica can read it. */
export class RunStore {
  readonly #data: DataDirectory;

  constructor(data: DataDirectory) {
    this.#data = data;
  }

  path(id: string, ...names: string[]): string {
    return this.#data.path('executions', id, ...names);
  }

  async create(record: RunRecord): Promise<void> {
    // First, so that no kill leaves a run that nobody will ever end.
    mark(this.#replicaPath(record.replicaId, 'running', record.id));
    fs.mkdirSync(this.path(record.id, 'attachments'), { recursive: true });
    await writeJson(this.path(record.id, 'run.json'), record);
  }

  record(id: string): RunRecord | undefined {
    return isId(id) ? readJson(this.path(id, 'run.json')) : undefined;
  }

  /** The newest first. */
  ids(): string[] {
    return namesIn(this.#data.path('executions')).sort().reverse();
  }

  hasEnded(id: string): boolean {
    return fs.existsSync(this.path(id, 'result.json'));
  }

  result(id: string): RunResult | undefined {
    return readJson(this.path(id, 'result.json'));
  }

  progress(id: string): PlanProgress | undefined {
    try {
      return readJson(this.path(id, 'progress.json'));
    } catch {
      // It is not flushed, so a power cut can leave it empty.
      return undefined;
    }
  }

  writeProgress(id: string, progress: PlanProgress): void {
    writeWhole(this.path(id, 'progress.json'), JSON.stringify(progress));
  }

  /** The first result counts, so a run that was given up for dead never changes its verdict. */
  async end({ id, replicaId }: RunRecord, report: PlanReport): Promise<void> {
    await writeJson(this.path(id, 'result.json'), { endedAtMs: Date.now(), report } satisfies RunResult, {
      once: true,
    });
    const leftovers = ['running', 'stop', 'force-stop'].map((folder) => this.#replicaPath(replicaId, folder, id));
    for (const file of [this.path(id, 'progress.json'), ...leftovers]) fs.rmSync(file, { force: true });
  }

  askToStop({ id, replicaId }: RunRecord, level: StopLevel): void {
    if (!this.hasEnded(id)) mark(this.#replicaPath(replicaId, level, id));
  }

  isStopping({ id, replicaId }: RunRecord, level: StopLevel): boolean {
    return fs.existsSync(this.#replicaPath(replicaId, level, id));
  }

  /** This replica's runs that someone has asked to stop. */
  askedToStop(level: StopLevel): string[] {
    return namesIn(this.#replicaPath(this.#data.replicaId, level));
  }

  /** Ends the runs of replicas that have died, and resolves to their ids. */
  async endOrphans(): Promise<string[]> {
    const ended: string[] = [];
    for (const replicaId of this.#data.deadReplicas()) {
      for (const record of namesIn(this.#replicaPath(replicaId, 'running')).flatMap((id) => this.record(id) ?? [])) {
        const cause = 'The controller that ran this execution was killed or lost before it ended.';
        await this.end(
          record,
          reportOfError(record.planName, cause, Date.now() - record.startedAtMs, this.progress(record.id)?.calls),
        );
        ended.push(record.id);
      }
      await removeTree(this.#replicaPath(replicaId));
    }
    return ended;
  }

  #replicaPath(replicaId: string, ...names: string[]): string {
    return path.join(this.#data.path('replicas', replicaId), ...names);
  }
}
