import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { describeError, errorCode, InputError } from '@stride/protocol';
import { isInside } from '@stride/system';
import type { Entry, ZipFile } from 'yauzl';

export interface UnzipLimits {
  maxBytes: number;
  maxEntries: number;
  /** Where the limits can be raised. */
  hint?: string;
}

export const DEFAULT_UNZIP_LIMITS = { maxBytes: 8192 * 2 ** 20, maxEntries: 500_000 };

interface Member {
  name: string;
  entry: Entry;
}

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
  { limits, marksRoot }: { limits: UnzipLimits; marksRoot: (name: string) => boolean },
): Promise<void> {
  return withZip(file, async (zip) => {
    const members = unwrap(await readMembers(zip, file, limits), marksRoot);
    const links: { target: string; to: string; name: string }[] = [];
    const made = new Set<string>();
    const makeDirectory = (folder: string) => {
      if (!made.has(folder)) fs.mkdirSync(folder, { recursive: true });
      made.add(folder);
    };
    for (const { name, entry } of members) {
      const target = path.join(directory, name);
      const mode = entry.externalFileAttributes >>> 16;
      makeDirectory(name.endsWith('/') ? target : path.dirname(target));
      if (name.endsWith('/')) continue;
      if ((mode & 0o170000) === 0o120000 && entry.uncompressedSize < 4096) {
        let to = '';
        await readMember(zip, { name, entry }, (chunk) => (to += chunk.toString()));
        links.push({ target, to, name });
        continue;
      }
      const descriptor = fs.openSync(target, 'w', mode & 0o100 ? 0o755 : 0o644);
      await readMember(zip, { name, entry }, (chunk) => fs.writeFileSync(descriptor, chunk)).finally(() =>
        fs.closeSync(descriptor),
      );
    }
    // Links come last, so that no file is written through one. A chain can leave where no single link does.
    for (const { target, to, name } of links) {
      if (path.isAbsolute(to) || !isInside(directory, path.resolve(path.dirname(target), to))) throw leaves(name);
      fs.symlinkSync(to, target);
    }
    const realRoot = fs.realpathSync.native(directory);
    for (const { target, name } of links) {
      if (!fs.existsSync(target)) fs.rmSync(target);
      else if (!isInside(realRoot, fs.realpathSync.native(target))) throw leaves(name);
    }
  });
}

async function withZip(file: string, use: (zip: ZipFile) => Promise<void>): Promise<void> {
  const { openPromise } = (await import('yauzl')).default;
  const zip = await openPromise(file, { decodeStrings: false, autoClose: false }).catch((cause: unknown) => {
    if (errorCode(cause)) throw cause;
    throw new InputError('BAD_ARCHIVE', 'The file is not a zip archive, or is cut short.', { cause });
  });
  try {
    await use(zip);
  } catch (cause) {
    // Errors in the zip's structure have no code, and entries that clash have these.
    if (![undefined, 'EEXIST', 'EISDIR', 'ENOTDIR'].includes(errorCode(cause))) throw cause;
    throw new InputError('BAD_ARCHIVE', `The archive is damaged: ${describeError(cause)}.`, { cause });
  } finally {
    zip.close();
  }
}

async function readMembers(zip: ZipFile, file: string, { maxBytes, maxEntries, hint }: UnzipLimits): Promise<Member[]> {
  const { getFileNameLowLevel } = (await import('yauzl')).default;
  const tooLarge = (what: string) => new InputError('ARCHIVE_TOO_LARGE', `The archive ${what}.`, { hint });
  if (zip.entryCount > maxEntries) throw tooLarge(`has more than ${maxEntries} entries`);
  const members: Member[] = [];
  let bytes = 0;
  for await (const entry of zip.eachEntry()) {
    // Linux tools write UTF-8 names without setting the flag for it.
    const flags = entry.generalPurposeBitFlag | (isUtf8(entry.fileNameRaw) ? 0x800 : 0);
    const name = getFileNameLowLevel(flags, entry.fileNameRaw, entry.extraFields, false).replace(/^(\.\/)+/, '');
    if (/^([a-z]:|\/)|\0/i.test(name) || name.split('/').includes('..')) throw leaves(name);
    bytes += entry.uncompressedSize;
    if (bytes > maxBytes) throw tooLarge(`expands to more than ${maxBytes / 2 ** 20} MB`);
    // macOS adds this folder beside what the user zipped.
    if (name && !name.startsWith('__MACOSX/')) members.push({ name, entry });
  }
  // The count of entries has no checksum, and one that is too low would silently drop files.
  const start = Number(zip.readEntryCursor);
  const next = await buffer(fs.createReadStream(file, { start, end: start + 3 }));
  if (next.toString('latin1') === 'PK\x01\x02') throw new Error('it has more entries than it declares');
  return members;
}

function unwrap(members: Member[], marksRoot: (name: string) => boolean): Member[] {
  const paths = members.map(({ name }) => name.split('/', 2));
  if (paths.some(([top = '']) => marksRoot(top))) return members;
  const [root, ...rivals] = new Set(paths.filter(([, inner = '']) => marksRoot(inner)).map(([top]) => `${top}/`));
  if (root === undefined || rivals.length > 0) return members;
  return members
    .filter(({ name }) => name.startsWith(root) && name !== root)
    .map(({ name, entry }) => ({ name: name.slice(root.length), entry }));
}

async function readMember(zip: ZipFile, { name, entry }: Member, write: (chunk: Buffer) => void): Promise<void> {
  let checksum = 0;
  try {
    // No checksum covers a name, but it is stored twice.
    const { fileName } = await zip.readLocalFileHeaderPromise(entry);
    if (!fileName.equals(entry.fileNameRaw)) throw new Error('it has two different names');
    for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
      checksum = crc32(chunk, checksum);
      write(chunk);
    }
    if (checksum !== entry.crc32) throw new Error('its checksum is wrong');
  } catch (cause) {
    if (errorCode(cause)?.startsWith('E')) throw cause;
    throw new InputError('BAD_ARCHIVE', `The archive entry '${name}' is damaged: ${describeError(cause)}.`, { cause });
  }
}

function leaves(name: string): InputError {
  return new InputError('UNSAFE_ARCHIVE', `The archive entry '${name}' points outside the archive.`, {
    hint: 'Make the archive again without it.',
  });
}
