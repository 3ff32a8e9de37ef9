import { plainName } from '@stride/file-transfer';
import type { ServedAs } from '@stride/file-transfer';

/** A file's id says how it is served, and its version which bytes it has, so any replica can serve any file. */
export function fileIdOf({ name, isDirectory }: ServedAs): string {
  return `${isDirectory ? 'dir' : 'file'}-${plainName(name).slice(-150)}`;
}

export function servedAsOf(fileId: string): ServedAs {
  return { name: fileId.slice(fileId.indexOf('-') + 1), isDirectory: fileId.startsWith('dir-') };
}
