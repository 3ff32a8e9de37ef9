import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { inspect, types } from 'node:util';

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
  const isNoise = (line: string) => /^\s+at /.test(line) && (line.includes(RUNTIME_FILE) || /[( ]node:/.test(line));
  const lines = (typeof thrown.stack === 'string' ? thrown.stack : messageOf(thrown)).split('\n');
  const causes = thrown instanceof AggregateError ? thrown.errors : thrown.cause === undefined ? [] : [thrown.cause];
  return [
    withProjectPaths(lines.filter((line) => !isNoise(line)).join('\n')),
    ...(depth < 5 ? causes.slice(0, 5) : []).map(
      (cause) => `Caused by: ${stackOf(cause, depth + 1) ?? inspect(cause)}`,
    ),
  ].join('\n');
}

const RUNTIME_FILE = 'stride:worker';
