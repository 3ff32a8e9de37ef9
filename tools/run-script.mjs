// Node 20 runs no TypeScript, so a script such as the benchmark is bundled first.
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { AS_MODULE } from './bundle-options.mjs';

const [script] = process.argv.splice(2, 1);
const outfile = `node_modules/.cache/stride/${path.basename(path.dirname(script))}.mjs`;
await build({
  ...AS_MODULE,
  entryPoints: [script],
  outfile,
  bundle: true,
  platform: 'node',
  external: ['esbuild', 'undici', 'playwright-core'],
});
await import(pathToFileURL(outfile).href);
