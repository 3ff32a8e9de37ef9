// A project with a dependency, and the registry that serves it for as long as the importing test file runs.
import { afterAll, beforeAll } from 'vitest';
import { BASICS } from '../support/agent-fixture.ts';
import { startRegistry } from '../support/servers.ts';

export let registry;
beforeAll(async () => {
  registry = await startRegistry({
    'greet@1.0.0': { 'index.js': 'module.exports = "hello 1.0"' },
    'greet@1.1.0': { 'index.js': 'module.exports = "hello 1.1"' },
    'thrower@1.0.0': { 'index.js': 'module.exports = () => { throw new Error() }' },
    'generator@1.0.0': {
      'package.json': {
        hasInstallScript: true,
        scripts: { postinstall: 'cp "$INIT_CWD/schema.txt" client.txt && echo made >> "$INIT_CWD/made.txt"' },
      },
    },
    '@tools/shout@1.0.0': {
      'package.json': { bin: { shout: 'index.js' } },
      'index.js': '#!/usr/bin/env node\nconsole.log("HEY")',
    },
  });
});
afterAll(() => registry.close());

export const GREET = `${BASICS} exports.Greet = (input, output) => output.add('said', require('greet'));`;
export const withGreet = (manifest = {}, more = {}) => ({
  'package.json': { dependencies: { greet: '^1.0.0' }, ...manifest },
  '.npmrc': registry.npmrc,
  'keywords/k.js': GREET,
  ...more,
});
export const lockOfGreet = (field = 'dependencies') => ({
  lockfileVersion: 3,
  packages: {
    '': { [field]: { greet: '^1.0.0' } },
    'node_modules/greet': { ...registry.lockEntry('greet@1.0.0'), dev: field !== 'dependencies' },
  },
});
export const installsOf = (agent) => agent.output.match(/Installing/g)?.length ?? 0;
