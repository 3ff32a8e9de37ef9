import { InputError } from '@stride/protocol';
import type { Context } from '../step.ts';

const MAX_THREADS = 100_000;

/** The number in a variable that sets a count of threads, if it is set. */
export function threadsIn(context: Context, variable: string): number | undefined {
  const value = context.scope.get(variable);
  if (value === undefined || value === '') return undefined;
  const count = Number(value);
  if (Number.isInteger(count) && count >= 1 && count <= MAX_THREADS) return count;
  throw new InputError(
    'BAD_THREAD_COUNT',
    `${variable} must be from 1 to ${MAX_THREADS}, not ${JSON.stringify(value)}.`,
  );
}

/** With `execution_threads_auto`, the outermost parallel control takes that many threads, and those inside it one. */
export function withAutoThreads(context: Context, wanted: number): { threads: number; context: Context } {
  const auto = threadsIn(context, 'execution_threads_auto');
  if (auto === undefined) return { threads: wanted, context };
  return { threads: context.hasAutoThreads ? 1 : auto, context: { ...context, hasAutoThreads: true } };
}
