import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import type { PlanFilters } from '@stride/automation-package';
import { readText, readVariable, variableNameOf } from '@stride/config';
import { InputError, nearest } from '@stride/protocol';
import type { Terminal } from '@stride/reports';
import { getProperties } from 'properties-file';
import { COUNTS, fileOptions } from './option-lists.ts';

interface Setting {
  name: string;
  value: string;
  origin: string;
}

const SECRET_OPTIONS = ['token', 'executionParameters'];

/** The options in force: those of `~/stepcli.properties`, `-c` files, the environment and the command line. The later wins. */
export class Options {
  readonly #settings: Setting[];

  constructor({ config, ...commandLine }: Record<string, unknown>, terminal: Terminal) {
    const home = path.join(homedir(), 'stepcli.properties');
    const files = [...(existsSync(home) ? [home] : []), ...textsOf(config)];
    this.#settings = [
      ...files.flatMap((file) => readOptionFile(file, terminal)),
      ...readEnvironment(),
      ...Object.entries(commandLine).flatMap(([name, values]) =>
        textsOf(values).map((value) => ({ name, value, origin: 'the command line' })),
      ),
    ];
    if (!this.isVerbose) return;
    const inForce = [...new Map(this.#settings.map((setting) => [setting.name, setting])).values()];
    const lines = inForce.map(
      ({ name, value, origin }) => `${name}=${SECRET_OPTIONS.includes(name) ? '***' : value} (from ${origin})`,
    );
    terminal.note(['Configuration:', ...lines].join('\n  '));
  }

  get isVerbose(): boolean {
    return this.flag('verbose') || this.flag('debug');
  }

  get filters(): PlanFilters {
    const names = ['includePlans', 'excludePlans', 'includeCategories', 'excludeCategories'];
    return Object.fromEntries(names.map((name) => [name, this.text(name)?.split(',')]));
  }

  text(name: string): string | undefined {
    return this.#last(name)?.value || undefined;
  }

  /** The values of a repeatable option, from the last place that gives any. */
  list(name: string): string[] {
    const origin = this.#last(name)?.origin;
    return this.#settings.flatMap((one) => (one.name === name && one.origin === origin && one.value) || []);
  }

  flag(name: string): boolean {
    const value = this.text(name)?.trim().toLowerCase() ?? 'false';
    if (value !== 'true' && value !== 'false') throw this.invalid(name, 'true or false');
    return value === 'true';
  }

  count(name: keyof typeof COUNTS, fallback = COUNTS[name].fallback): number {
    const { max } = COUNTS[name];
    const value = Number(this.text(name) ?? fallback);
    if (!Number.isInteger(value) || value < 1 || value > max)
      throw this.invalid(name, `a whole number from 1 to ${max}`);
    return value;
  }

  /** Reads `a=1|b=2`. Unlike other options, these are merged name by name. */
  pairs(name: string): Record<string, string> {
    const given = this.#settings.filter((setting) => setting.name === name);
    const parse = (pair: string, origin: string) => {
      const at = pair.indexOf('=');
      if (at > 0) return [pair.slice(0, at), pair.slice(at + 1)];
      throw new InputError('BAD_OPTION', `One of the ${name} in ${origin} has no name or no '='.`, {
        hint: 'Write name=value, with | between several.',
      });
    };
    return Object.fromEntries(
      given.flatMap(({ value, origin }) =>
        value
          .split('|')
          .filter(Boolean)
          .map((pair) => parse(pair, origin)),
      ),
    );
  }

  invalid(name: string, expected: string): InputError {
    const { origin, value } = this.#last(name) ?? {};
    return new InputError('BAD_OPTION', `${name} must be ${expected}, but ${origin} gives '${value}'.`);
  }

  #last(name: string): Setting | undefined {
    return this.#settings.findLast((setting) => setting.name === name);
  }
}

function readEnvironment(): Setting[] {
  return [...new Set(fileOptions().map((option) => option.attributeName()))].flatMap((name) => {
    const origin = variableNameOf([name]);
    const value = readVariable(origin);
    return value === undefined ? [] : { name, value, origin };
  });
}

function readOptionFile(file: string, terminal: Terminal): Setting[] {
  if (!existsSync(file)) {
    terminal.warn(`The configuration file ${file} does not exist, and is skipped.`);
    return [];
  }
  const known = new Map(fileOptions().map((option) => [option.name(), option.attributeName()]));
  return Object.entries(getProperties(readText(file))).flatMap(([key, value]) => {
    const name = known.get(key);
    if (name) return { name, value, origin: file };
    // The file may hold options of commands that Stride does not have, so only a likely misspelling is worth a word.
    const match = nearest(key, known.keys());
    if (match) terminal.warn(`${file}: the unknown option '${key}' is ignored. Did you mean '${match}'?`);
    return [];
  });
}

function textsOf(value: unknown): string[] {
  return value === undefined ? [] : [value].flat().map(String);
}
