// Makes apps/<app>/dist, a folder that runs on its own with `node main.js`. It needs dist/ to be built.
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { AS_MODULE, FOR_NODE } from './bundle-options.mjs';

/** Besides its own code: what each takes from dist/, and whether it compiles keywords. */
const APPS = {
  agent: { takes: /^(worker|live\.|reaper\.)/, compiles: true },
  controller: { takes: /-page\./ },
  'grid-proxy': { takes: /^$/ },
  cli: { takes: /./, compiles: true },
};

for (const app of process.argv.slice(2)) {
  const { takes, compiles } = APPS[app];
  const outdir = `apps/${app}/dist`;
  const copy = (from, to) => fs.cpSync(from, path.join(outdir, to), { recursive: true });
  fs.rmSync(outdir, { recursive: true, force: true });
  fs.mkdirSync(outdir);
  for (const name of fs.readdirSync('dist').filter((file) => takes.test(file))) copy(`dist/${name}`, name);
  for (const name of compiles ? ['node_modules/esbuild', 'node_modules/@esbuild'] : []) copy(name, name);
  if (app === 'cli') {
    fs.renameSync(`${outdir}/stride.js`, `${outdir}/main.js`);
    continue;
  }
  await build({ ...FOR_NODE, ...AS_MODULE, outdir, splitting: true, entryPoints: [`apps/${app}/src/main.ts`] });
  fs.writeFileSync(`${outdir}/package.json`, '{ "private": true, "type": "module" }\n');
}
