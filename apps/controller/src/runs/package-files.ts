import path from 'node:path';
import { calledKeywords, filesOf, KeywordFiles, neededKeywords, openZippedPackage } from '@stride/automation-package';
import type { AutomationPackage, KeywordFile, LocatedFile, RunnablePlan } from '@stride/automation-package';
import type { SharedFiles } from '@stride/cache';
import { cacheNameOf } from '@stride/file-transfer';
import { snapshotOf } from '@stride/grid';
import type { FileVersion } from '@stride/protocol';
import { isInside } from '@stride/system';

/** A package as it was sent to the controller. */
export interface Uploaded {
  zip: string;
  /** Equal for equal zips with equal libraries. */
  contentId: string;
  /** What the sender called it. */
  fileName?: string;
  library?: string | undefined;
}

/** What the runs of one launch need until the last has ended. */
export interface Held {
  release(): void;
}

export function openUploaded({ zip, fileName, library }: Uploaded, directory: string): Promise<AutomationPackage> {
  const options = { fileName, library: library ? { file: library, shownAs: 'The library' } : undefined };
  return openZippedPackage(zip, directory, '', options);
}

interface Serving {
  contentId: string;
  stepHome: string | undefined;
  scratch: string;
  files: SharedFiles;
  held: Held[];
}

const MOST_REMEMBERED = 10_000;
/** What was served for a file of a package, so that its next run need not zip it again. */
const servedBefore = new Map<string, FileVersion>();

/** Takes a snapshot of every file that the keywords of these plans may need, and resolves to a way to look them up. */
export async function serveKeywordFiles(
  loaded: AutomationPackage,
  plans: RunnablePlan[],
  { contentId, stepHome, scratch, files, held }: Serving,
): Promise<(file: KeywordFile) => Promise<FileVersion>> {
  const keywordFiles = new KeywordFiles(loaded, {
    stepHome,
    stepHomeHint: "Set stepHome in the controller's configuration to the folder of an installed Step controller.",
    stepCopies: path.join(scratch, 'step'),
    scratch,
  });
  const serve = async ({ source, skip }: LocatedFile, owner: string): Promise<FileVersion> => {
    const { fileId, write } = await snapshotOf(source, owner, skip);
    const file = await files.add(async (target) => {
      const version = await write(target);
      return { name: version, alias: cacheNameOf({ fileId, version }) };
    });
    held.push(file);
    return { fileId, version: file.name };
  };
  const serveOwn = async (located: LocatedFile, { path: given, packedAs }: KeywordFile): Promise<FileVersion> => {
    // A file outside the package may have changed.
    if (!isInside(scratch, path.resolve(loaded.root, given))) return serve(located, loaded.name);
    const key = JSON.stringify([contentId, loaded.name, given, packedAs]);
    const before = servedBefore.get(key);
    const file = before && files.pin(before.version);
    if (file) held.push(file);
    const served = file ? before : await serve(located, loaded.name);
    if (servedBefore.size >= MOST_REMEMBERED) servedBefore.clear();
    servedBefore.set(key, served);
    return served;
  };
  const snapshots = new Map<LocatedFile, Promise<FileVersion>>();
  const fileOf = async (file: KeywordFile) => {
    const located = await keywordFiles.locate(file);
    // Step's parts have one id for all packages, so that an agent downloads and loads them once.
    const snapshot = snapshots.get(located) ?? (file.isOfStep ? serve(located, '') : serveOwn(located, file));
    snapshots.set(located, snapshot);
    return snapshot;
  };
  for (const file of calledKeywords(loaded, ...plans).flatMap(filesOf)) await fileOf(file);
  // What only a computed name reaches fails when it is called.
  for (const file of neededKeywords(loaded, ...plans).flatMap(filesOf)) await fileOf(file).catch(() => {});
  return fileOf;
}
