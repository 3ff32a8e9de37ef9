import fs from 'node:fs';
import path from 'node:path';
import { InputError } from '@stride/protocol';
import { isInside, listTree, OWNERS, readLink } from '@stride/system';
import type { TreeEntry } from '@stride/system';
import { linkStaysInside } from './links.ts';
import { saveStream } from './save-stream.ts';
import { PIECE_BYTES, zipBytes } from './zip-writer.ts';
import type { NewMember } from './zip-writer.ts';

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
export function zipTree(root: string, entries: readonly TreeEntry[], file: string): Promise<string> {
  return saveStream(zipBytes(membersOf(root, entries)), file);
}

function* membersOf(root: string, entries: readonly TreeEntry[]): Generator<NewMember> {
  for (const { path: name, kind, mode, size } of entries) {
    const source = `${root}/${name}`;
    if (kind === 'directory') {
      yield { name: `${name}/`, mode: 0o40755, content: Buffer.alloc(0) };
    } else if (kind === 'link') {
      const target = readLink(source, root);
      // Only a link that leads nowhere is still listed when it points outside.
      if (linkStaysInside(root, source, target)) yield { name, mode: 0o120777, content: Buffer.from(target) };
    } else {
      const open = async () => fs.createReadStream(source, { highWaterMark: PIECE_BYTES });
      yield {
        name,
        mode: mode & 0o100 ? 0o100755 : 0o100644,
        content: size > PIECE_BYTES ? open : fs.readFileSync(source),
      };
    }
  }
}
