// `npm run interop`. docs/testing.md explains the options.
import path from 'node:path';
import { parseArgs } from 'node:util';
import { run } from './dependencies.mjs';

const VARIABLES = {
  'step-grid': 'STEP_GRID_CLASSPATH',
  'step-node': 'STEP_NODE_AGENT',
  'step-java-agent': 'STEP_JAVA_AGENT',
  'step-home': 'STEP_HOME',
};
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: Object.fromEntries(Object.keys(VARIABLES).map((name) => [name, { type: 'string' }])),
});
for (const [option, value] of Object.entries(values)) {
  const places = value.split(path.delimiter).map((place) => path.resolve(process.env.INIT_CWD ?? '.', place));
  process.env[VARIABLES[option]] = places.join(path.delimiter);
}
if (!process.env.STEP_GRID_CLASSPATH || !process.env.STEP_NODE_AGENT) {
  console.error("Say where Step's parts are: npm run interop -- --step-grid=CLASSPATH --step-node=FOLDER");
  process.exit(2);
}

// Step's servers listen on every interface, so they get a network that has only loopback.
const vitest = ['npx', 'vitest', 'run', '--dir=e2e/interop', '--reporter=verbose', ...positionals];
run('unshare', ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...vitest]);
