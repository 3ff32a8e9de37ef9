import path from 'node:path';
import { install, isInstalled, readManifest } from '@stride/keyword-project';
import { lockDirectory, pause } from '@stride/system';

const POLL_MS = 100;

/** Test files run side by side, and two installs in one folder would break each other. So they take turns. */
export async function installInPlace(project: string): Promise<void> {
  while (!isInstalled(project, readManifest(project))) {
    const lock = await lockDirectory(path.join(project, 'node_modules', '.cache', 'stride-install'));
    if (lock.kind !== 'taken') {
      await install(project, readManifest(project), {
        env: process.env,
        timeoutMs: Infinity,
        strictLockFile: false,
      }).finally(lock.unlock);
      return;
    }
    await pause(POLL_MS);
  }
}
