// Names, links and renames, which Windows treats in its own way.
import fs from 'node:fs';
import path from 'node:path';
import { errorCode } from '@stride/protocol';

const RENAME_TRIES = 50;
const RENAME_RETRY_MS = 10;

/** Windows refuses a rename while a reader or a virus scanner has either file open, which is seldom for long. */
export function renameOver(from: string, to: string): void {
  for (let tries = 1; ; tries++) {
    try {
      return fs.renameSync(from, to);
    } catch (error) {
      const mayPass = process.platform === 'win32' && ['EPERM', 'EACCES', 'EBUSY'].includes(errorCode(error) ?? '');
      if (!mayPass || tries === RENAME_TRIES) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_RETRY_MS);
    }
  }
}

/** For a file that is named by its content, so one that Windows will not replace just now is as good. */
export function renameOverSame(from: string, to: string): void {
  if (process.platform === 'win32' && fs.existsSync(to)) fs.rmSync(from);
  else renameOver(from, to);
}

/**
 * Make links after what they lead to. On Windows a link takes a privilege, so a folder gets a junction and a file
 * a copy.
 */
export function makeLink(target: string, link: string): void {
  if (process.platform !== 'win32') return fs.symlinkSync(target, link);
  const resolved = path.resolve(path.dirname(link), target);
  if (fs.statSync(resolved, { throwIfNoEntry: false })?.isFile()) fs.copyFileSync(resolved, link);
  else fs.symlinkSync(resolved, link, 'junction');
}

/** A link's target, with `/` between names. A junction is always absolute, so one within `root` is made relative. */
export function readLink(link: string, root: string): string {
  const target = fs.readlinkSync(link);
  if (process.platform !== 'win32') return target;
  const isOwn = path.isAbsolute(target) && isInside(root, target);
  return (isOwn ? path.relative(path.dirname(link), target) : target).replaceAll('\\', '/');
}

/** Whether `target` is `directory` or lies below it, going by the names alone. */
export function isInside(directory: string, target: string): boolean {
  const relative = path.relative(directory, target);
  return relative !== '..' && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}
