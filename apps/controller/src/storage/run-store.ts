import fs from 'node:fs';
import path from 'node:path';
import { errorCode } from '@stride/protocol';
import { failureCountOf, nodesOf, reportOfError } from '@stride/reports';
import type { AttachmentRef, LiveReport, PlanProgress, PlanReport } from '@stride/reports';
import { removeTree } from '@stride/system';
import type { DataDirectory } from './data-directory.ts';
import { isId, mark, namesIn, readJson, readUnflushed, removeAsides, writeJson, writeWhole } from './files.ts';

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

/** What a list of runs shows of a result. */
export type Outcome = Pick<PlanReport, 'status' | 'durationMs' | 'calls'> & { endedAtMs: number; failures: number };

export type StopLevel = 'stop' | 'force-stop';

const PARTIAL = '.partial';
const UPLOAD = /^upload-[0-9a-f]+-/;
const MAX_LISTED_UPLOADS = 1_000;
const MAX_OUTCOMES = 20_000;

/** Executions on disk. Only the replica that runs one writes it, and any replica can read it. */
export class RunStore {
  readonly #data: DataDirectory;
  /** A result never changes, and can be large. */
  readonly #outcomes = new Map<string, Outcome>();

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

  outcome(id: string): Outcome | undefined {
    const known = this.#outcomes.get(id);
    const result = known ? undefined : this.result(id);
    if (!result) return known;
    const { status, durationMs, calls } = result.report;
    const outcome = { status, durationMs, calls, endedAtMs: result.endedAtMs, failures: failureCountOf(result.report) };
    if (this.#outcomes.size >= MAX_OUTCOMES) this.#outcomes.clear();
    this.#outcomes.set(id, outcome);
    return outcome;
  }

  progress(id: string): PlanProgress | undefined {
    return readUnflushed(this.path(id, 'progress.json'));
  }

  /** The report if the run has ended, and else what there is of it. */
  liveReport(record: RunRecord): LiveReport {
    const { id, planName: name, startedAtMs } = record;
    // In this order, because the result appears before the live report goes.
    const live: LiveReport | undefined = readUnflushed(this.path(id, 'live-report.json'));
    const ended = this.result(id)?.report;
    if (ended) return ended;
    const report = live ?? { ...reportOfError({ id, name, startedAtMs }, ''), status: 'RUNNING', failures: [] };
    if (!live) report.root.running = 1;
    return { ...report, files: [...report.files, ...this.#uploads(id)] };
  }

  writeLiveReport(report: LiveReport): void {
    writeWhole(this.path(report.id, 'live-report.json'), JSON.stringify(report));
  }

  /** Both the report and the log of calls may ask for the same one. */
  saveAttachment(id: string, file: string, content: Buffer): void {
    const target = this.path(id, 'attachments', file);
    if (!fs.existsSync(target)) writeWhole(target, content);
  }

  /** An upload is found under its final name even before it is complete. Undefined if there is none. */
  openAttachment(id: string, file: string, start = 0): fs.ReadStream | undefined {
    if (!/^\w[\w.-]*$/.test(file)) return undefined;
    for (const name of [file + PARTIAL, file]) {
      try {
        return fs.createReadStream('', { fd: fs.openSync(this.path(id, 'attachments', name), 'r'), start });
      } catch (error) {
        if (!['ENOENT', 'ENAMETOOLONG'].includes(errorCode(error) ?? '')) throw error;
      }
    }
    return undefined;
  }

  writeProgress(id: string, progress: PlanProgress): void {
    writeWhole(this.path(id, 'progress.json'), JSON.stringify(progress));
  }

  /** The first result counts, so a run that was given up for dead never changes its verdict. */
  async end({ id, replicaId }: RunRecord, given: PlanReport): Promise<void> {
    const report = { ...given, files: [...given.files, ...this.#uploads(id)] };
    await writeJson(this.path(id, 'result.json'), { endedAtMs: Date.now(), report } satisfies RunResult, {
      once: true,
    });
    const leftovers = ['running', 'stop', 'force-stop'].map((folder) => this.#replicaPath(replicaId, folder, id));
    for (const file of [this.path(id, 'progress.json'), this.path(id, 'live-report.json'), ...leftovers])
      fs.rmSync(file, { force: true });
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
      for (const id of namesIn(this.#replicaPath(replicaId, 'running')).filter(isId)) {
        const record = this.record(id);
        for (const folder of [this.path(id), this.path(id, 'attachments')]) removeAsides(folder);
        if (record) await this.end(record, this.#reportOfOrphan(record));
        else await removeTree(this.path(id));
        if (record) ended.push(id);
      }
      await removeTree(this.#replicaPath(replicaId));
    }
    return ended;
  }

  /** It keeps what the run had last published. */
  #reportOfOrphan({ id, planName: name, startedAtMs }: RunRecord): PlanReport {
    const cause = 'The controller that ran this execution was killed or lost before it ended.';
    const live: LiveReport | undefined = readUnflushed(this.path(id, 'live-report.json'));
    const bare = { ...reportOfError({ id, name, startedAtMs }, cause), calls: this.progress(id)?.calls };
    if (!live) return bare;
    for (const node of nodesOf(live.root)) {
      if (node.running) node.byStatus.INTERRUPTED = (node.byStatus.INTERRUPTED ?? 0) + node.running;
      node.runs += node.running ?? 0;
      delete node.running;
    }
    return {
      ...live,
      status: bare.status,
      calls: bare.calls ?? live.calls,
      failures: [...live.failures, ...bare.failures],
    };
  }

  #uploads(id: string): AttachmentRef[] {
    // The folder may be large, and a run that was sent nothing has no ledger.
    if (!fs.existsSync(this.path(id, 'live-ledger'))) return [];
    const names = namesIn(this.path(id, 'attachments')).filter((name) => UPLOAD.test(name));
    const uploads = names.slice(0, MAX_LISTED_UPLOADS).flatMap((stored) => {
      const stats = fs.statSync(this.path(id, 'attachments', stored), { throwIfNoEntry: false });
      const isPartial = stored.endsWith(PARTIAL) || undefined;
      const file = isPartial ? stored.slice(0, -PARTIAL.length) : stored;
      return stats ? { name: file.replace(UPLOAD, ''), file, bytes: stats.size, isPartial } : [];
    });
    return uploads.sort((a, b) => a.name.localeCompare(b.name));
  }

  #replicaPath(replicaId: string, ...names: string[]): string {
    return path.join(this.#data.path('replicas', replicaId), ...names);
  }
}
