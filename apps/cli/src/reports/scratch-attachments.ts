import fs from 'node:fs';
import path from 'node:path';
import { writtenPaths } from '@stride/reports';
import type { Making, SummaryOptions } from '@stride/reports';
import { renameOver } from '@stride/system';
import type { ReportRequests } from './report-requests.ts';

/** Holds the attachments of a local run on disk until its reports are written. */
export class ScratchAttachments {
  readonly #directory: string;
  readonly #problems = new Map<string, unknown>();
  #writtenPath: ReturnType<typeof writtenPaths> | undefined;

  constructor(scratch: string) {
    this.#directory = scratch;
  }

  optionsFor(id: string, { hasAttachments, directory, stamp }: ReportRequests): SummaryOptions {
    // A full disk does not stop the plan. It fails the reports that need the file.
    const keep = (file: string, write: (target: string) => void) => {
      try {
        write(this.#pathOf(id, file));
        this.#problems.delete(this.#pathOf(id, file));
      } catch (error) {
        this.#problems.set(this.#pathOf(id, file), error);
      }
    };
    return {
      id,
      saveAttachment: hasAttachments
        ? (file, content) => keep(file, (target) => fs.writeFileSync(target, content))
        : undefined,
      saveFile: (file, source, { planName, name }) =>
        keep(file, (target) => {
          fs.copyFileSync(source, target);
          // At once, since a run that is killed writes no report.
          replaceFile(path.join(directory, (this.#writtenPath ??= writtenPaths(stamp))(id, planName, name)), source);
        }),
    };
  }

  readonly open: Making['open'] = async (executionId, { file }) => {
    const stored = this.#pathOf(executionId, file);
    if (this.#problems.has(stored)) throw this.#problems.get(stored);
    return fs.createReadStream(stored);
  };

  #pathOf(executionId: string, file: string): string {
    return path.join(this.#directory, `${executionId}-${file}`);
  }
}

function replaceFile(file: string, source: string): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.copyFileSync(source, `${file}.partial`);
  renameOver(`${file}.partial`, file);
}
