import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** A temporary folder that goes when the command exits. */
export function makeScratchFolder(): string {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-'));
  process.once('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}
