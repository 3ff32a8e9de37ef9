// Runs a command with a Docker engine: the user's if one answers, and otherwise a private one. That one lives in a
// network namespace of its own, so the machine's routes and firewall stay as they are, and it pulls nothing.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../dependencies.mjs';
import { ensurePrograms } from '../programs.mjs';
import { importBaseImage, prepareBaseImages } from './base-images.mjs';
import { ensureCompose } from './compose.mjs';

const [command, ...args] = process.argv.slice(2);
const docker = (...words) => spawnSync('docker', words, { encoding: 'utf8' });
const engineAnswers = () => docker('info').status === 0;

// Kept between runs for its layer cache, and outside the checkout, since its files belong to many users.
const root = path.join(
  os.homedir(),
  '.cache/stride-docker',
  createHash('sha256').update(process.cwd()).digest('hex').slice(0, 8),
);
const at = (name) => path.join(root, name);

if (process.env.STRIDE_BASE_TAG) {
  process.exitCode = await runWithPrivateEngine(process.env.STRIDE_BASE_TAG);
} else if (engineAnswers()) {
  run(command, args);
} else if (process.platform === 'linux' && process.getuid() === 0) {
  ensurePrograms(['dockerd', 'iptables', 'ip', 'redis-server', 'tini', 'openssl', 'chromium']);
  process.env.DOCKER_CONFIG = at('client');
  ensureCompose(at('client/cli-plugins/docker-compose'));
  process.env.STRIDE_BASE_TAG = prepareBaseImages(root);
  // The engine's mounts and processes end with their namespaces, however this ends.
  const namespaces = ['--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  run('flock', [at('lock'), 'unshare', ...namespaces, 'tini', '--', process.execPath, ...process.argv.slice(1)]);
} else {
  console.error(
    'The container tests need a Docker engine. Start one, or run them as root on Linux to get a private one.',
  );
  process.exitCode = 1;
}

async function runWithPrivateEngine(tag) {
  execFileSync('ip', ['link', 'set', 'lo', 'up']);
  // Sockets and process ids of an earlier run must not be seen.
  execFileSync('mount', ['-t', 'tmpfs', 'none', '/run']);
  Object.assign(process.env, {
    DOCKER_HOST: 'unix:///run/docker.sock',
    // BuildKit would ask a registry about each base image.
    DOCKER_BUILDKIT: '0',
    TESTCONTAINERS_RYUK_DISABLED: 'true',
    TESTCONTAINERS_HOST_OVERRIDE: '127.0.0.1',
    STRIDE_NODE_IMAGE: `stride-test/node:${tag}`,
    STRIDE_REDIS_IMAGE: `stride-test/redis:${tag}`,
  });
  const log = fs.openSync(at('engine.log'), 'w');
  const engine = spawn('dockerd', [`--data-root=${at('data')}`, '--shutdown-timeout=1'], {
    stdio: ['ignore', log, log],
  });
  const engineEnded = once(engine, 'exit');
  try {
    for (const deadline = Date.now() + 60_000; !engineAnswers(); await sleep(100)) {
      if (engine.exitCode === null && Date.now() < deadline) continue;
      throw new Error(`The Docker engine did not start:\n${fs.readFileSync(at('engine.log'), 'utf8')}`);
    }
    tidy();
    importBaseImage(root, 'node', process.env.STRIDE_NODE_IMAGE);
    importBaseImage(root, 'redis', process.env.STRIDE_REDIS_IMAGE);
    const [status] = await once(spawn(command, args, { stdio: 'inherit' }), 'exit');
    return status ?? 1;
  } finally {
    engine.kill();
    await engineEnded;
  }
}

/** Removes what a run that was killed has left, and the layers of old builds. */
function tidy() {
  const containers = docker('ps', '--all', '--quiet').stdout.split('\n').filter(Boolean);
  if (containers.length > 0) docker('rm', '--force', '--volumes', ...containers);
  for (const kind of ['network', 'volume']) docker(kind, 'prune', '--force');
  docker('image', 'prune', '--force', '--all', '--filter=until=72h');
}
