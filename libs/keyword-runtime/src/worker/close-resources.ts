import { deferred, settlesWithin } from '@stride/system';
import { messageOf } from './thrown.ts';

const CLOSERS = [Symbol.asyncDispose, Symbol.dispose, 'close', 'kill'];

/** Closes a session's values one at a time, the latest first. Resolves to what failed or did not finish. */
export async function closeResources(session: Map<unknown, unknown>, timeoutMs: number): Promise<string[]> {
  const entries = [...[...session].reverse(), ...Object.entries(session).reverse()];
  const deadline = Date.now() + timeoutMs;
  const errors: string[] = [];
  const seen = new Set<unknown>();
  const pending = new Map<Promise<void>, string>();
  for (const [key, value] of entries) {
    if (Object(value) !== value || seen.has(value)) continue;
    seen.add(value);
    const name = typeof key === 'string' || typeof key === 'number' ? `'${key}'` : 'a session value';
    const closed = deferred();
    pending.set(closed.promise, name);
    void close(Object(value))
      .catch((error: unknown) => errors.push(`${messageOf(error)} (closing ${name})`))
      .then(() => {
        pending.delete(closed.promise);
        closed.resolve();
      });
    // One that hangs gets half of the time left to itself; then the others are closed while it goes on.
    await settlesWithin(closed.promise, (deadline - Date.now()) / 2);
  }
  if (pending.size > 0) await settlesWithin(Promise.all(pending.keys()), deadline - Date.now());
  return [...errors, ...[...pending.values()].map((name) => `${name} did not close within ${timeoutMs}ms`)];
}

async function close(value: object): Promise<unknown> {
  for (const name of CLOSERS) {
    const closer: unknown = Reflect.get(value, name);
    if (typeof closer === 'function') return Reflect.apply(closer, value, []);
  }
  return undefined;
}
