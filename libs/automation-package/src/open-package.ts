import fs from 'node:fs';
import path from 'node:path';
import { describeError, InputError } from '@stride/protocol';
import type { AutomationPackage } from './automation-package.ts';
import { scanClassPath } from './java/class-path.ts';
import { DESCRIPTOR_NAMES, findDescriptor, loadPackage } from './load-package.ts';
import type { LoadOptions } from './load-package.ts';

export interface OpenOptions extends Pick<LoadOptions, 'library'> {
  /** An archive that has annotations and no descriptor is named after its file. */
  fileName?: string | undefined;
}

/** Unpacks a zipped package into a new directory, and loads it. Errors call the zip `shownAs`. */
export async function openZippedPackage(
  zip: string,
  directory: string,
  shownAs: string,
  options: OpenOptions = {},
): Promise<AutomationPackage> {
  return loadPackage(...(await unpackPackage(zip, directory, shownAs, options)));
}

/** Resolves to the descriptor, what messages call it, and what else it is loaded with. */
export async function unpackPackage(
  zip: string,
  directory: string,
  shownAs: string,
  { library, fileName = path.basename(zip) }: OpenOptions = {},
): Promise<[string, string, LoadOptions]> {
  const { unzip, DEFAULT_UNZIP_LIMITS } = await import('@stride/file-transfer');
  const classPath = await scanClassPath(zip, shownAs);
  fs.mkdirSync(directory);
  try {
    await unzip(zip, directory, {
      limits: DEFAULT_UNZIP_LIMITS,
      marksRoot: (name) => DESCRIPTOR_NAMES.includes(name),
      // The agent gets a jar whole, and its classes are tens of thousands of files.
      skip: (name) => classPath.hasManifest && name.endsWith('.class'),
    });
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw new InputError(cause.code, `${shownAs || 'The package'}: ${describeError(cause)}`, { cause });
  }
  if (classPath.annotated.length > 0 && !findDescriptor(directory)) {
    const name = fileName.replace(/['\\]/g, '_');
    fs.writeFileSync(path.join(directory, 'automation-package.yaml'), JSON.stringify({ name }));
  }
  const descriptor = descriptorIn(directory, shownAs || 'the package');
  const archive = { file: path.resolve(zip), classPath };
  return [descriptor, path.posix.join(shownAs, path.basename(descriptor)), { library, archive }];
}

export function descriptorIn(directory: string, shownAs = directory): string {
  const descriptor = findDescriptor(directory);
  if (descriptor) return descriptor;
  const otherCase = fs.readdirSync(directory).find((name) => DESCRIPTOR_NAMES.includes(name.toLowerCase()));
  throw new InputError('NO_PACKAGE', `There is no automation-package.yaml in ${shownAs}.`, {
    hint: otherCase
      ? `Rename ${otherCase} to lower case.`
      : "Point --package at a package, or write one with 'stride init'.",
  });
}
