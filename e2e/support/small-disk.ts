import { spawnSync } from 'node:child_process';
import fs from 'node:fs';

const UNSHARE = ['unshare', '--user', '--map-root-user', '--mount'];

export const canMount = Boolean(process.env.CI) || spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0;
if (!canMount) console.warn('The full-disk tests need Linux with user namespaces. They are skipped, except in CI.');

/** What to put before a command, so that it alone sees a real file system of 8 MB at `folder`. */
export function withSmallDisk(folder) {
  fs.mkdirSync(folder, { recursive: true });
  return [...UNSHARE, 'sh', '-c', 'mount -t tmpfs -o size=8m none "$0" && exec "$@"', folder];
}
