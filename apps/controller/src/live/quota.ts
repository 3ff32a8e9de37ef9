import fs from 'node:fs';
import { StrideError } from '@stride/protocol';
import type { ControllerSettings } from '../settings.ts';
import { LineFollower } from '../storage/line-follower.ts';
import type { RunStore } from '../storage/run-store.ts';

/** Agents know a refusal by this start. */
const QUOTA_EXCEEDED = 'QuotaExceededException: ';

/**
 * What a run has been sent live. Each replica appends to one ledger a line for each upload and for each amount of
 * bytes, so the totals cover all of them.
 */
export class Quota {
  readonly #limits: ControllerSettings['quotas'];
  readonly #ledger: string;
  readonly #entries: LineFollower;
  #bytes = 0;
  #uploads = 0;

  constructor(limits: ControllerSettings['quotas'], store: RunStore, id: string) {
    this.#limits = limits;
    this.#ledger = store.path(id, 'live-ledger');
    this.#entries = new LineFollower(this.#ledger);
  }

  addUpload(): void {
    this.#enter('upload');
    const limit = this.#limits.maxResourcesPerExecution;
    if (this.#uploads > limit) throw exceeded(`more than ${limit} uploads in one execution`);
  }

  /** `ofUpload` is the size that one upload has with them. */
  addBytes(count: number, ofUpload = 0): void {
    const { maxBytesPerResource, maxBytesPerExecution } = this.#limits;
    if (ofUpload > maxBytesPerResource) throw exceeded(`more than ${maxBytesPerResource} bytes in one upload`);
    this.#enter(String(count));
    if (this.#bytes > maxBytesPerExecution) throw exceeded(`more than ${maxBytesPerExecution} bytes in one execution`);
  }

  #enter(line: string): void {
    fs.appendFileSync(this.#ledger, `${line}\n`);
    for (const entry of this.#entries.news()) {
      if (entry === 'upload') this.#uploads++;
      else this.#bytes += Number(entry) || 0;
    }
  }
}

function exceeded(what: string): StrideError {
  return new StrideError('QUOTA_EXCEEDED', QUOTA_EXCEEDED + what);
}
