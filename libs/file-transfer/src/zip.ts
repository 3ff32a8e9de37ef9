import fs from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { InputError } from '@stride/protocol';
import { isInside, listTree, OWNERS, readLink } from '@stride/system';
import type { TreeEntry } from '@stride/system';
import { linkStaysInside } from './links.ts';
import { saveStream } from './save-stream.ts';

/** What goes into the archive of a directory. A link that leads outside it is replaced by its target's content. */
export function listForZip(root: string, skip: (relativePath: string) => boolean): Promise<TreeEntry[]> {
  const follow = (relativePath: string) => {
    const link = path.join(root, relativePath);
    if (!fs.existsSync(link)) return false;
    const target = readLink(link, root);
    const [realTarget, namedTarget] = [fs.realpathSync.native(link), path.resolve(path.dirname(link), target)];
    // Below a link that was followed, the names may lead somewhere else than the link does.
    const isSame = fs.existsSync(namedTarget) && fs.realpathSync.native(namedTarget) === realTarget;
    if (isSame && linkStaysInside(root, link, target)) return false;
    if (!isInside(realTarget, fs.realpathSync(path.dirname(link)))) return true;
    throw new InputError('LINK_LOOP', `The link ${link} leads to a folder that contains it.`, {
      hint: 'Remove it, or list it in .apignore.',
    });
  };
  // A controller or agent that was started in the package keeps its data there.
  return listTree(root, { skip, follow, stopAt: OWNERS });
}

/** Writes a reproducible archive, in which equal content gives equal bytes. Resolves to their SHA-256. */
export async function zipTree(root: string, entries: readonly TreeEntry[], file: string): Promise<string> {
  const { ZipFile } = (await import('yazl')).default;
  const zip = new ZipFile();
  const output = Readable.from(zip.outputStream, { objectMode: false });
  const saved = saveStream(output, file);
  zip.on('error', (error) => output.destroy(error));
  // Zip times are local, so this is the same in every time zone.
  const fixed = { mtime: new Date(2000, 0, 1), forceDosTimestamp: true };
  try {
    for (const entry of entries) {
      const source = path.join(root, entry.path);
      if (entry.kind === 'directory') {
        zip.addEmptyDirectory(entry.path, { ...fixed, mode: 0o40755 });
      } else if (entry.kind === 'link') {
        // Only a link that leads nowhere is still listed when it points outside.
        const target = readLink(source, root);
        if (!linkStaysInside(root, source, target)) continue;
        zip.addBuffer(Buffer.from(target), entry.path, { ...fixed, mode: 0o120777 });
      } else {
        const mode = entry.mode & 0o100 ? 0o100755 : 0o100644;
        zip.addFile(source, entry.path, { ...fixed, mode, compressionLevel: 1 });
      }
    }
    zip.end();
  } catch (error) {
    zip.emit('error', error);
  }
  return saved;
}
