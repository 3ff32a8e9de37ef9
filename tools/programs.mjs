// Installs the programs that tests need, if they are missing: `node tools/programs.mjs redis-server`.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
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
  java: { apt: 'default-jre-headless', brew: 'openjdk' },
  mvn: { apt: 'maven', brew: 'maven' },
  unzip: { apt: 'unzip', brew: 'unzip' },
  openssl: { apt: 'openssl' },
};

export function locate(program) {
  if (process.platform === 'win32') throw new Error('The tests need Linux. On Windows, run them in WSL.');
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

/** Installs a program that Debian lacks into a folder of its own, and returns its path. */
export function installFromConda(name, prefix) {
  const conda = ['micromamba', 'mamba', 'conda'].find(locate);
  if (!conda) {
    console.error(`The tests need ${name}. Install it, or micromamba, from which they get it.`);
    process.exit(1);
  }
  console.log(`The tests need ${name}. Installing.`);
  run(conda, ['create', '--quiet', '--yes', '--prefix', prefix, '--channel=conda-forge', name]);
  return path.join(prefix, 'bin', name);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) ensurePrograms(process.argv.slice(2));
