import fs from 'node:fs';
import path from 'node:path';
import { describeError, InputError, isObject } from '@stride/protocol';
import { sha256 } from '@stride/system';

/** What a keyword project's `package.json` and lock file say. */
export interface Manifest {
  /** Relative to the project. */
  keywordDirectory: string;
  /** Whether `npm install` has anything to do. */
  needsInstall: boolean;
  /** Whether what it does depends on more than `package.json`, the lock file and `.npmrc`. */
  installReadsSources: boolean;
  /** Set when every project with the same key can use one installed `node_modules`. */
  dependenciesKey: string | undefined;
  /** Dependencies that `package.json` and the lock file disagree on. */
  unlocked: string[];
  /** Local dependencies whose files are not part of the project. */
  outsiders: string[];
  /** A dependency written in a form that only pnpm or Yarn reads. */
  foreignDependency: string | undefined;
  packageManager: string | undefined;
  nodeRange: string | undefined;
}

const DEPENDENCY_FIELDS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies'];
/** npm's own record of what it has installed, in the form of a lock file. */
const INSTALLED_LIST = 'node_modules/.package-lock.json';
const LIFECYCLE_SCRIPT = /^((pre|post)?(install|prepare|dependencies)|prepublish)$/;
const LOCAL_SPECIFIER = /^(file:|git\+file:|\.|[/\\]|~[/\\]|[A-Za-z]:[/\\])|^[^:]+\.(tgz|tar|tar\.gz)$/;

export function readManifest(project: string): Manifest {
  const manifestText = textIn(project, 'package.json');
  const lockText = lockTextOf(project);
  const npmrc = textIn(project, '.npmrc');
  const manifest = fs.existsSync(path.join(project, 'package.json')) ? parseManifest(manifestText) : {};

  const dependencies = dependenciesOf(manifest);
  const runsOwnCode =
    Object.keys(fieldsOf(manifest.scripts)).some((name) => LIFECYCLE_SCRIPT.test(name)) ||
    (manifestText !== '' && fs.existsSync(path.join(project, 'binding.gyp')));
  const usesOwnFiles =
    manifest.workspaces !== undefined ||
    manifest.patchedDependencies !== undefined ||
    [...dependencies.values()].some((specifier) => LOCAL_SPECIFIER.test(specifier)) ||
    /"file:/.test(JSON.stringify(manifest.overrides ?? {}) + lockText);
  const installReadsSources = runsOwnCode || usesOwnFiles;
  const needsInstall = dependencies.size > 0 || runsOwnCode || manifest.workspaces !== undefined;
  const isShareable =
    needsInstall &&
    !installReadsSources &&
    !fs.existsSync(path.join(project, 'node_modules')) &&
    !listsInstallScripts(lockText);

  return {
    keywordDirectory: textOf(fieldsOf(manifest.step).keywords) ?? 'keywords',
    needsInstall,
    installReadsSources,
    dependenciesKey: isShareable ? sha256(JSON.stringify([manifestText, lockText, npmrc])) : undefined,
    unlocked: unlockedDependencies(dependencies, lockText),
    outsiders: [...dependencies]
      .filter(([, specifier]) => /^(file:)?\.\./.test(specifier))
      .map((entry) => entry.join('@')),
    foreignDependency: [...dependencies]
      .find(([, specifier]) => /^(workspace|catalog|link|portal|patch):/.test(specifier))
      ?.join('@'),
    packageManager: textOf(manifest.packageManager),
    nodeRange: textOf(fieldsOf(manifest.engines).node),
  };
}

/** Whether `npm install` would change nothing, since all that the lock file lists is in `node_modules`. */
export function isInstalled(project: string, manifest: Manifest): boolean {
  if (!manifest.needsInstall) return true;
  const { '': root, ...locked } = lockedPackages(lockTextOf(project));
  if (!root || manifest.installReadsSources || manifest.unlocked.length > 0) return false;
  const installed = lockedPackages(textIn(project, INSTALLED_LIST));
  return Object.entries(locked).every(([folder, entry]) => {
    const [wanted, present] = [fieldsOf(entry), fieldsOf(installed[folder])];
    // Optional packages are mostly those of other platforms.
    if (wanted.optional && !installed[folder]) return true;
    const isSame = wanted.version === present.version && wanted.integrity === present.integrity;
    const isSameCommit = wanted.integrity !== undefined || wanted.resolved === present.resolved;
    return isSame && isSameCommit && fs.existsSync(path.join(project, folder, 'package.json'));
  });
}

export function hasInstalledScripts(project: string): boolean {
  return listsInstallScripts(textIn(project, INSTALLED_LIST));
}

/**
 * Whether a lock file lists a package with an install script. Such a script may read or write the project's files, as
 * Prisma's does, so its result cannot serve another version of the project.
 */
function listsInstallScripts(lockText: string): boolean {
  return Object.entries(lockedPackages(lockText)).some(
    ([folder, entry]) => fieldsOf(entry).hasInstallScript === true && !NEEDLESS_SCRIPT.test(folder),
  );
}

/** Common packages that work without their install script. */
const NEEDLESS_SCRIPT = /node_modules\/(esbuild|fsevents|core-js|core-js-pure|protobufjs)$/;

/** What a user should know about a project that still runs. */
export async function manifestWarnings(manifest: Manifest, installs: boolean): Promise<string[]> {
  const { nodeRange, unlocked, packageManager, outsiders } = manifest;
  const warnings = (installs ? outsiders : []).map(
    (dependency) =>
      `The dependency ${dependency} lies outside the project, so the agent does not have it. Point jsfile at a folder that holds both.`,
  );
  if (nodeRange && !(await import('semver/functions/satisfies.js')).default(process.version, nodeRange)) {
    warnings.push(`package.json asks for Node.js ${nodeRange}, but the agent runs on ${process.version}.`);
  }
  if (installs && unlocked.length > 0) {
    warnings.push(
      `package.json and its lock file disagree on ${unlocked.join(', ')}, so unlocked versions may be installed. ` +
        'Run npm install in the project to update the lock file.',
    );
  }
  if (installs && packageManager && !packageManager.startsWith('npm')) {
    warnings.push(`package.json names ${packageManager.split('+')[0]}, which is not supported; npm was used.`);
  }
  return warnings;
}

/** Empty for a file that is not there. */
function textIn(project: string, name: string): string {
  const file = path.join(project, name);
  return fs.existsSync(file) ? new TextDecoder().decode(fs.readFileSync(file)) : '';
}

function lockTextOf(project: string): string {
  return textIn(project, 'npm-shrinkwrap.json') || textIn(project, 'package-lock.json');
}

function parseManifest(text: string): Record<string, unknown> {
  try {
    return fieldsOf(JSON.parse(text));
  } catch (cause) {
    const offset = Number(/position (\d+)/.exec(describeError(cause))?.[1] ?? text.length);
    const lines = text.slice(0, offset).split('\n');
    const place = /position \d+|end of JSON/.test(describeError(cause))
      ? `:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`
      : '';
    const reason = describeError(cause)
      .replace(/ in JSON at position.*/, '')
      .replace(/\s+/g, ' ');
    throw new InputError('BAD_MANIFEST', `package.json${place} of the keyword project is not valid JSON: ${reason}.`);
  }
}

function lockedPackages(lockText: string): Record<string, unknown> {
  try {
    return fieldsOf(fieldsOf(JSON.parse(lockText)).packages);
  } catch {
    // There is no lock file, or one that npm will report or repair.
    return {};
  }
}

function unlockedDependencies(wanted: Map<string, string>, lockText: string): string[] {
  const root = lockedPackages(lockText)[''];
  if (!isObject(root)) return [];
  const locked = dependenciesOf(root);
  return [...wanted].filter(([name, specifier]) => locked.get(name) !== specifier).map((entry) => entry.join('@'));
}

function dependenciesOf(manifest: Record<string, unknown>): Map<string, string> {
  const entries = DEPENDENCY_FIELDS.flatMap((field) => Object.entries(fieldsOf(manifest[field])));
  return new Map(entries.map(([name, specifier]) => [name, String(specifier)]));
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value ? value : undefined;
}
