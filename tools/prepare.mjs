// npm's `prepare` step: it builds dist/ for `npm pack`, and for an install from git.
import { cpSync, existsSync, lstatSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';
import { ensureDependencies } from './dependencies.mjs';

if (!existsSync('node_modules/esbuild')) ensureDependencies();
await import('./build.mjs');
repairGlobalFolder();

/**
 * For `npm install -g git+...`, npm runs an inner install in a temporary clone. That one is global too, and leaves the
 * global package folder as a link to the clone, which is about to be deleted. The outer install needs its real
 * folder back, with the one dependency that it may have unpacked there already.
 */
function repairGlobalFolder() {
  const prefix = process.env.npm_config_global_prefix;
  if (!process.env._PACOTE_NO_PREPARE_ || !prefix) return;
  const folder = path.join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'stride-grid');
  if (!existsSync(folder) || !lstatSync(folder).isSymbolicLink() || realpathSync(folder) !== realpathSync('.')) return;
  unlinkSync(folder);
  for (const name of ['node_modules/esbuild', 'node_modules/@esbuild']) {
    cpSync(name, path.join(folder, name), { recursive: true });
  }
}
