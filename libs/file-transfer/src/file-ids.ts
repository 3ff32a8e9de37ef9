import type { FileVersion } from '@stride/protocol';
import { plainName } from './content-disposition.ts';
import type { ServedAs } from './content-disposition.ts';

const OUR_ID = /^(dir|file)-([\w.-]*)(?:~([\w.-]*))?(?:~([0-9a-f]{64}))?$/;

/**
 * Our grid's id of a file says how it is served and which package it is of, so any replica can serve any file. Its
 * version is the checksum of its bytes, unless the id ends in one.
 */
export function fileIdOf({ name, isDirectory }: ServedAs, packageName: string, sha256?: string): string {
  const parts = [plainName(name).slice(-80), plainName(packageName).slice(-40), ...(sha256 ? [sha256] : [])];
  return `${isDirectory ? 'dir' : 'file'}-${parts.join('~')}`;
}

export function headOf({ fileId, version }: FileVersion): ServedAs & { sha256: string } {
  const [, kind, name = plainName(fileId), , sha256 = version] = OUR_ID.exec(fileId) ?? [];
  return { name, isDirectory: kind === 'dir', sha256 };
}

/** The name under which a cache keeps a download. */
export function cacheNameOf({ fileId, version }: FileVersion): string {
  return JSON.stringify([fileId, version]);
}

/** What the versions of one file have in common. Step gives each deployment a new id, so there it is the name. */
export function packageOf(cacheNames: readonly string[], servedName: string | undefined): string | undefined {
  const fileId = cacheNames.map((name) => /^\["([^"]+)"/.exec(name)?.[1]).find(Boolean);
  const [, , name = servedName, packageName] = OUR_ID.exec(fileId ?? '') ?? [];
  return packageName ? `${packageName}/${name}` : name;
}
