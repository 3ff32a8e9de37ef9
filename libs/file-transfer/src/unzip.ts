import fs from 'node:fs';
import path from 'node:path';
import { InputError } from '@stride/protocol';
import { makeLink, timeSlicer } from '@stride/system';
import { linkStaysInside } from './links.ts';
import { withZip } from './zip-reader.ts';
import type { Member, ZipReader } from './zip-reader.ts';

export interface UnzipLimits {
  maxBytes: number;
  maxEntries: number;
  /** Where the limits can be raised. */
  hint?: string;
}

export const DEFAULT_UNZIP_LIMITS = { maxBytes: 8192 * 2 ** 20, maxEntries: 500_000 };

/** Throws unless the file is a complete zip, going by its directory. */
export async function checkZip(file: string): Promise<void> {
  await withZip(file, async () => {});
}

/**
 * Unpacks an archive into an existing, empty directory, checking each entry's size and checksum.
 * `marksRoot` knows the names that the wanted folder holds. If the archive's root has none of them and one top folder
 * has, that folder is unpacked instead.
 */
export function unzip(
  file: string,
  directory: string,
  {
    limits,
    marksRoot,
    skip,
  }: { limits: UnzipLimits; marksRoot: (name: string) => boolean; skip?: (name: string) => boolean },
): Promise<void> {
  return withZip(file, async (zip) => {
    const members = unwrap(await checkedMembers(zip, limits), marksRoot);
    const links: { target: string; to: string; name: string }[] = [];
    const made = new Set<string>();
    const namesByFolded = new Map<string, string>();
    const makeDirectory = (folder: string) => {
      if (!made.has(folder)) fs.mkdirSync(folder, { recursive: true });
      made.add(folder);
    };
    const breathe = timeSlicer();
    for (const member of members) {
      const { name, mode, size } = member;
      if (skip?.(name)) continue;
      await breathe();
      const target = path.join(directory, name);
      checkName(name, target, namesByFolded);
      makeDirectory(name.endsWith('/') ? target : path.dirname(target));
      if (name.endsWith('/')) continue;
      if ((mode & 0o170000) === 0o120000 && size < 4096) {
        let to = '';
        await member.read((chunk) => (to += chunk.toString()));
        links.push({ target, to, name });
        continue;
      }
      const descriptor = fs.openSync(target, 'w', mode & 0o100 ? 0o755 : 0o644);
      await member.read((chunk) => fs.writeFileSync(descriptor, chunk)).finally(() => fs.closeSync(descriptor));
    }
    // Links come last, so that nothing is written through one.
    for (const { target, to, name } of links) {
      if (!linkStaysInside(directory, target, to)) throw leaves(name);
      makeLink(to, target);
    }
  });
}

/** The entries of an archive, read from its directory. Throws if it is unsafe or beyond the limits. */
export async function checkedMembers(zip: ZipReader, { maxBytes, maxEntries, hint }: UnzipLimits): Promise<Member[]> {
  const tooLarge = (what: string) => new InputError('ARCHIVE_TOO_LARGE', `The archive ${what}.`, { hint });
  if (zip.count > maxEntries) throw tooLarge(`has more than ${maxEntries} entries`);
  const members: Member[] = [];
  const breathe = timeSlicer();
  let bytes = 0;
  for await (const member of zip.members()) {
    const name = member.name.replace(/^(\.\/)+/, '');
    if (/^([a-z]:|\/)/i.test(name) || name.includes('\0') || name.split('/').includes('..')) throw leaves(name);
    bytes += member.size;
    if (bytes > maxBytes) throw tooLarge(`expands to more than ${maxBytes / 2 ** 20} MB`);
    // macOS adds this folder beside what the user zipped.
    if (name && !name.startsWith('__MACOSX/')) members.push({ ...member, name });
    await breathe();
  }
  return members;
}

/** Refuses a name that this system would store as another file than it says. */
function checkName(name: string, target: string, namesByFolded: Map<string, string>): void {
  const unfit = (why: string) =>
    new InputError('UNFIT_NAME', `The archive entry '${name}' ${why}.`, { hint: 'Rename it, or leave it out.' });
  if (process.platform === 'win32' && /[<>:"|?*]/.test(name)) throw unfit('has a character that Windows forbids');
  if (name.endsWith('/')) return;
  const folded = name.normalize().toLowerCase();
  const twin = namesByFolded.get(folded) ?? name;
  namesByFolded.set(folded, name);
  // The disks of macOS and Windows usually ignore letter case.
  if (twin !== name && fs.existsSync(target)) throw unfit(`is the same file as '${twin}' on this disk`);
}

function unwrap(members: Member[], marksRoot: (name: string) => boolean): Member[] {
  const paths = members.map(({ name }) => name.split('/', 2));
  if (paths.some(([top = '']) => marksRoot(top))) return members;
  const [root, ...rivals] = new Set(paths.filter(([, inner = '']) => marksRoot(inner)).map(([top]) => `${top}/`));
  if (root === undefined || rivals.length > 0) return members;
  return members
    .filter(({ name }) => name.startsWith(root) && name !== root)
    .map((member) => ({ ...member, name: member.name.slice(root.length) }));
}

function leaves(name: string): InputError {
  return new InputError('UNSAFE_ARCHIVE', `The archive entry '${name}' points outside the archive.`, {
    hint: 'Make the archive again without it.',
  });
}
