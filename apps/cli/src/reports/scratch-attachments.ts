import fs from 'node:fs';
import path from 'node:path';
import type { Making } from '@stride/reports';

/** Holds the attachments of a local run on disk until its reports are written. */
export class ScratchAttachments {
  readonly #directory: string;
  #problem: unknown;

  constructor(scratch: string) {
    this.#directory = scratch;
  }

  /** A full disk does not stop the plan. It fails the reports that need the file. */
  saverFor(executionId: string): (file: string, content: Buffer) => void {
    return (file, content) => {
      try {
        fs.writeFileSync(this.#pathOf(executionId, file), content);
      } catch (error) {
        this.#problem ??= error;
      }
    };
  }

  readonly open: Making['open'] = async (executionId, { file }) => {
    if (this.#problem) throw this.#problem;
    return fs.createReadStream(this.#pathOf(executionId, file));
  };

  #pathOf(executionId: string, file: string): string {
    return path.join(this.#directory, `${executionId}-${file}`);
  }
}
