import { text } from '@stride/config';
import type { Source } from '@stride/config';
import { isObject } from '@stride/protocol';
import type { Reading } from './reading.ts';
import { checkStrayKeys, itemsOf } from './shapes.ts';

/** The descriptor or a fragment. */
export interface PackageFile {
  source: Source;
  data: Record<string, unknown>;
  /** Whether the whole file is one plan. */
  isPlan: boolean;
}

const LIST_KEYS = ['keywords', 'plans', 'plansPlainText', 'parameters', 'schedules', 'fragments'] as const;
const KEYS = ['name', 'version', 'schemaVersion', 'attributes', ...LIST_KEYS];

/** The descriptor, and then its fragments depth first. A file that is named again is read only once. */
export function readPackageFiles(reading: Reading, descriptor: string): PackageFile[] {
  const files: PackageFile[] = [];
  const seen = new Set<string>();
  // The next to read is last.
  const pending = [descriptor];
  for (let file = pending.pop(); file !== undefined; file = pending.pop()) {
    const source = seen.has(file) ? undefined : reading.openYaml(file);
    seen.add(file);
    if (!source) continue;
    const data = file === descriptor ? source.data : (source.data ?? {});
    if (!isObject(data)) {
      const shape = file === descriptor ? "The descriptor must be a map with 'name'," : 'A fragment must be a map with';
      source.report([], `${shape} 'keywords' and 'plans'.`);
      continue;
    }
    const isPlan = 'root' in data && !LIST_KEYS.some((key) => key in data);
    files.push({ source, data, isPlan });
    if (!isPlan) checkStrayKeys(source, data, [], KEYS, () => false);
    else if (file !== descriptor) reading.note(source, ['root'], "Step reads a fragment's plans only from 'plans'.");
    for (const fragment of fragmentsOf(reading, source, data).reverse()) pending.push(fragment);
  }
  return files;
}

function fragmentsOf(reading: Reading, source: Source, data: Record<string, unknown>): string[] {
  return itemsOf(source, data.fragments, ['fragments']).flatMap(([value, at]) => {
    const written = source.check(text, value, at);
    if (written === undefined) return [];
    const found = reading.findFiles(source, at, written, 'fragment');
    if (found.length === 0 && written.includes('*')) source.warn(at, `No file matches '${written}'.`);
    return found;
  });
}
