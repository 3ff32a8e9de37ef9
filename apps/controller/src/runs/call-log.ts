import fs from 'node:fs';
import type { CallRecord } from '@stride/plan-engine';
import { LOGS } from '@stride/protocol';
import { attachmentFile } from '@stride/reports';
import type { RunStore } from '../storage/run-store.ts';

const FLUSH_AT_CHARACTERS = 64 * 1024;

/** Stores every keyword call of a run: a line of `calls.jsonl`, and a file for each attachment. */
export class CallLog {
  readonly #store: RunStore;
  readonly #id: string;
  #pending = '';

  constructor(store: RunStore, id: string) {
    this.#store = store;
    this.#id = id;
  }

  add(step: number, status: string, { keyword, input, output, durationMs }: CallRecord): void {
    let printed: string | undefined;
    const attachments = output.attachments.flatMap(({ name, mimeType, hexContent }, index) => {
      const content = Buffer.from(hexContent, 'base64');
      // A load test whose keyword prints would otherwise make a file for every call.
      if (name === LOGS.process.name) {
        printed = content.toString();
        return [];
      }
      const file = attachmentFile(step, index, name);
      this.#store.saveAttachment(this.#id, file, content);
      return { name, mimeType, file };
    });
    const { payload, error, measures } = output;
    const line = {
      step,
      endedAtMs: Date.now(),
      keyword,
      status,
      durationMs,
      input,
      output: payload,
      error,
      measures,
      printed,
      attachments,
    };
    this.#pending += `${JSON.stringify(line)}\n`;
    if (this.#pending.length > FLUSH_AT_CHARACTERS) this.flush();
  }

  flush(): void {
    const lines = this.#pending;
    this.#pending = '';
    if (lines) fs.appendFileSync(this.#store.path(this.#id, 'calls.jsonl'), lines);
  }
}
