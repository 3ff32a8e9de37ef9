import fs from 'node:fs';
import path from 'node:path';
import { DESCRIPTOR_NAMES } from '@stride/automation-package';
import { describeError, InputError } from '@stride/protocol';
import type { Terminal } from '@stride/reports';
import { starterFiles } from './starter-files.ts';

/** `stride init`. It writes nothing if any of its files is there already. */
export function initCommand(folder: string, terminal: Terminal): void {
  const root = path.resolve(folder);
  const name = path.basename(root).replace(/['\\]/g, '').trim() || 'my-package';
  // The types are copied in, so that the project needs no dependency on Stride to be edited.
  const files = starterFiles(name, fs.readFileSync(new URL('keyword-types.d.ts', import.meta.url), 'utf8'));
  const existing = [...new Set([...DESCRIPTOR_NAMES, ...Object.keys(files)])].filter((file) =>
    fs.existsSync(path.join(root, file)),
  );
  if (existing.length > 0) {
    throw new InputError('FILES_EXIST', `${root} already has ${existing.join(', ')}, so nothing was written.`, {
      hint: 'Name a folder that does not exist yet.',
    });
  }
  try {
    for (const [file, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
      fs.writeFileSync(path.join(root, file), content, { flag: 'wx' });
    }
  } catch (cause) {
    throw new InputError('CANNOT_WRITE', `The package cannot be written in ${root}: ${describeError(cause)}.`, {
      cause,
    });
  }
  const where = root === process.cwd() ? '' : ` in ${folder}`;
  terminal.print(
    ...Object.keys(files).map((file) => `Wrote ${path.join(folder, file)}`),
    '',
    `To run it${where}:`,
    '  stride ap execute --local',
  );
}
