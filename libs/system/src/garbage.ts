import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_BYTES = 8 * 2 ** 20;

let collect: ((options: { type: 'minor' }) => void) | undefined;
let bytesSince = 0;

/** Counts buffers that are used once. V8 does not, and lets a fast download pile up some 70 MB of them. */
export function noteGarbage(bytes: number): void {
  if ((bytesSince += bytes) < COLLECT_EVERY_BYTES) return;
  bytesSince = 0;
  if (!collect) setFlagsFromString('--expose-gc');
  (collect ??= runInNewContext('gc'))?.({ type: 'minor' });
}
