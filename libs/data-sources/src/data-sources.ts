import { InputError } from '@stride/protocol';
import { Copies } from './copies.ts';
import type { Copy, CopyOptions } from './copies.ts';
import { openCsv } from './csv/open-csv.ts';
import type { DataSource, SourceSettings, Surroundings } from './data-source.ts';
import { openJson } from './json.ts';
import { openFile, openFolder, openSequence } from './simple-sources.ts';
import { sourceProblem } from './source-problem.ts';

/** The data sources of one execution. They see each other's writes, which never reach the package's own files. */
export class DataSources {
  readonly #copies: Copies;
  readonly #open = new Set<DataSource>();
  #pending: Promise<void>[] = [];

  constructor(options: CopyOptions = {}) {
    this.#copies = new Copies(options);
  }

  /** The signal ends the wait for a database. */
  async open(
    settings: SourceSettings,
    signal?: AbortSignal,
    warn: Surroundings['warn'] = () => {},
  ): Promise<DataSource> {
    // Opening JSON is its check.
    const problem = 'json' in settings ? undefined : sourceProblem(settings);
    if (problem) throw new InputError('BAD_DATA_SOURCE', problem);
    const defer = (work: Promise<void>) => {
      // Its failure is reported to whoever takes it.
      work.catch(() => {});
      this.#pending.push(work);
    };
    const opened = await openSource(settings, { copies: this.#copies, defer, signal, warn });
    const source: DataSource = {
      ...opened,
      next: () => {
        if (this.#open.has(source)) return opened.next();
        throw new InputError(
          'DATA_SOURCE_CLOSED',
          'The data source is closed, since the step that opened it has ended.',
        );
      },
      close: async () => (this.#open.delete(source) ? opened.close() : undefined),
    };
    this.#open.add(source);
    return source;
  }

  /** What expressions have started since the last call, such as a database's updates. */
  takePending(): Promise<void> | undefined {
    return this.#pending.length > 0 ? settle(this.#pending.splice(0)) : undefined;
  }

  /** The files that have been written to. */
  written(): Copy[] {
    return this.#copies.written();
  }

  async close(): Promise<void> {
    try {
      await settle([...this.#pending.splice(0), ...[...this.#open].map((source) => source.close())]);
    } finally {
      this.#copies.close();
    }
  }
}

async function openSource(settings: SourceSettings, surroundings: Surroundings): Promise<DataSource> {
  switch (settings.type) {
    case 'sequence':
      return openSequence(settings);
    case 'file': {
      const copy = surroundings.copies.of(settings);
      return openFile(copy.writes > 0 ? await copy.save() : copy.original, copy.name);
    }
    case 'folder':
      return openFolder(settings.folder);
    case 'json':
    case 'json-array':
      return openJson(settings);
    case 'csv':
      return openCsv(settings, surroundings);
    case 'excel':
      return (await import('./excel/open-excel.ts')).openExcel(settings, surroundings);
    case 'sql':
      return (await import('./sql/open-sql.ts')).openSql(settings, surroundings);
  }
}

/** Waits for all, and only then fails with the first failure. */
async function settle(work: Promise<void>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(work)) if (outcome.status === 'rejected') throw outcome.reason;
}
