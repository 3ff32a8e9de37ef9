// Installs the programs that tests need, if they are missing: `node tools/programs.mjs redis-server`.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { run } from './dependencies.mjs';

const PACKAGES = {
  'redis-server': { apt: 'redis-server', brew: 'redis' },
  chromium: { apt: 'chromium' },
  initdb: { apt: 'postgresql', brew: 'postgresql' },
  dockerd: { apt: 'docker.io' },
  iptables: { apt: 'iptables' },
  ip: { apt: 'iproute2' },
  tini: { apt: 'tini' },
  openssl: { apt: 'openssl' },
};

export function locate(program) {
  // Debian keeps PostgreSQL's server programs off the path.
  const script = 'command -v "$0" || ls /usr/lib/postgresql/*/bin/"$0" | tail -n 1';
  return spawnSync('sh', ['-c', script, program], { encoding: 'utf8' }).stdout.trim() || undefined;
}

export function ensurePrograms(programs) {
  const missing = programs.filter((program) => !locate(program));
  if (missing.length === 0) return;
  const names = (manager) => missing.map((program) => PACKAGES[program][manager]).join(' ');
  console.log(`The tests need ${missing.join(', ')}. Installing.`);
  if (locate('apt-get')) {
    const apt = `${process.getuid() === 0 ? '' : 'sudo '}env DEBIAN_FRONTEND=noninteractive apt-get --quiet`;
    run(`${apt} update && ${apt} install --yes --no-install-recommends ${names('apt')}`);
  } else if (locate('brew') && missing.every((program) => PACKAGES[program].brew)) {
    run(`brew install ${names('brew')}`);
  } else {
    console.error(`Install ${missing.join(', ')}, and run the tests again.`);
    process.exit(1);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) ensurePrograms(process.argv.slice(2));
