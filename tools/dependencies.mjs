import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';

/** Installs the workspace's dependencies if they are missing, or older than the lock file. */
export function ensureDependencies() {
  const installed = 'node_modules/.package-lock.json';
  const isCurrent =
    existsSync('node_modules/nx') &&
    existsSync(installed) &&
    statSync(installed).mtimeMs >= statSync('package-lock.json').mtimeMs;
  if (isCurrent) return;
  // Under `npm install -g`, the outer command's --global would leak into this one.
  run('npm ci --global=false --location=project --ignore-scripts --include=dev --dry-run=false --no-audit --no-fund');
}

/** Runs a command, and exits with its status if it fails. */
export function run(command, args) {
  const { status } = spawnSync(command, args ?? [], { stdio: 'inherit', shell: !args });
  if (status !== 0) process.exit(status ?? 1);
}
