import fs from 'node:fs';
import path from 'node:path';
import { readText } from '@stride/config';
import type { Member } from '@stride/file-transfer';
import { describeError, InputError } from '@stride/protocol';
import { isDirectory, isInside, timeSlicer } from '@stride/system';
import type { JavaClass } from './class-file.ts';

/** What a folder or an archive holds for Java. */
export interface ClassPath {
  /** Those that use an annotation of Step, by name. */
  annotated: JavaClass[];
  hasClasses: boolean;
  /** Whether a Java build made it, so that no other keyword needs its classes as files. */
  hasManifest: boolean;
}

/** A class that uses an annotation has its name among its texts, so the others need not be parsed. */
const MARKS = ['Lstep/handlers/javahandler/Keyword;', 'Lstep/junit/runners/annotations/Plan'];
const PACKAGE_NAME = /^(?!\d)[\w$\u0080-\uffff]+$/;
/** Far above the largest class that a compiler writes. */
const MAX_MEMBER_BYTES = 64 * 2 ** 20;

/** Finds the annotated classes of a folder or an archive. Nothing of them is run. */
export async function scanClassPath(
  source: string,
  shownAs: string,
  isIgnored: (relativePath: string) => boolean = () => false,
): Promise<ClassPath> {
  const found: ClassPath = { annotated: [], hasClasses: false, hasManifest: false };
  const breathe = timeSlicer();
  const add = async (file: string, bytes: Buffer) => {
    await breathe();
    found.hasClasses = true;
    if (!MARKS.some((mark) => bytes.includes(mark))) return;
    const { readClassFile } = await import('./class-file.ts');
    try {
      const javaClass = readClassFile(bytes);
      // Java finds a class only at the path that its name gives.
      if (file === `${javaClass.name}.class`) found.annotated.push(javaClass);
    } catch (cause) {
      const message = `${path.posix.join(shownAs, file)} is damaged: ${describeError(cause)}.`;
      throw new InputError('BAD_CLASS_FILE', message, { hint: 'Compile it again.', cause });
    }
  };
  if (isDirectory(source)) {
    for (const file of classFilesIn(source, '', isIgnored)) await add(file, fs.readFileSync(path.join(source, file)));
  } else {
    const { checkedMembers, DEFAULT_UNZIP_LIMITS, withZip } = await import('@stride/file-transfer');
    await withZip(source, async (zip) => {
      for (const member of await checkedMembers(zip, DEFAULT_UNZIP_LIMITS)) {
        found.hasManifest ||= member.name === 'META-INF/MANIFEST.MF';
        if (member.name.endsWith('.class')) await add(member.name, await contentOf(member));
      }
    }).catch((cause: unknown) => {
      if (!(cause instanceof InputError) || cause.code === 'BAD_CLASS_FILE') throw cause;
      throw new InputError(cause.code, `${shownAs || 'The package'}: ${describeError(cause)}`, { cause });
    });
  }
  found.annotated.sort((one, other) => (one.name < other.name ? -1 : 1));
  return found;
}

/** A file of a folder or an archive, if it is there. */
export async function readResource(source: string, name: string): Promise<string | undefined> {
  let text: string | undefined;
  if (isDirectory(source)) {
    const file = path.join(source, name);
    return isInside(source, file) && fs.existsSync(file) ? readText(file) : undefined;
  }
  const { withZip } = await import('@stride/file-transfer');
  await withZip(source, async (zip) => {
    for await (const member of zip.members())
      if (member.name === name) text = new TextDecoder().decode(await contentOf(member));
  });
  return text;
}

async function contentOf(member: Member): Promise<Buffer> {
  if (member.size > MAX_MEMBER_BYTES) throw new InputError('BAD_ARCHIVE', `${member.name} is larger than 64 MB.`);
  const chunks: Buffer[] = [];
  await member.read((chunk) => chunks.push(chunk));
  return Buffer.concat(chunks);
}

/** Every package is searched, so this keeps to folders that can be Java packages, and out of npm projects. */
function classFilesIn(root: string, folder: string, isIgnored: (relativePath: string) => boolean): string[] {
  const entries = readFolder(path.join(root, folder));
  if (folder && entries.some(({ name }) => name === 'package.json')) return [];
  return entries.flatMap((entry) => {
    const { name } = entry;
    const isWanted = entry.isDirectory() ? PACKAGE_NAME.test(name) && name !== 'node_modules' : name.endsWith('.class');
    if (!isWanted || isIgnored(folder + name)) return [];
    if (entry.isDirectory()) return classFilesIn(root, `${folder}${name}/`, isIgnored);
    // It may be a link that leads nowhere.
    return fs.existsSync(path.join(root, folder, name)) ? folder + name : [];
  });
}

/** A folder that may not be read, such as a database's volume, must not stop a package that does not use it. */
function readFolder(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
