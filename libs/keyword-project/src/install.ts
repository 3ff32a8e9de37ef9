import { InputError, StrideError } from '@stride/protocol';
import { BoundedText, describeExit, ProcessTree, settlesWithin } from '@stride/system';
import type { Manifest } from './manifest.ts';

interface InstallOptions {
  env: NodeJS.ProcessEnv;
  user?: { uid: number; gid: number } | undefined;
  timeoutMs: number;
  /** Refuses a lock file that does not match `package.json`. */
  strictLockFile: boolean;
  ignoreScripts?: boolean;
  signal?: AbortSignal;
}

export class InstallError extends StrideError {
  readonly log: string;

  constructor(code: string, message: string, log: string) {
    super(code, `Unexpected error: npm install ${message}`);
    this.log = log;
  }
}

/** Runs `npm install` in a project, with its lifecycle scripts. Resolves to what npm printed. */
export async function install(project: string, manifest: Manifest, options: InstallOptions): Promise<string> {
  refuseWhatCannotWork(manifest, options);
  options.signal?.throwIfAborted();
  const isWindows = process.platform === 'win32';
  const args = ['install', '--no-audit', '--no-fund', '--no-update-notifier'];
  // Without it, npm would join any workspace in a folder above. On Windows it would make the project npm's global folder.
  if (!isWindows) args.push('--prefix=.');
  if (options.ignoreScripts) args.push('--ignore-scripts');
  // On Windows npm is a batch file, which only a shell runs, and a shell takes one line.
  const npm = new ProcessTree(isWindows ? `npm ${args.join(' ')}` : 'npm', isWindows ? [] : args, {
    cwd: project,
    env: withoutOuterNpm(options.env),
    stdio: ['ignore', 'pipe', 'pipe'],
    shell: isWindows,
    ...options.user,
  });
  const output = new BoundedText(64 * 1024);
  for (const stream of [npm.child.stdout, npm.child.stderr])
    stream?.on('data', (chunk: Buffer) => output.append(chunk));
  const drained = new Promise((resolve) => npm.child.once('close', resolve));

  const kill = () => npm.signal('SIGKILL');
  options.signal?.addEventListener('abort', kill);
  const inTime = await settlesWithin(npm.exited, options.timeoutMs);
  options.signal?.removeEventListener('abort', kill);
  kill();
  const exit = await npm.exited;
  await settlesWithin(drained, 200);

  const log = output.toString();
  if (exit.code === 0) return log;
  if (!inTime)
    throw new InstallError('INSTALL_TIMEOUT', `did not end within ${options.timeoutMs}ms (npm.installTimeoutMs)`, log);
  const code = log.includes('ENOSPC') ? 'ENOSPC' : 'INSTALL_FAILED';
  const cause = exit.error ? "Is npm on the agent's PATH?" : causeIn(log);
  throw new InstallError(code, `${describeExit(exit)}: ${cause}`, log);
}

function refuseWhatCannotWork({ foreignDependency, unlocked }: Manifest, { strictLockFile }: InstallOptions): void {
  if (foreignDependency) {
    throw new InputError(
      'UNSUPPORTED_PACKAGE_MANAGER',
      `The dependency ${foreignDependency} needs pnpm or Yarn, which are not supported.`,
      {
        hint: "Write it as a 'file:' dependency, or ship node_modules and set the property skipNpmInstall.",
      },
    );
  }
  if (strictLockFile && unlocked.length > 0) {
    throw new InputError(
      'LOCK_FILE_MISMATCH',
      `package.json and its lock file disagree on ${unlocked.join(', ')}, and npm.strictLockFile is set.`,
      {
        hint: 'Run npm install in the project to update the lock file.',
      },
    );
  }
}

/** The part of an environment that changes which files npm installs. */
export function installVariant(env: NodeJS.ProcessEnv): string {
  const settings = /^npm_config_(omit|include|production|ignore_scripts|legacy_peer_deps|install_strategy)$/i;
  const set = Object.entries(env).filter(([name, value]) => value && settings.test(name));
  return [env.NODE_ENV === 'production', ...set.map((entry) => entry.join('=').toLowerCase()).sort()].join();
}

/** Started by `npm run` or `npx`, we inherit variables that describe that project and that command. */
function withoutOuterNpm(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const outer =
    /^(npm_(package_|lifecycle_|command$|config_(local_prefix|global|location|loglevel|workspaces?)$)|INIT_CWD$)/i;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !outer.test(name)));
}

/** The lines of npm's output that say what went wrong. */
function causeIn(log: string): string {
  const noise = /^(npm (warn|notice)|>|$)|^(code|path|errno|syscall|command failed|A complete log|404$)/;
  const lines = log.split('\n').map((line) => line.replace(/^npm (error|ERR!)/, '').trim());
  return lines
    .filter((line) => !noise.test(line))
    .slice(0, 3)
    .join(' ')
    .slice(0, 600);
}
