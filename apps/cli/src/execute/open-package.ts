import fs from 'node:fs';
import path from 'node:path';
import { DESCRIPTOR_NAMES, findDescriptor, loadPackage } from '@stride/automation-package';
import type { AutomationPackage } from '@stride/automation-package';
import { describeError, InputError } from '@stride/protocol';
import { isDirectory, isInside } from '@stride/system';

/** Loads the package at `location`: a folder, a descriptor, or a zip, which is unpacked below `scratch`. */
export async function openPackage(location: string, scratch: string): Promise<AutomationPackage> {
  if (location.startsWith('mvn:')) {
    throw new InputError('UNSUPPORTED_OPTION', 'A Maven package (mvn:) is not supported.', {
      hint: 'Give a folder or a zip.',
    });
  }
  const absolute = path.resolve(location);
  if (!fs.existsSync(absolute)) {
    throw new InputError('NO_PACKAGE', `The package ${absolute} does not exist.`, {
      hint: 'Give a folder, a zip or a descriptor.',
    });
  }
  if (isDirectory(absolute) || /\.ya?ml$/i.test(absolute)) {
    const descriptor = isDirectory(absolute) ? descriptorIn(absolute, absolute) : absolute;
    return loadPackage(descriptor, shown(descriptor));
  }

  const { unzip, DEFAULT_UNZIP_LIMITS } = await import('@stride/file-transfer');
  const directory = path.join(scratch, 'package');
  fs.mkdirSync(directory);
  try {
    await unzip(absolute, directory, {
      limits: DEFAULT_UNZIP_LIMITS,
      marksRoot: (name) => DESCRIPTOR_NAMES.includes(name),
    });
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw new InputError(cause.code, `${shown(absolute)}: ${describeError(cause)}`, { cause });
  }
  const descriptor = descriptorIn(directory, absolute);
  return loadPackage(descriptor, `${shown(absolute)}/${path.basename(descriptor)}`);
}

function descriptorIn(directory: string, shownAs: string): string {
  const descriptor = findDescriptor(directory);
  if (descriptor) return descriptor;
  const otherCase = fs.readdirSync(directory).find((name) => DESCRIPTOR_NAMES.includes(name.toLowerCase()));
  throw new InputError('NO_PACKAGE', `There is no automation-package.yaml in ${shownAs}.`, {
    hint: otherCase
      ? `Rename ${otherCase} to lower case.`
      : "Point --package at a package, or write one with 'stride init'.",
  });
}

function shown(file: string): string {
  return isInside(process.cwd(), file) ? path.relative(process.cwd(), file) : file;
}
