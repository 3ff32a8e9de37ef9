// Bundles the product into dist/. Every file lands in that one folder, so bundles find each other by name.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import { FOR_NODE } from './bundle-options.mjs';

const script = { ...FOR_NODE, outdir: 'dist', format: 'cjs', define: { 'import.meta.url': '__fileUrl' } };
const fileUrlOf = (file) => `'use strict';const __fileUrl=require('node:url').pathToFileURL(${file}).href;`;
const STRIDE = path.resolve('dist/stride.js');

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
await Promise.all([
  build({
    ...script,
    entryPoints: { stride: 'apps/cli/src/start.ts', 'local-agent': 'apps/agent/src/supervised-start.ts' },
    banner: { js: fileUrlOf('__filename') },
  }),
  buildForBytecode('stride-main', 'apps/cli/src/main.ts', fileUrlOf("__dirname+'/'")),
  buildForBytecode('local-agent-main', 'apps/agent/src/supervised.ts', fileUrlOf("__dirname+'/'")),
  buildForBytecode('worker-main', 'libs/keyword-runtime/src/worker/main.ts'),
  build({
    ...script,
    entryPoints: {
      worker: 'libs/keyword-runtime/src/worker/start.ts',
      live: 'libs/keyword-runtime/src/live/main.ts',
      reaper: 'libs/system/src/reaper-main.ts',
    },
    outExtension: { '.js': '.cjs' },
  }),
  build({
    ...script,
    entryPoints: { keyword: 'libs/keyword-runtime/src/runner/runner.ts' },
    banner: { js: fileUrlOf('__filename') },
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
writeFileSync('dist/package.json', '{ "private": true, "type": "commonjs" }\n');
chmodSync(STRIDE, 0o755);

const types = readFileSync('libs/keyword-runtime/src/api.ts', 'utf8');
writeFileSync('dist/keyword-types.d.ts', types);
writeFileSync('dist/keyword.d.cts', `${types}\nexport declare const runner: CreateRunner;\n`);
writeFileSync('dist/automation-package.schema.json', execFileSync(process.execPath, [STRIDE, 'ap', 'schema']));
storeWorkerBytecode();
storeCommandBytecode();

/** A bundle for `loadBundle`: one function, in ASCII, that returns its exports. */
async function buildForBytecode(name, entry, prelude = '') {
  const { outputFiles } = await build({
    ...script,
    entryPoints: { [name]: entry },
    // A script that is run from bytecode has no `import()`. Inside the bundle, that only defers a module's evaluation.
    supported: { 'dynamic-import': false },
    banner: { js: `(function(require,__dirname,importModule){${prelude}var module={};` },
    footer: { js: 'return module.exports})' },
    write: false,
  });
  // esbuild leaves other characters in comments and regular expressions.
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  writeFileSync(`dist/${name}.js`, outputFiles[0].text.replace(/[\u0080-\uffff]/g, escape));
}

/** The worker is small, so all of it is stored. V8 accepts the result only under the flags it was stored with. */
function storeWorkerBytecode() {
  setFlagsFromString('--no-lazy');
  const worker = new Script(readFileSync('dist/worker-main.js', 'utf8'), { filename: 'stride:worker' });
  setFlagsFromString('--lazy');
  writeFileSync('dist/worker-main.bytecode', worker.createCachedData());
}

/** The command and its agent store their own in a first local run, but their user may be unable to write to dist/. */
function storeCommandBytecode() {
  const folder = mkdtempSync(path.join(tmpdir(), 'stride-build-'));
  // The builder's own options stay out of it.
  const env = { PATH: process.env.PATH, SystemRoot: process.env.SystemRoot, HOME: folder, USERPROFILE: folder };
  const stride = (...args) => spawnSync(process.execPath, [STRIDE, ...args], { cwd: folder, env, encoding: 'utf8' });
  stride('init', 'package');
  const { status, stdout, stderr } = stride('ap', 'execute', '--local', '-p', 'package', '--localAgentWorkDir=work');
  if (status !== 0) console.warn(`A trial run of the built command failed:\n${stdout}${stderr}`);
  rmSync(folder, { recursive: true, force: true });
}
