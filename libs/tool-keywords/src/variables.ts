import type { Job } from './tool.ts';

/** The properties and then the inputs, which win, as text. Properties that start with `$` are the grid's own. */
export function variablesOf({ properties, inputs }: Pick<Job, 'properties' | 'inputs'>): Map<string, string> {
  const entries = [...Object.entries(properties).filter(([name]) => !name.startsWith('$')), ...Object.entries(inputs)];
  return new Map(entries.map(([name, value]) => [name, asText(value)]));
}

function asText(value: unknown): string {
  if (value === null || value === undefined) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}
