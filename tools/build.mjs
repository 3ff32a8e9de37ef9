// Bundles the product into dist/. Every file lands in that one folder, so bundles find each other by name.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import { AS_MODULE, FOR_NODE } from './bundle-options.mjs';

const shared = { ...FOR_NODE, outdir: 'dist' };

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  build({
    ...shared,
    entryPoints: { stride: 'apps/cli/src/main.ts', 'local-agent': 'apps/agent/src/supervised-main.ts' },
    ...AS_MODULE,
    splitting: true,
  }),
  build({
    ...shared,
    entryPoints: {
      worker: 'libs/keyword-runtime/src/worker/start.ts',
      live: 'libs/keyword-runtime/src/live/main.ts',
      reaper: 'libs/system/src/reaper-main.ts',
    },
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
  }),
  build({
    ...shared,
    entryPoints: { 'worker-main': 'libs/keyword-runtime/src/worker/main.ts' },
    format: 'cjs',
    banner: { js: '(function(require,__dirname,importModule){' },
    footer: { js: '})' },
  }),
  build({
    ...shared,
    entryPoints: { keyword: 'libs/keyword-runtime/src/runner/runner.ts' },
    define: { 'import.meta.url': '__fileUrl' },
    banner: { js: "'use strict';const __fileUrl=require('node:url').pathToFileURL(__filename).href;" },
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
  }),
  build({
    outdir: 'dist',
    entryPoints: {
      'report-page': 'libs/web-ui/src/report/main.tsx',
      'console-page': 'libs/web-ui/src/console/main.tsx',
    },
    bundle: true,
    minify: true,
    target: ['chrome123', 'firefox124', 'safari17.5'],
    logLevel: 'warning',
  }),
]);

// V8 would leave out every function that has not run. It accepts the result only under the flags it was stored with.
setFlagsFromString('--no-lazy');
const worker = new Script(readFileSync('dist/worker-main.js', 'utf8'), { filename: 'stride:worker' });
setFlagsFromString('--lazy');
writeFileSync('dist/worker-main.bytecode', worker.createCachedData());

const types = readFileSync('libs/keyword-runtime/src/api.ts', 'utf8');
writeFileSync('dist/keyword-types.d.ts', types);
writeFileSync('dist/keyword.d.cts', `${types}\nexport declare const runner: CreateRunner;\n`);
writeFileSync(
  'dist/automation-package.schema.json',
  execFileSync(process.execPath, ['dist/stride.js', 'ap', 'schema']),
);
chmodSync('dist/stride.js', 0o755);
