import { InputError, isObject } from '@stride/protocol';
import type * as z from 'zod';
import { layOver, settingsFromEnvironment } from './environment.ts';
import { throwIfAny } from './problems.ts';
import { readText } from './read-text.ts';
import type { ServiceArguments } from './service-arguments.ts';
import type { Path } from './source.ts';
import { YamlSource } from './yaml-source.ts';

export interface LoadedConfig<Settings> {
  settings: Settings;
  /** The environment variables that filled a placeholder. */
  usedVariables: string[];
  /** The names of the arguments that filled none, and are no override. */
  unusedNames: string[];
  warnings: string[];
}

// `${name}` is no valid YAML inside braces, so it is parsed as private-use characters that keep its width.
const PLACEHOLDER = /\$\{([\w.-]+)\}/g;
const MASKED = /\uE000\uE000([\w.-]+)\uE001/g;

/**
 * Reads a service's YAML or JSON file, fills its placeholders from the arguments and the environment, and checks it.
 * A value is filled in after parsing, so it stays text whatever it holds. `STRIDE_*` variables beat the file, and
 * `adjust` then applies overrides.
 */
export function loadConfig<Schema extends z.ZodType>(
  schema: Schema,
  { file, values, otherNames }: ServiceArguments,
  adjust: (data: Record<string, unknown>) => Record<string, unknown>,
): LoadedConfig<z.output<Schema>> {
  const content = file === undefined ? '' : readText(file);
  const source = new YamlSource(file ?? 'configuration', content.replace(PLACEHOLDER, '\uE000\uE000$1\uE001'));
  const usedVariables: string[] = [];
  const unused = new Set(otherNames);

  const lookUp = (name: string, path: Path): string => {
    const isSame = (other: string) => other.toLowerCase() === name.toLowerCase();
    const matching = values.filter(([key]) => isSame(key) || isSame(key.replace(/^property\./i, '')));
    for (const [key] of matching) unused.delete(key);
    const argument = matching.at(-1);
    if (argument) return argument[1];
    const variable = name in process.env ? name : Object.keys(process.env).find(isSame);
    if (variable) usedVariables.push(variable);
    else
      source.report(
        path,
        `The placeholder \${${name}} has no value. Pass -${name}=VALUE, or set it in the environment.`,
      );
    return (variable && process.env[variable]) ?? '';
  };
  const fillText = (text: string, path: Path) => text.replace(MASKED, (_, name: string) => lookUp(name, path));
  const fill = (value: unknown, path: Path): unknown => {
    if (typeof value === 'string') return fillText(value, path);
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index]));
    if (!isObject(value)) return value;
    // A key with no value, such as `attributes:`, means the same as no key.
    const entries = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(entries.map(([key, item]) => [fillText(key, path), fill(item, [...path, key])]));
  };

  const data = fill(source.data ?? {}, []);
  throwIfAny(source.problems);
  const environment = settingsFromEnvironment(schema);
  const all = isObject(data) ? adjust(layOver(data, environment.data)) : data;
  for (const { path, message } of schema.safeParse(all).error?.issues ?? []) {
    const [, variable] = [...environment.origins].find(([key]) => `${path.join('.')}.`.startsWith(`${key}.`)) ?? [];
    if (variable)
      throw new InputError(
        'BAD_VARIABLE',
        `${variable}: '${path.join('.')}' ${message.replace(/^([A-Z])/, 'is wrong. $1')}.`,
      );
  }
  const settings = source.check(schema, all, []);
  throwIfAny(source.problems);
  if (settings === undefined) throw new InputError('INVALID_FILE', `${file} holds no configuration.`);
  return { settings, usedVariables, unusedNames: [...unused], warnings: environment.warnings };
}
