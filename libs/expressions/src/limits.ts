import { refusal } from './errors.ts';

export const LONGEST_SOURCE = 1_000_000;
export const DEEPEST_NESTING = 200;
export const MOST_DIGITS = 5000;
const LONGEST_TEXT = 50_000_000;
const MOST_ITEMS = 5_000_000;
/** An evaluation holds up every other thread of the run, so it cannot be left to go on. */
const LONGEST_RUN_MS = 5000;
const MOST_MEGABYTES = 500;

const WORK_BETWEEN_CLOCK_READS = 2000;
let work = 0;
let deadline = 0;
let nextHeapRead = 0;
let heapLimit = 0;
const MS_BETWEEN_HEAP_READS = 10;

/** Evaluations never overlap, so they can share one clock. Most end before it is ever read. */
export function startClock(): void {
  work = deadline = heapLimit = 0;
}

/** Accounts for one turn of a loop, or for that many items or characters handled at once. */
export function spend(amount = 1): void {
  if ((work += amount) < WORK_BETWEEN_CLOCK_READS) return;
  work = 0;
  const now = performance.now();
  if (!deadline) [deadline, nextHeapRead] = [now + LONGEST_RUN_MS, now + MS_BETWEEN_HEAP_READS];
  if (now > nextHeapRead) checkHeap(now);
  if (now > deadline)
    throw refusal(`The expression was stopped after ${LONGEST_RUN_MS / 1000} s. Does a loop never end?`);
}

/** Many values that are each within their limit could still end the process. */
function checkHeap(now: number): void {
  nextHeapRead = now + MS_BETWEEN_HEAP_READS;
  const { heapUsed, external } = process.memoryUsage();
  heapLimit ||= heapUsed + external + MOST_MEGABYTES * 1e6;
  if (heapUsed + external > heapLimit)
    throw refusal(`The expression was stopped after taking ${MOST_MEGABYTES} MB of memory.`);
}

export function checkLength(length: number): void {
  if (length > LONGEST_TEXT) throw refusal(`A text may have at most ${LONGEST_TEXT} characters.`);
}

export function checkCount(count: number): void {
  if (count > MOST_ITEMS) throw refusal(`A collection may have at most ${MOST_ITEMS} items.`);
}
