import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { locate } from '../programs.mjs';

/** Installs Compose as a plugin of the private engine's client, unless that has one. Debian 12's is too old. */
export function ensureCompose(plugin) {
  fs.mkdirSync(path.dirname(plugin), { recursive: true });
  if (spawnSync('docker', ['compose', 'version']).status === 0) return;
  const conda = ['micromamba', 'mamba', 'conda'].find(locate);
  if (!conda) {
    console.error('The container tests need `docker compose`. Install it, or micromamba, from which they get it.');
    process.exit(1);
  }
  const prefix = path.join(path.dirname(plugin), '../conda');
  console.log('The tests need docker compose. Installing.');
  execFileSync(conda, ['create', '--quiet', '--yes', '--prefix', prefix, '--channel=conda-forge', 'docker-compose'], {
    stdio: 'inherit',
  });
  fs.rmSync(plugin, { force: true });
  fs.symlinkSync(path.join(prefix, 'bin/docker-compose'), plugin);
}
