import path from 'node:path';
import { calledKeywords, filesOf, KeywordFiles, neededKeywords, openZippedPackage } from '@stride/automation-package';
import type { AutomationPackage, KeywordFile, LocatedFile, RunnablePlan } from '@stride/automation-package';
import type { SharedFiles } from '@stride/cache';
import { cacheNameOf } from '@stride/file-transfer';
import { snapshotOf } from '@stride/grid';
import type { FileVersion } from '@stride/protocol';

/** A package as it was sent to the controller. */
export interface Uploaded {
  zip: string;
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

/** Takes a snapshot of every file that the keywords of these plans may need, and resolves to a way to look them up. */
export async function serveKeywordFiles(
  loaded: AutomationPackage,
  plans: RunnablePlan[],
  {
    stepHome,
    scratch,
    files,
    held,
  }: { stepHome: string | undefined; scratch: string; files: SharedFiles; held: Held[] },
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
  const snapshots = new Map<LocatedFile, Promise<FileVersion>>();
  const fileOf = async (file: KeywordFile) => {
    const located = await keywordFiles.locate(file);
    // Step's parts have one id for all packages, so that an agent downloads and loads them once.
    const snapshot = snapshots.get(located) ?? serve(located, file.isOfStep ? '' : loaded.name);
    snapshots.set(located, snapshot);
    return snapshot;
  };
  for (const file of calledKeywords(loaded, ...plans).flatMap(filesOf)) await fileOf(file);
  // What only a computed name reaches fails when it is called.
  for (const file of neededKeywords(loaded, ...plans).flatMap(filesOf)) await fileOf(file).catch(() => {});
  return fileOf;
}
