import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';

/** Writes the files, objects as JSON, and returns the arguments with which `p.yaml` among them is loaded. */
export function packageOf(files) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-test-'));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return [path.join(root, 'p.yaml'), 'p.yaml'];
}

export const plan = (name, ...children) => ({ name, root: { sequence: { children } } });
