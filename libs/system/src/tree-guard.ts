import fs from 'node:fs';
import { fingerprint, listTree } from './file-tree.ts';
import type { TreeEntry } from './file-tree.ts';
import { nextTurn } from './time.ts';

/**
 * Tells whether anything in a tree was changed since it was listed.
 *
 * Linux queues a change event before the writing call returns, so there silence proves that nothing changed, and
 * the check costs nothing. Elsewhere, or when the kernel has no watches left, the tree is listed again.
 */
export class TreeGuard {
  readonly #root: string;
  readonly #fingerprint: string;
  #watchers: fs.FSWatcher[] = [];
  #changed = false;

  constructor(root: string, entries: readonly TreeEntry[]) {
    this.#root = root;
    this.#fingerprint = fingerprint(entries);
    if (process.platform !== 'linux') return;
    try {
      this.#watch(root);
      for (const entry of entries) if (entry.kind === 'directory') this.#watch(`${root}/${entry.path}`);
    } catch {
      this.close();
    }
  }

  /** What is known without looking again. */
  get sawChange(): boolean {
    return this.#changed;
  }

  async changed(): Promise<boolean> {
    if (this.#watchers.length > 0) {
      // A turn that is under way may have polled for events before the change; the next one has not.
      await nextTurn();
      await nextTurn();
    } else if (!this.#changed) {
      const now = await listTree(this.#root).then(fingerprint, () => 'unreadable');
      this.#changed ||= now !== this.#fingerprint;
    }
    return this.#changed;
  }

  close(): void {
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers = [];
  }

  #watch(directory: string): void {
    const onChange = () => {
      this.#changed = true;
      this.close();
    };
    this.#watchers.push(fs.watch(directory, { persistent: false }, onChange).on('error', onChange));
  }
}
