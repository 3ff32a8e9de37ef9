import fs from 'node:fs';
import path from 'node:path';
import { findDescriptor, readIgnoreFile } from '@stride/automation-package';
import type { Library } from '@stride/automation-package';
import { listForZip, zipTree } from '@stride/file-transfer';
import { InputError } from '@stride/protocol';
import { isDirectory } from '@stride/system';
import type { PackageLocation } from '../package-location.ts';
import { isReportPath } from '../reports/report-requests.ts';
import { makeScratchFolder } from '../scratch-folder.ts';

/** A multipart form with the package and its library. A folder is zipped, without what `.apignore` leaves out. */
export async function packageForm({ kind, file, shownAs }: PackageLocation, library?: Library): Promise<FormData> {
  if (kind === 'descriptor' && findDescriptor(path.dirname(file)) !== file) {
    throw new InputError('NO_PACKAGE', `A controller would not read ${shownAs}.`, {
      hint: 'Name it automation-package.yaml.',
    });
  }
  const form = new FormData();
  await addArchive(form, 'file', kind === 'zip' ? file : path.dirname(file));
  if (library) await addArchive(form, 'apLibrary', library.file);
  return form;
}

async function addArchive(form: FormData, part: string, source: string): Promise<void> {
  const archive = isDirectory(source) ? await zipFolder(source) : source;
  form.set(part, await fs.openAsBlob(archive, { type: 'application/octet-stream' }), path.basename(archive));
}

async function zipFolder(root: string): Promise<string> {
  const zip = path.join(makeScratchFolder(), `${path.basename(root)}.stz`);
  const isIgnored = await readIgnoreFile(root);
  await zipTree(root, await listForZip(root, (name) => isReportPath(name) || isIgnored(name)), zip);
  return zip;
}
