// Runs a command with a Docker engine: the user's if one answers, and otherwise a private one. That one lives in a
// network namespace of its own, so the machine's routes and firewall stay as they are, and it pulls nothing.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from './dependencies.mjs';
import { ensurePrograms, locate } from './programs.mjs';

const [command, ...args] = process.argv.slice(2);
const engineAnswers = () => spawnSync('docker', ['info'], { stdio: 'ignore' }).status === 0;

if (process.env.STRIDE_IN_NAMESPACE) {
  process.exitCode = await runWithPrivateEngine();
} else if (engineAnswers()) {
  run(command, args);
} else if (process.platform === 'linux' && process.getuid() === 0) {
  ensurePrograms(['dockerd', 'iptables', 'ip', 'redis-server']);
  process.env.STRIDE_IN_NAMESPACE = '1';
  // The engine's mounts and processes end with their namespaces, however this ends.
  run('unshare', [
    '--net',
    '--mount',
    '--pid',
    '--fork',
    '--kill-child',
    '--mount-proc',
    process.execPath,
    ...process.argv.slice(1),
  ]);
} else {
  console.error(
    'The container tests need a Docker engine. Start one, or run them as root on Linux to get a private one.',
  );
  process.exitCode = 1;
}

async function runWithPrivateEngine() {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'stride-docker-'));
  const at = (name) => path.join(root, name);
  execFileSync('ip', ['link', 'set', 'lo', 'up']);
  Object.assign(process.env, {
    DOCKER_HOST: `unix://${at('docker.sock')}`,
    TESTCONTAINERS_RYUK_DISABLED: 'true',
    TESTCONTAINERS_HOST_OVERRIDE: '127.0.0.1',
    STRIDE_NODE_IMAGE: 'stride-test/node',
    STRIDE_REDIS_IMAGE: 'stride-test/redis',
  });
  const log = fs.openSync(at('engine.log'), 'w');
  const places = [`--data-root=${at('data')}`, `--exec-root=${at('exec')}`, `--pidfile=${at('pid')}`];
  const engine = spawn('dockerd', [`--host=${process.env.DOCKER_HOST}`, ...places], { stdio: ['ignore', log, log] });
  const engineEnded = once(engine, 'exit');
  try {
    for (const deadline = Date.now() + 60_000; !engineAnswers(); await sleep(200)) {
      if (engine.exitCode === null && Date.now() < deadline) continue;
      throw new Error(`The Docker engine did not start:\n${fs.readFileSync(at('engine.log'), 'utf8')}`);
    }
    importImage(process.env.STRIDE_NODE_IMAGE, { node: process.execPath, sh: locate('sh') }, at('node'));
    importImage(process.env.STRIDE_REDIS_IMAGE, { 'redis-server': locate('redis-server') }, at('redis'));
    const [status] = await once(spawn(command, args, { stdio: 'inherit' }), 'exit');
    return status ?? 1;
  } finally {
    engine.kill();
    await engineEnded;
    // The engine leaves one of its network namespaces mounted.
    spawnSync('umount', [at('exec/netns/default')]);
    fs.rmSync(root, { recursive: true, force: true });
  }
}

/** Makes a base image of this machine's own programs, and the libraries that they load. */
function importImage(name, programs, folder) {
  for (const [program, file] of Object.entries(programs)) {
    const libraries = execFileSync('ldd', [file], { encoding: 'utf8' }).match(/\/\S+/g) ?? [];
    for (const [from, to] of [[file, `/bin/${program}`], ...libraries.map((library) => [library, library])]) {
      fs.cpSync(fs.realpathSync(from), path.join(folder, to));
    }
  }
  fs.mkdirSync(path.join(folder, 'tmp'));
  execFileSync('sh', ['-c', 'tar -C "$0" -c . | docker import - "$1"', folder, name]);
}
