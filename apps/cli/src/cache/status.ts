import { oneLine } from '@stride/reports';
import type { Terminal } from '@stride/reports';
import { formatTable } from '../table.ts';
import { formatAmount, MB, measureCaches } from './measure.ts';
import type { CacheGroup, CacheStatus } from './measure.ts';

const MOST_SHOWN = 30;

/** `stride cache status`. */
export function showCacheStatus(folder: string, isJson: boolean, terminal: Terminal): void {
  const caches = measureCaches(folder);
  if (isJson) terminal.print(JSON.stringify({ caches }, null, 2));
  else terminal.print(caches.map((cache) => describe(cache, terminal).join('\n')).join('\n\n'));
}

function describe(cache: CacheStatus, terminal: Terminal): string[] {
  const { directory, bytes, entries, freeBytes, packages, prepared, measured } = cache;
  const title = `${directory}: ${inMb(bytes)} in ${formatAmount(entries)} ${entries === 1 ? 'entry' : 'entries'}, and ${inMb(freeBytes)} free on its disk`;
  if (entries === 0) return [title];
  const tableOf = (header: string[], groups: CacheGroup[]) =>
    groups.length === 0 ? [] : ['', ...formatTable([...header, 'SIZE', 'LAST USED'], groups.map(rowOf), terminal)];
  return [
    title,
    ...tableOf(['PACKAGE', 'VERSIONS'], packages.slice(0, MOST_SHOWN)),
    ...(packages.length > MOST_SHOWN
      ? [`... and ${formatAmount(packages.length - MOST_SHOWN)} smaller ones, which --json lists.`]
      : []),
    ...tableOf(['MADE FROM THEM', 'ENTRIES'], prepared),
    '',
    `Measured: P = ${formatAmount(measured.packages)}, S = ${formatAmount(measured.sizeMb)} MB, V = ${formatAmount(measured.versions)}`,
  ];
}

function rowOf({ name, entries, bytes, lastUsedMs }: CacheGroup): string[] {
  const minutes = Math.max(0, Math.floor((Date.now() - lastUsedMs) / 60_000));
  return [
    oneLine(name),
    formatAmount(entries),
    inMb(bytes),
    minutes < 120 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`,
  ];
}

function inMb(bytes: number): string {
  return `${formatAmount(bytes / MB)} MB`;
}
