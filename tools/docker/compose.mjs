import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { installFromConda } from '../programs.mjs';

/** Installs Compose as a plugin of the private engine's client, unless that has one. Debian 12's is too old. */
export function ensureCompose(plugin) {
  fs.mkdirSync(path.dirname(plugin), { recursive: true });
  if (spawnSync('docker', ['compose', 'version']).status === 0) return;
  const program = installFromConda('docker-compose', path.join(path.dirname(plugin), '../conda'));
  fs.rmSync(plugin, { force: true });
  fs.symlinkSync(program, plugin);
}
