import { changedMs } from '@stride/system';
import { namesIn } from './files.ts';

/** A second change within one tick of a disk's clock leaves the folder's time as it was. */
const SETTLED_AFTER_MS = 2_000;

/** Returns a function that gives what `read` makes of a folder's names, and reads again only after they have changed. */
export function folderView<View>(folder: string, read: (names: string[]) => View): () => View {
  let seen = { changedMs: NaN, sinceMs: 0 };
  let settled: { view: View } | undefined;
  return () => {
    const now = { changedMs: changedMs(folder), sinceMs: performance.now() };
    if (now.changedMs !== seen.changedMs) [seen, settled] = [now, undefined];
    if (settled) return settled.view;
    const view = read(namesIn(folder));
    if (now.sinceMs - seen.sinceMs > SETTLED_AFTER_MS) settled = { view };
    return view;
  };
}
