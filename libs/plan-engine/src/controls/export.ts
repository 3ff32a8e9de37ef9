import fs from 'node:fs';
import path from 'node:path';
import type { FieldsOf } from '@stride/automation-package';
import { compileJavaPattern, InputError } from '@stride/protocol';
import { portableName } from '../file-name.ts';
import type { Status } from '../status.ts';
import type { Step } from '../step.ts';
import { describe } from '../variables/evaluate.ts';
import { AttachmentValue } from '../variables/step-report.ts';

export async function runExport({ value, file, prefix, filter }: FieldsOf<'export'>, step: Step): Promise<Status> {
  if (!Array.isArray(value) || !value.every((item) => item instanceof AttachmentValue)) {
    throw new InputError('BAD_EXPORT', `'value' must be a list of attachments, but is ${describe(value)}.`, {
      hint: "Below a keyword call, write 'value: {expression: callReport.attachments}'.",
    });
  }
  if (!file) throw new InputError('BAD_EXPORT', "'file' must name the folder to export to.");
  const { exportRoot } = step.context.execution;
  // A server's files are not a package's to overwrite.
  const place = (target: string) =>
    exportRoot
      ? path.join(exportRoot, ...path.posix.resolve('/', target).split('/').filter(Boolean).map(portableName))
      : target;
  const folder = file.replaceAll('\\', '/');
  const matches = filter ? await compileJavaPattern(filter) : () => true;
  const chosen = value.map(({ attachment }) => attachment).filter(({ name }) => matches(name));

  fs.mkdirSync(place(folder), { recursive: true });
  // The name is the keyword's choice, and must not lead out of the folder.
  const targets = chosen.map(({ name, hexContent }) => {
    const target = `${folder.replace(/\/$/, '')}/${portableName(prefix + name)}`;
    fs.writeFileSync(place(target), hexContent, 'base64');
    return target;
  });
  step.details = targets.join(', ');
  return 'PASSED';
}
