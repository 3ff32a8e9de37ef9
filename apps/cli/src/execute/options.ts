import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import type { PlanFilters } from '@stride/automation-package';
import { readText } from '@stride/config';
import { InputError, nearest } from '@stride/protocol';
import { getProperties } from 'properties-file';
import { executeOptions, UNSUPPORTED_OPTIONS } from './option-list.ts';

export interface ExecuteOptions {
  package: string;
  filters: PlanFilters;
  parameters: Record<string, string>;
  workDirectory: string | undefined;
  maxTokens: number;
  startTimeoutMs: number;
  verbose: boolean;
  debug: boolean;
  /** The options in force and where each came from, without secrets. */
  description: string[];
}

interface Setting {
  value: string;
  origin: string;
}

const COMMAND_LINE = 'the command line';
const SECRET_OPTIONS = ['token', 'executionParameters'];

/** Merges `~/stepcli.properties`, each `-c` file and the command line. The later wins. */
export function resolveOptions(commandLine: Record<string, unknown>, warn: (message: string) => void): ExecuteOptions {
  const { config, ...given } = commandLine;
  const home = path.join(homedir(), 'stepcli.properties');
  const files = [...(existsSync(home) ? [home] : []), ...textsOf(config)];
  const settings = [
    ...files.flatMap((file) => readOptionFile(file, warn)),
    ...Object.entries(given).flatMap(([name, values]) =>
      textsOf(values).map((value) => [name, { value, origin: COMMAND_LINE }] as const),
    ),
  ];
  const merged = new Map(settings);
  const parameters = Object.fromEntries(
    settings.flatMap(([name, setting]) => (name === 'executionParameters' ? parseParameters(setting) : [])),
  );

  const text = (name: string) => merged.get(name)?.value || undefined;
  const invalid = (name: string, expected: string) =>
    new InputError(
      'BAD_OPTION',
      `${name} must be ${expected}, but ${merged.get(name)?.origin} gives '${merged.get(name)?.value}'.`,
    );
  const flag = (name: string) => {
    const value = text(name)?.trim().toLowerCase() ?? 'false';
    if (value !== 'true' && value !== 'false') throw invalid(name, 'true or false');
    return value === 'true';
  };
  const count = (name: string, fallback: number, max: number) => {
    const value = Number(text(name) ?? fallback);
    if (!Number.isInteger(value) || value < 1 || value > max) throw invalid(name, `a whole number from 1 to ${max}`);
    return value;
  };

  if (!flag('local')) {
    const problem = text('stepUrl')
      ? 'Running on a controller (stepUrl) is not supported.'
      : 'Say where to run the package.';
    throw new InputError('BAD_USAGE', problem, { hint: 'Add --local to run it on this machine.' });
  }
  for (const name of UNSUPPORTED_OPTIONS.filter(text)) {
    throw new InputError('UNSUPPORTED_OPTION', `The option ${name} is not supported.`, {
      hint: `Remove it from ${merged.get(name)?.origin}.`,
    });
  }
  return {
    package: text('package') ?? '.',
    filters: {
      includePlans: text('includePlans')?.split(','),
      excludePlans: text('excludePlans')?.split(','),
      includeCategories: text('includeCategories')?.split(','),
      excludeCategories: text('excludeCategories')?.split(','),
    },
    parameters,
    workDirectory: text('localAgentWorkDir'),
    maxTokens: count('localAgentMaxTokens', 5, 10_000),
    startTimeoutMs: count('localAgentStartTimeout', 60, 86_400) * 1000,
    verbose: flag('verbose') || flag('debug'),
    debug: flag('debug'),
    description: [...merged].map(
      ([name, { value, origin }]) => `${name}=${SECRET_OPTIONS.includes(name) ? '***' : value} (from ${origin})`,
    ),
  };
}

function readOptionFile(file: string, warn: (message: string) => void): [string, Setting][] {
  if (!existsSync(file)) {
    warn(`The configuration file ${file} does not exist, and is skipped.`);
    return [];
  }
  const known = executeOptions().map((option) => option.name());
  return Object.entries(getProperties(readText(file))).flatMap(([name, value]): [string, Setting][] => {
    if (known.includes(name)) return [[name, { value, origin: file }]];
    // The file also holds the options of other commands, so only a likely misspelling is worth a word.
    const match = nearest(name, known);
    if (match) warn(`${file}: the unknown option '${name}' is ignored. Did you mean '${match}'?`);
    return [];
  });
}

function parseParameters({ value, origin }: Setting): [string, string][] {
  return value
    .split('|')
    .filter(Boolean)
    .map((pair) => {
      const at = pair.indexOf('=');
      if (at > 0) return [pair.slice(0, at), pair.slice(at + 1)];
      throw new InputError('BAD_OPTION', `An execution parameter in ${origin} has no name or no '='.`, {
        hint: 'Write name=value, with | between several.',
      });
    });
}

function textsOf(value: unknown): string[] {
  return value === undefined ? [] : [value].flat().map(String);
}
