import { MAX_THREADS } from '@stride/automation-package';
import { InputError } from '@stride/protocol';
import { copyOf } from '../context.ts';
import type { Context } from '../context.ts';
import { Thread } from '../locks.ts';
import { shown } from '../variables/protected.ts';

/** The number in a variable that sets a count of threads, if it is set. */
export function threadsIn(context: Context, variable: string): number | undefined {
  const text = shown(context.scope.get(variable) ?? '');
  if (text === '') return undefined;
  const count = Number(text);
  if (Number.isInteger(count) && count >= 1 && count <= MAX_THREADS) return count;
  throw new InputError('BAD_THREAD_COUNT', `${variable} must be from 1 to ${MAX_THREADS}, not "${text}".`);
}

/** With `execution_threads_auto`, the outermost parallel control takes that many threads, and those inside it one. */
export function withAutoThreads(context: Context, wanted: number): { threads: number; context: Context } {
  const auto = threadsIn(context, 'execution_threads_auto');
  if (auto === undefined) return { threads: wanted, context };
  return { threads: context.hasAutoThreads ? 1 : auto, context: copyOf(context, { hasAutoThreads: true }) };
}

/** Runs `work` on that many threads, and waits for all of them even if one throws. One thread is the caller's own. */
export async function onThreads(
  count: number,
  context: Context,
  work: (context: Context, index: number) => Promise<void>,
): Promise<void> {
  if (count <= 1) return work(context, 0);
  const results = await Promise.allSettled(
    Array.from({ length: count }, (_, index) => work(copyOf(context, { thread: new Thread(context.thread) }), index)),
  );
  const failed = results.find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
