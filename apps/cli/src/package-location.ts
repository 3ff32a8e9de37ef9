import { existsSync } from 'node:fs';
import path from 'node:path';
import { descriptorIn } from '@stride/automation-package';
import type { Library } from '@stride/automation-package';
import { InputError } from '@stride/protocol';
import { isDirectory, isInside } from '@stride/system';
import type { Options } from './options/options.ts';

export interface PackageLocation {
  kind: 'descriptor' | 'zip';
  file: string;
  /** The path as messages give it. */
  shownAs: string;
}

/** What `--package` names: a folder, a descriptor or a zip. */
export function locatePackage(options: Options): PackageLocation {
  const given = options.text('package') ?? '.';
  const hint = 'Give a folder, a zip or a descriptor.';
  if (given.startsWith('mvn:'))
    throw new InputError('UNSUPPORTED_OPTION', 'A Maven package (mvn:) is not supported.', { hint });
  const absolute = path.resolve(given);
  if (!existsSync(absolute)) throw new InputError('NO_PACKAGE', `The package ${absolute} does not exist.`, { hint });
  const file = isDirectory(absolute) ? descriptorIn(absolute) : absolute;
  return { kind: /\.ya?ml$/i.test(file) ? 'descriptor' : 'zip', file, shownAs: shown(file) };
}

/** What `--library` names: a jar, a zip or a folder. */
export function locateLibrary(options: Options): Library | undefined {
  const given = options.text('library');
  if (!given) return undefined;
  const hint = 'Give the path of a jar, a zip or a folder.';
  const [scheme] = /^(mvn|managed):/.exec(given) ?? [];
  if (scheme) throw new InputError('UNSUPPORTED_OPTION', `A library named by ${scheme} is not supported.`, { hint });
  const file = path.resolve(given);
  if (!existsSync(file)) throw new InputError('NO_LIBRARY', `The library ${file} does not exist.`, { hint });
  return { file, shownAs: shown(file) };
}

function shown(file: string): string {
  return isInside(process.cwd(), file) ? path.relative(process.cwd(), file) : file;
}
