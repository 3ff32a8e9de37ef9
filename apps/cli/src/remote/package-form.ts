import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { findDescriptor, readIgnoreFile } from '@stride/automation-package';
import { listForZip, zipTree } from '@stride/file-transfer';
import { InputError } from '@stride/protocol';
import type { PackageLocation } from '../package-location.ts';
import { isReportPath } from '../reports/report-requests.ts';

/** A multipart form whose part `file` is the package. A folder is zipped, without what `.apignore` leaves out. */
export async function packageForm({ kind, file, shownAs }: PackageLocation): Promise<FormData> {
  const form = new FormData();
  const add = async (zip: string, name: string) =>
    form.set('file', await fs.openAsBlob(zip, { type: 'application/octet-stream' }), name);
  if (kind === 'zip') return add(file, path.basename(file)).then(() => form);

  const root = path.dirname(file);
  if (findDescriptor(root) !== file) {
    throw new InputError('NO_PACKAGE', `A controller would not read ${shownAs}.`, {
      hint: 'Name it automation-package.yaml.',
    });
  }
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-upload-'));
  process.once('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));
  const zip = path.join(scratch, 'package.stz');
  const isIgnored = await readIgnoreFile(root);
  await zipTree(root, await listForZip(root, (name) => isReportPath(name) || isIgnored(name)), zip);
  await add(zip, `${path.basename(root)}.stz`);
  return form;
}
