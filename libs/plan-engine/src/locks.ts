import { InputError } from '@stride/protocol';
import type { Waits } from './waits.ts';

/** One line of steps that run in order. It cannot go on before the threads that it started have ended. */
export class Thread {
  readonly parent: Thread | undefined;
  /** The locks that it, or threads below it, wait for, with the number of those that do. */
  awaited: Map<Lock, number> | undefined;

  constructor(parent?: Thread) {
    this.parent = parent;
  }
}

interface Lock {
  owner: Thread;
  /** In the order of their coming. */
  queue: Map<Thread, () => void>;
  /** Stays at the head of the queue, which a new iterator would have to seek past all that have left. */
  turns?: Iterator<[Thread, () => void], undefined>;
}

/** First-come, re-entrant locks. */
export class Locks {
  readonly #held = new Map<unknown, Lock>();

  /** Resolves to what `body` gives, or to undefined if the wait was ended. Fails where it would wait for ever. */
  async holding<Result>(
    key: unknown,
    thread: Thread,
    waits: Waits,
    body: () => Promise<Result>,
  ): Promise<Result | undefined> {
    const taken = this.#held.get(key);
    if (taken?.owner === thread) return body();
    const lock: Lock = taken ?? { owner: thread, queue: new Map() };
    this.#held.set(key, lock);
    if (taken) await waitFor(lock, thread, waits);
    if (lock.owner !== thread) return undefined;
    try {
      return await body();
    } finally {
      const next = (lock.turns ??= lock.queue.entries()).next().value;
      if (next) lock.owner = next[0];
      else this.#held.delete(key);
      next?.[1]();
    }
  }
}

function waitFor(lock: Lock, thread: Thread, waits: Waits): Promise<void> | undefined {
  const line: Thread[] = [];
  for (let one: Thread | undefined = thread; one; one = one.parent) line.push(one);
  const blockers = new Set([lock.owner]);
  for (const blocker of blockers) {
    if (line.includes(blocker)) {
      throw new InputError('LOCK_DEADLOCK', 'This lock can never be had: its holder is waiting for this thread.', {
        hint: 'Take locks in one order, and not again from parallel steps inside them.',
      });
    }
    for (const awaited of blocker.awaited?.keys() ?? []) blockers.add(awaited.owner);
  }
  const count = (change: number) => {
    for (const one of line) {
      const waiting = ((one.awaited ??= new Map()).get(lock) ?? 0) + change;
      if (waiting > 0) one.awaited.set(lock, waiting);
      else one.awaited.delete(lock);
    }
  };
  return waits.until((wake) => {
    lock.queue.set(thread, wake);
    count(1);
    return () => {
      lock.queue.delete(thread);
      count(-1);
    };
  });
}
