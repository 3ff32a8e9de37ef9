// Stand-ins for the official images, made of this machine's own programs, for an engine that can pull nothing.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { locate } from '../programs.mjs';

const TOOLS = ['sh', 'cat', 'chmod', 'chown', 'cp', 'env', 'grep', 'mkdir', 'rm', 'sleep'];
/** The projects that are installed inside containers. */
const PROJECTS = { '.': ['--omit=dev'], 'examples/web-shop/project': [], 'examples/browser-tests/project': [] };

/** Lays out both file systems below `root`, unless they are there. It needs the network. Returns the images' tag. */
export function prepareBaseImages(root) {
  const locks = Object.keys(PROJECTS).map((project) => fs.readFileSync(`${project}/package-lock.json`));
  const inputs = [process.version, fs.readFileSync(new URL(import.meta.url)), ...locks].join();
  const tag = createHash('sha256').update(inputs).digest('hex').slice(0, 12);
  const folder = path.join(root, 'base-images');
  if (fs.existsSync(path.join(folder, tag))) return tag;
  fs.rmSync(folder, { recursive: true, force: true });
  layOut(path.join(folder, 'redis'), ['redis-server', 'redis-cli']);
  layOut(path.join(folder, 'node'), ['node', 'tini']);
  addChromium(path.join(folder, 'node'));
  addNpm(path.join(folder, 'node'), path.join(folder, 'scratch'));
  fs.writeFileSync(path.join(folder, tag), '');
  return tag;
}

export function importBaseImage(root, name, image) {
  if (execFileSync('docker', ['images', '--quiet', image], { encoding: 'utf8' })) return;
  const environment = [
    'PATH=/usr/bin',
    'npm_config_offline=true',
    'npm_config_cache=/npm-cache',
    'npm_config_logs_dir=/tmp',
    `npm_config_registry=${npm('config', 'get', 'registry')}`,
  ];
  const script = 'tar -C "$0" -c . | docker import --change "ENV $1" - "$2"';
  execFileSync('sh', ['-c', script, path.join(root, 'base-images', name), environment.join(' '), image]);
}

function layOut(folder, programs) {
  for (const program of [...TOOLS, ...programs])
    addProgram(folder, program === 'node' ? process.execPath : locate(program), `/usr/bin/${program}`);
  fs.symlinkSync('usr/bin', path.join(folder, 'bin'));
  for (const name of ['tmp', 'etc', 'home/node']) fs.mkdirSync(path.join(folder, name), { recursive: true });
  fs.chmodSync(path.join(folder, 'tmp'), 0o1777);
  fs.chownSync(path.join(folder, 'home/node'), 1000, 1000);
  fs.writeFileSync(
    path.join(folder, 'etc/passwd'),
    'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n',
  );
}

function addProgram(folder, file, target = file) {
  const libraries = execFileSync('ldd', [file], { encoding: 'utf8' }).match(/\/[^\s:]+/g) ?? [];
  for (const [from, to] of [[file, target], ...libraries.map((library) => [library, library])])
    fs.cpSync(fs.realpathSync(from), path.join(folder, to));
}

/** Debian's, in place of the one that the Dockerfile would install. */
function addChromium(folder) {
  for (const tree of ['/usr/lib/chromium', '/etc/fonts', '/usr/share/fonts'])
    fs.cpSync(tree, path.join(folder, tree), { recursive: true, dereference: true });
  // It loads the modules of NSS by name, so ldd does not list them.
  const nss = execFileSync('dpkg', ['--listfiles', 'libnss3'], { encoding: 'utf8' }).match(/^.*\.so$/gm);
  for (const file of ['/usr/lib/chromium/chromium', '/usr/lib/chromium/chrome_crashpad_handler', ...nss])
    addProgram(folder, file);
  fs.symlinkSync('../lib/chromium/chromium', path.join(folder, 'usr/bin/chromium'));
}

/** With a cache of all that will be installed, so that the Dockerfile's own `npm ci` runs offline. */
function addNpm(folder, scratch) {
  fs.cpSync(path.resolve(fs.realpathSync(locate('npm')), '../..'), path.join(folder, 'usr/lib/npm'), {
    recursive: true,
    verbatimSymlinks: true,
  });
  fs.symlinkSync('../lib/npm/bin/npm-cli.js', path.join(folder, 'usr/bin/npm'));
  const cache = path.join(folder, 'npm-cache');
  for (const [project, options] of Object.entries(PROJECTS)) {
    const { packages } = JSON.parse(fs.readFileSync(`${project}/package-lock.json`, 'utf8'));
    const manifests = Object.keys(packages).flatMap((key) =>
      key.includes('node_modules') ? [] : path.join(key, 'package.json'),
    );
    for (const file of ['package-lock.json', ...manifests])
      fs.cpSync(path.join(project, file), path.join(scratch, file));
    npm('ci', ...options, `--prefix=${scratch}`, `--cache=${cache}`, '--ignore-scripts', '--no-audit', '--no-fund');
    fs.rmSync(scratch, { recursive: true });
  }
  execFileSync('chown', ['-R', '1000:1000', cache]);
}

function npm(...args) {
  return execFileSync('npm', args, { encoding: 'utf8' }).trim();
}
