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
const LIFECYCLE_SCRIPT = /^((pre|post)?(install|prepare|dependencies)|prepublish)$/;
const LOCAL_SPECIFIER = /^(file:|git\+file:|\.|\/|~\/)|^[^:]+\.(tgz|tar|tar\.gz)$/;

export function readManifest(project: string): Manifest {
  const read = (name: string) =>
    fs.existsSync(path.join(project, name)) ? new TextDecoder().decode(fs.readFileSync(path.join(project, name))) : '';
  const manifestText = read('package.json');
  const lockText = read('npm-shrinkwrap.json') || read('package-lock.json');
  const npmrc = read('.npmrc');
  const manifest = fs.existsSync(path.join(project, 'package.json')) ? parseManifest(manifestText) : {};

  const dependencies = dependenciesOf(manifest);
  const runsOwnCode =
    Object.keys(fieldsOf(manifest.scripts)).some((name) => LIFECYCLE_SCRIPT.test(name)) ||
    (manifestText !== '' && fs.existsSync(path.join(project, 'binding.gyp')));
  const usesOwnFiles =
    manifest.workspaces !== undefined ||
    manifest.patchedDependencies !== undefined ||
    [...dependencies.values()].some((specifier) => LOCAL_SPECIFIER.test(specifier)) ||
    /"file:/.test(JSON.stringify(manifest.overrides ?? {}) + lockText) ||
    fs.existsSync(path.join(project, 'node_modules'));
  const needsInstall = dependencies.size > 0 || runsOwnCode || manifest.workspaces !== undefined;
  const isShareable = needsInstall && !runsOwnCode && !usesOwnFiles && !listsInstallScripts(lockText);

  return {
    keywordDirectory: textOf(fieldsOf(manifest.step).keywords) ?? 'keywords',
    needsInstall,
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

/**
 * Whether a lock file lists a package with an install script. Such a script may read or write the project's files, as
 * Prisma's does, so its result cannot serve another version of the project.
 */
export function listsInstallScripts(lockText: string): boolean {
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
