// Node 20 runs no TypeScript, so the benchmark is bundled first.
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const outfile = 'node_modules/.cache/stride/bench.mjs';
await build({
  entryPoints: ['e2e/bench/main.ts'],
  outfile,
  bundle: true,
  format: 'esm',
  platform: 'node',
  external: ['esbuild', 'undici'],
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});
await import(pathToFileURL(outfile).href);
