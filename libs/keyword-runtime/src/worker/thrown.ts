import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { inspect, types } from 'node:util';

export const UNEXPECTED = 'An unexpected error occurred while executing keyword: ';

/** Stored bytecode may keep the name that the build gave it. */
const RUNTIME_FRAME = /stride:worker|[/\\]worker-main\.js|[( ]node:/;
/** What stands before `node_modules` in a frame: installed packages lie in the agent's cache. */
const PACKAGES_FOLDER = /(^\s+at (?:[^(\n]*\(|async )?)(?:file:|\/|[A-Za-z]:\\).*?[/\\](?=node_modules[/\\])/gm;

let projectPrefixes: string[] = [];

export function setProjectDirectory(directory: string): void {
  projectPrefixes = [`${pathToFileURL(directory).href}/`, directory + path.sep];
}

/** A session's directory is gone by the time a person reads an error, so paths are given from the project's root. */
export function withProjectPaths(text: string): string {
  return projectPrefixes.reduce((result, prefix) => result.replaceAll(prefix, ''), text);
}

export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

/** Describes anything a keyword can throw. */
export function messageOf(thrown: unknown): string {
  if (typeof thrown === 'string' && thrown) return thrown;
  if (isError(thrown)) return typeof thrown.message === 'string' && thrown.message ? thrown.message : thrown.name;
  return `The keyword failed with ${inspect(thrown, { breakLength: Infinity, maxStringLength: 1_000 })}`;
}

/** An error's stack with its chain of causes, and without the frames of Node and of this runtime. */
export function stackOf(thrown: unknown, depth = 0): string | undefined {
  if (!isError(thrown)) return undefined;
  const isNoise = (line: string) => /^\s+at /.test(line) && RUNTIME_FRAME.test(line);
  const lines = (typeof thrown.stack === 'string' ? thrown.stack : messageOf(thrown)).split('\n');
  const causes = thrown instanceof AggregateError ? thrown.errors : thrown.cause === undefined ? [] : [thrown.cause];
  return [
    withProjectPaths(lines.filter((line) => !isNoise(line)).join('\n')).replace(PACKAGES_FOLDER, '$1'),
    ...(depth < 5 ? causes.slice(0, 5) : []).map(
      (cause) => `Caused by: ${stackOf(cause, depth + 1) ?? inspect(cause)}`,
    ),
  ].join('\n');
}

/** The first file and line of a stack that is the project's own, or else the first of all. */
export function placeOf(thrown: unknown): string | undefined {
  const frames = (stackOf(thrown) ?? '').matchAll(
    /^(?:\s+at (?:.*\(|async )?)?(\S[^\n(]*\.[cm]?[jt]sx?:\d+)(?::\d+\)?)?$/gm,
  );
  const places = Array.from(frames, ([, place = '']) => place);
  return places.find((place) => !place.startsWith('node_modules')) ?? places[0];
}
