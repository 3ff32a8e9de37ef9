import fs from 'node:fs';
import path from 'node:path';
import { InputError } from '@stride/protocol';
import { isDirectory } from '@stride/system';
import type { KeywordFile } from './keyword.ts';
import type { PackageFiles } from './reading/package-files.ts';

/** A file or folder on this machine, and what of a folder is left out. */
export interface LocatedFile {
  source: string;
  skip: (relativePath: string) => boolean;
}

export interface FilePlaces {
  /** The Step installation that the user named. */
  stepHome: string | undefined;
  /** How to name one. */
  stepHomeHint: string;
  /** For what is copied out of it, which later runs can use again. */
  stepCopies: string;
  scratch: string;
}

/** Finds the files that the keywords of a package name, and makes those that exist in no other form yet. */
export class KeywordFiles {
  readonly #files: PackageFiles;
  readonly #places: FilePlaces;
  readonly #located = new Map<string, Promise<LocatedFile>>();

  constructor(files: PackageFiles, places: FilePlaces) {
    this.#files = files;
    this.#places = places;
  }

  /** Equal files give the same promise. */
  locate(file: KeywordFile): Promise<LocatedFile> {
    const key = JSON.stringify([file.path, file.packedAs, file.isOfStep]);
    let located = this.#located.get(key);
    if (!located) this.#located.set(key, (located = this.#locate(file)));
    return located;
  }

  async #locate({ path: given, packedAs, isOfStep }: KeywordFile): Promise<LocatedFile> {
    if (isOfStep) return { source: await this.#inStep(given), skip: () => false };
    const { root, isIgnored } = this.#files;
    const source = path.resolve(root, given);
    const skip = (file: string) => !path.isAbsolute(given) && isIgnored(path.posix.join(given, file));
    if (!packedAs || (!isDirectory(source) && path.extname(source) === path.extname(packedAs))) return { source, skip };
    const packed = path.join(this.#places.scratch, packedAs);
    const { listForZip, zipTree } = await import('@stride/file-transfer');
    if (isDirectory(source)) await zipTree(source, await listForZip(source, skip), packed);
    else await fs.promises.copyFile(source, packed, fs.constants.COPYFILE_FICLONE);
    return { source: packed, skip };
  }

  async #inStep(wanted: string): Promise<string> {
    const { stepHome, stepHomeHint: hint, stepCopies } = this.#places;
    if (!stepHome) {
      const message = "Java and script keywords need handlers that ship with Step's controller, and not with Stride.";
      throw new InputError('NO_STEP_HOME', message, { hint });
    }
    const { locateInStep } = await import('./java/step-installation.ts');
    return locateInStep(path.resolve(stepHome), wanted, stepCopies);
  }
}
