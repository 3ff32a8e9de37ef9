import { spawn } from 'node:child_process';
import { ownTrees } from './marked-processes.ts';

/**
 * Ends the trees of this process even if it is killed: a shell waits for our end of a pipe to close, and only then
 * starts `script`, the bundle of `reaper-main.ts`. Returns a function that dismisses it.
 */
export function startReaper(script: string): () => void {
  // Windows itself ends the children of a Node.js process with it.
  if (process.platform === 'win32') return () => {};
  const reaper = spawn('/bin/sh', ['-c', 'read _; exec "$@"', 'stride-reaper', process.execPath, script, ownTrees], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    cwd: '/',
  });
  // An image with no shell gets no reaper. Its container ends with the agent anyway.
  reaper.on('error', () => {});
  return () => reaper.kill('SIGKILL');
}
