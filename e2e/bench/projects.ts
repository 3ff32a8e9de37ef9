import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { writeFiles } from '../support/files.ts';
import { start } from '../support/processes.ts';
import { startRegistry } from '../support/servers.ts';

export const ATTACHMENT = Buffer.alloc(2 ** 20, 'attachment').toString('base64');

export const KEYWORDS = `
  exports.Echo = (input, output, session) => output.send({ id: input.id, count: (session.count = (session.count ?? 0) + 1) });
  exports.UseDependency = (input, output) => output.send({ id: input.id, count: require('dependency-29') });
  let bytes;
  exports.Attach = (input, output, session) => {
    exports.Echo(input, output, session);
    output.attach({ name: 'screenshot.png', hexContent: (bytes ??= Buffer.alloc(2 ** 20, 'attachment')).toString('base64') });
  };`;

const range = (count) => Array.from({ length: count }, (_, index) => index);
const filler = (seed, kilobytes) =>
  range(kilobytes * 15)
    .map((line) => `// ${createHash('sha256').update(`${seed}-${line}`).digest('hex')}\n`)
    .join('');

/** A project whose 30 dependencies have 1,500 files of 10 kB, all in an npm cache, so that npm runs offline. */
export async function makeProjects(root) {
  const names = range(30).map((index) => `dependency-${index}`);
  const filesOf = (name) => ({
    'index.js': 'module.exports = 1;',
    ...Object.fromEntries(range(48).map((n) => [`lib/${n % 6}/${n}.js`, filler(name + n, 10)])),
  });
  const registry = await startRegistry(Object.fromEntries(names.map((name) => [`${name}@1.0.0`, filesOf(name)])));
  const manifest = { name: 'bench', dependencies: Object.fromEntries(names.map((name) => [name, '1.0.0'])) };
  const npmCache = {
    npm_config_cache: path.join(root, 'npm-cache'),
    npm_config_omit_lockfile_registry_resolved: 'false',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
  };
  const seed = writeFiles(path.join(root, 'seed'), { 'package.json': manifest, '.npmrc': registry.npmrc });
  const install = await start('npm', ['install'], { cwd: seed, env: npmCache }).ended;
  await registry.close();
  assert.equal(install.code, 0, install.output);

  const usual = {
    'package.json': manifest,
    'package-lock.json': fs.readFileSync(path.join(seed, 'package-lock.json')),
    '.npmrc': registry.npmrc,
    'keywords/keywords.js': KEYWORDS,
  };
  const manySources = {
    ...usual,
    ...Object.fromEntries(range(5_000).map((n) => [`src/${n % 100}/${n}.js`, filler(n, 1)])),
  };
  return { usual, manySources, env: { ...npmCache, npm_config_offline: 'true' } };
}
