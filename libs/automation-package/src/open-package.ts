import fs from 'node:fs';
import path from 'node:path';
import { describeError, InputError } from '@stride/protocol';
import type { AutomationPackage } from './automation-package.ts';
import { DESCRIPTOR_NAMES, findDescriptor, loadPackage } from './load-package.ts';

/** Unpacks a zipped package into a new directory, and loads it. Errors call the zip `shownAs`. */
export async function openZippedPackage(zip: string, directory: string, shownAs: string): Promise<AutomationPackage> {
  return loadPackage(...(await unpackPackage(zip, directory, shownAs)));
}

/** Resolves to the descriptor, and what messages call it. */
export async function unpackPackage(zip: string, directory: string, shownAs: string): Promise<[string, string]> {
  const { unzip, DEFAULT_UNZIP_LIMITS } = await import('@stride/file-transfer');
  fs.mkdirSync(directory);
  try {
    await unzip(zip, directory, { limits: DEFAULT_UNZIP_LIMITS, marksRoot: (name) => DESCRIPTOR_NAMES.includes(name) });
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw new InputError(cause.code, `${shownAs || 'The package'}: ${describeError(cause)}`, { cause });
  }
  const descriptor = descriptorIn(directory, shownAs || 'the package');
  return [descriptor, path.posix.join(shownAs, path.basename(descriptor))];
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
