import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { describeError, errorCode, StrideError } from '@stride/protocol';
import { renameOver } from '@stride/system';

/** 24 hexadecimal digits, as Step's CLI wants. They sort by time. */
export function newId(): string {
  return Date.now().toString(16).padStart(12, '0') + randomBytes(6).toString('hex');
}

export function timeOfId(id: string): number {
  return parseInt(id.slice(0, 12), 16);
}

export function isId(text: string): boolean {
  return /^[0-9a-f]{24}$/.test(text);
}

/** A name beside a file's own, under which it is written first. Listings leave such names out. */
function asideOf(file: string): string {
  return path.join(path.dirname(file), `.${randomBytes(6).toString('hex')}.tmp`);
}

/** Writes a whole file or none, and flushes it to the disk. With `once`, a file that is there already stays. */
export async function writeJson(file: string, value: unknown, { once = false } = {}): Promise<void> {
  const aside = asideOf(file);
  try {
    await fs.promises.writeFile(aside, JSON.stringify(value), { flush: true });
    if (once) await fs.promises.link(aside, file);
    else renameOver(aside, file);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  } finally {
    await fs.promises.rm(aside, { force: true });
  }
}

/** Whole or not at all, but without waiting for the disk. */
export function writeWhole(file: string, content: string | Buffer): void {
  const aside = asideOf(file);
  fs.writeFileSync(aside, content);
  renameOver(aside, file);
}

export function copyWhole(source: string, file: string): void {
  const aside = asideOf(file);
  fs.copyFileSync(source, aside);
  renameOver(aside, file);
}

/** Undefined if there is no such file. Only this program writes them, in the format that the folder declares. */
// oxlint-disable-next-line typescript/no-explicit-any -- the caller knows which record the file holds
export function readJson(file: string): any {
  try {
    return JSON.parse(fs.readFileSync(file, 'utf8'));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw new StrideError('DAMAGED_DATA', `${file} cannot be read: ${describeError(error)}.`, {
      hint: 'Restore it from a backup, or delete it.',
    });
  }
}

export function namesIn(directory: string): string[] {
  try {
    return fs.readdirSync(directory).filter((name) => !name.startsWith('.'));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return [];
    throw error;
  }
}

/** 0 if there is no such file. */
export function ageMs(file: string): number {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  return stats ? Date.now() - stats.mtimeMs : 0;
}

/** Makes an empty file, and the folder it is in. */
export function mark(file: string): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, '');
}

/** What is written without a flush may be empty after a power cut. */
// oxlint-disable-next-line typescript/no-explicit-any -- the caller knows which record the file holds
export function readUnflushed(file: string): any {
  try {
    return readJson(file);
  } catch {
    return undefined;
  }
}

/** Removes what a killed process was writing in a folder. A replica that is clearing it too just tries again. */
export function removeAsides(directory: string): void {
  for (const name of fs.existsSync(directory) ? fs.readdirSync(directory) : [])
    if (/^\.\w+\.tmp$/.test(name)) fs.rmSync(path.join(directory, name), { force: true });
}

/** For lists, in which one damaged record must not hide the others. Asking for it alone names its file. */
export function unlessDamaged<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === 'DAMAGED_DATA') return undefined;
    throw error;
  }
}
