import { plainName } from '@stride/file-transfer';
import type { CallRecord } from '@stride/plan-engine';
import { LOGS, readLogs } from '@stride/protocol';
import type { Attachment, JsonObject } from '@stride/protocol';
import type { AttachmentRef, CallSample, StepSample } from '../plan-report.ts';
import { clip } from './text.ts';

export type SaveAttachment = (file: string, content: Buffer) => void;

const MAX_TEXT = 32_768;
const MAX_TEXT_WHEN_FULL = 400;
/** What a sample takes besides its texts. */
const OVERHEAD = 200;
const MAX_ATTACHMENTS_PER_CALL = 1_000;
const LOG_NAMES: string[] = Object.values(LOGS).map(({ name }) => name);

/** Copies what a report keeps of steps. Once its room is used up, it keeps only the outline of each text. */
export class Sampler {
  readonly #save: SaveAttachment | undefined;
  readonly #size: number;
  #room: number;

  constructor(characters: number, save: SaveAttachment | undefined) {
    this.#size = this.#room = characters;
    this.#save = save;
  }

  /** The other half is for what must be kept, so that a long loop cannot crowd out the steps after it. */
  get hasRoomToSpare(): boolean {
    return this.#room > this.#size / 2;
  }

  text(text: string): string;
  text(text: string | undefined): string | undefined;
  text(text: string | undefined): string | undefined {
    const kept = text && clip(text, this.#room <= 0 ? MAX_TEXT_WHEN_FULL : MAX_TEXT);
    this.#room -= kept?.length ?? 0;
    return kept;
  }

  place(names: string[]): string[] {
    const kept = names.map((name) => clip(name, MAX_TEXT_WHEN_FULL));
    this.#room -= kept.reduce((sum, name) => sum + name.length, OVERHEAD);
    return kept;
  }

  /** For a sample that has left the report. */
  giveBack(sample: StepSample): void {
    this.#room = Math.min(this.#room + JSON.stringify(sample).length + OVERHEAD, this.#size);
  }

  /** `step` is that of the `callKeyword`. */
  call({ keyword, input, output: { payload, attachments } }: CallRecord, step: number): CallSample {
    const clippedLogs: string[] = [];
    const log = (kind: keyof typeof LOGS) => {
      const whole = readLogs(attachments, kind).join('\n');
      const kept = this.text(whole);
      if (kept !== whole) clippedLogs.push(LOGS[kind].name);
      return kept || undefined;
    };
    const logs = { stack: log('exception'), install: log('install'), printed: log('process') };
    // A log is a file only if the report does not hold all of it.
    const files = attachments
      .slice(0, MAX_ATTACHMENTS_PER_CALL)
      .flatMap((one, index) => (isLog(one) && !clippedLogs.includes(one.name) ? [] : this.#file(one, step, index)));
    return { keyword, input: this.#json(input), output: payload && this.#json(payload), ...logs, attachments: files };
  }

  #json(value: JsonObject): JsonObject | string {
    const whole = JSON.stringify(value);
    const kept = this.text(whole);
    // A copy, since a plan may change the object later.
    return kept === whole ? JSON.parse(whole) : kept;
  }

  #file({ name, hexContent }: Attachment, step: number, index: number): AttachmentRef {
    const file = attachmentFile(step, index, name);
    this.#save?.(file, Buffer.from(hexContent, 'base64'));
    this.#room -= OVERHEAD;
    return { name: clip(name, MAX_TEXT_WHEN_FULL), file, bytes: Buffer.byteLength(hexContent, 'base64') };
  }
}

/** Whether the agent attached it by itself. */
export function isLog({ name }: Attachment): boolean {
  return LOG_NAMES.includes(name);
}

/** The name under which an attachment of a call is stored. */
export function attachmentFile(step: number, index: number, name: string): string {
  return `${step}-${index}-${plainName(name).slice(-100)}`;
}
