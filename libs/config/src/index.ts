export * from './environment.ts';
export * from './fields.ts';
export * from './load-config.ts';
export type { ScalarRule } from './compose-yaml.ts';
export * from './problems.ts';
export * from './read-text.ts';
export * from './service-arguments.ts';
export * from './source.ts';
export * from './yaml-source.ts';
