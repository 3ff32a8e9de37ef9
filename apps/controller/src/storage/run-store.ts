import fs from 'node:fs';
import { errorCode } from '@stride/protocol';
import { failureCountOf, reportOfError } from '@stride/reports';
import type { AttachmentRef, LiveReport, PlanProgress, PlanReport } from '@stride/reports';
import { removeTree, renameOver } from '@stride/system';
import type { DataDirectory } from './data-directory.ts';
import { ageMs, copyWhole, isId, mark, namesIn, readJson, readUnflushed, writeJson, writeWhole } from './files.ts';
import { folderView } from './folder-view.ts';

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
const REMOVED = '.removed-';
const UPLOAD = /^upload-[0-9a-f]+-/;
const MAX_LISTED_UPLOADS = 1_000;
const MANY_RUNS = 1_000;
/** A listing of more serves for this many times as long as it took. */
const REUSE = 50;
const MAX_LIST_AGE_MS = 3_000;
const MAX_OUTCOMES = 20_000;

/** Executions on disk. Only the replica that runs one writes it, and any replica can read it. */
export class RunStore {
  readonly #data: DataDirectory;
  readonly #readIds: () => readonly string[];
  #listed: { ids: readonly string[]; untilMs: number } = { ids: [], untilMs: 0 };
  /** A result never changes, and can be large. */
  readonly #outcomes = new Map<string, Outcome>();

  constructor(data: DataDirectory) {
    this.#data = data;
    this.#readIds = folderView(data.path('executions'), (names) => names.sort().reverse());
  }

  path(id: string, ...names: string[]): string {
    return this.#data.path('executions', id, ...names);
  }

  async create(record: RunRecord): Promise<void> {
    // First, so that no kill leaves a run that nobody will ever end.
    mark(this.#data.replicaPath(record.replicaId, 'running', record.id));
    fs.mkdirSync(this.path(record.id, 'attachments'), { recursive: true });
    const { ids } = this.#listed;
    const place = ids.findIndex((id) => id < record.id);
    this.#listed.ids = ids.toSpliced(place < 0 ? ids.length : place, 0, record.id);
    await writeJson(this.path(record.id, 'run.json'), record);
  }

  record(id: string): RunRecord | undefined {
    return isId(id) ? readJson(this.path(id, 'run.json')) : undefined;
  }

  /** The newest first. Among very many, those of other replicas may come a moment late. */
  ids(): readonly string[] {
    const startMs = performance.now();
    if (startMs >= this.#listed.untilMs || this.#listed.ids.length < MANY_RUNS) {
      const ids = this.#readIds();
      this.#listed = { ids, untilMs: startMs + Math.min(REUSE * (performance.now() - startMs), MAX_LIST_AGE_MS) };
    }
    return this.#listed.ids;
  }

  hasEnded(id: string): boolean {
    return fs.existsSync(this.path(id, 'result.json'));
  }

  /** 0 while it runs. */
  endedAgoMs(id: string): number {
    return ageMs(this.path(id, 'result.json'));
  }

  /** It is out of sight at once, so nobody ever finds a part of it. */
  async remove(id: string): Promise<void> {
    try {
      renameOver(this.path(id), this.path(REMOVED + id));
    } catch (error) {
      // Another replica was first.
      if (errorCode(error) !== 'ENOENT') throw error;
    }
    this.#listed.untilMs = 0;
    await removeTree(this.path(REMOVED + id));
  }

  /** Finishes the removals that a kill cut short. */
  async tidy(): Promise<void> {
    for (const name of await fs.promises.readdir(this.#data.path('executions')))
      if (name.startsWith(REMOVED)) await removeTree(this.path(name));
  }

  /** The parts of the log of `calls`, `measures` or `metrics`. */
  logFiles(id: string, log: string): string[] {
    const names = namesIn(this.path(id)).filter((name) => name.startsWith(log) && name.endsWith('.jsonl'));
    return names.map((name) => this.path(id, name));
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

  /** A file that a plan goes on writing is saved again and again. */
  saveFile(id: string, file: string, source: string): void {
    copyWhole(source, this.path(id, 'attachments', file));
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
    const leftovers = ['running', 'stop', 'force-stop'].map((folder) => this.#data.replicaPath(replicaId, folder, id));
    for (const file of [this.path(id, 'progress.json'), this.path(id, 'live-report.json'), ...leftovers])
      fs.rmSync(file, { force: true });
  }

  askToStop({ id, replicaId }: RunRecord, level: StopLevel): void {
    if (!this.hasEnded(id)) mark(this.#data.replicaPath(replicaId, level, id));
  }

  isStopping({ id, replicaId }: RunRecord, level: StopLevel): boolean {
    return fs.existsSync(this.#data.replicaPath(replicaId, level, id));
  }

  /** This replica's runs that someone has asked to stop. */
  askedToStop(level: StopLevel): string[] {
    return namesIn(this.#data.replicaPath(this.#data.replicaId, level));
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
}
