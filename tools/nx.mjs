// Runs Nx, first installing what a fresh clone lacks.
import { createRequire } from 'node:module';
import path from 'node:path';
import { ensureDependencies, run } from './dependencies.mjs';

ensureDependencies();
const require = createRequire(import.meta.url);
const manifest = require.resolve('nx/package.json');
run(process.execPath, [path.resolve(manifest, '..', require(manifest).bin.nx), ...process.argv.slice(2)]);
