import { isObject, nearest } from '@stride/protocol';
import * as z from 'zod';
import { readText } from './read-text.ts';
import { YamlSource } from './yaml-source.ts';

const PREFIX = 'STRIDE_';

/** `gridSecurity.jwtSecretKey` is `STRIDE_GRID_SECURITY_JWT_SECRET_KEY`. */
export function variableNameOf(path: readonly string[]): string {
  return (
    PREFIX +
    path
      .join('_')
      .replace(/([a-z])([A-Z])/g, '$1_$2')
      .toUpperCase()
  );
}

/** A variable's value, or else the content of the file that `<name>_FILE` names. An empty one counts as not set. */
export function readVariable(name: string): string | undefined {
  const file = process.env[`${name}_FILE`];
  return process.env[name] || (file && readText(file, `${file} (${name}_FILE)`).trim()) || undefined;
}

export interface EnvironmentSettings {
  data: Record<string, unknown>;
  /** The variable that set each key, by the key's dotted path. */
  origins: Map<string, string>;
  warnings: string[];
}

/** The settings that `STRIDE_*` variables give. Lists and maps are written as YAML or JSON. */
export function settingsFromEnvironment(schema: z.ZodType): EnvironmentSettings {
  const settings: EnvironmentSettings = { data: {}, origins: new Map(), warnings: [] };
  const known = new Set<string>();
  for (const { path, isText } of keysOf(schema, [])) {
    const name = variableNameOf(path);
    known.add(name).add(`${name}_FILE`);
    const text = readVariable(name);
    if (text === undefined) continue;
    const value = isText || !/^[[{-]|\n/.test(text.trim()) ? text : new YamlSource(name, text).data;
    settings.data = layOver(
      settings.data,
      path.reduceRight<Record<string, unknown>>(
        (inner, key, index) => ({ [key]: index === path.length - 1 ? value : inner }),
        {},
      ),
    );
    settings.origins.set(path.join('.'), name);
  }
  // Others may belong to another service or to the command, so only a likely misspelling is worth a word.
  for (const name of Object.keys(process.env).filter((other) => other.startsWith(PREFIX) && !known.has(other))) {
    const match = nearest(
      name.slice(PREFIX.length),
      [...known].map((other) => other.slice(PREFIX.length)),
    );
    if (match) settings.warnings.push(`The variable ${name} is no setting. Did you mean ${PREFIX}${match}?`);
  }
  return settings;
}

/** Maps are merged key by key. Anything else is replaced. */
export function layOver(base: Record<string, unknown>, top: Record<string, unknown>): Record<string, unknown> {
  const merged = Object.entries(top).map(([key, value]) => {
    const under = base[key];
    return [key, isObject(under) && isObject(value) ? layOver(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

function keysOf(schema: z.core.$ZodType, path: string[]): { path: string[]; isText: boolean }[] {
  if (schema instanceof z.ZodObject)
    return Object.entries(schema.shape).flatMap(([key, inner]) => keysOf(inner, [...path, key]));
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional)
    return keysOf(schema.unwrap(), path);
  // A password may well start with a bracket, so only a key that takes a list or map is ever parsed.
  return [{ path, isText: !z.safeParse(schema, []).success && !z.safeParse(schema, {}).success }];
}
